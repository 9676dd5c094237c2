// Package mpi lets the processes of a job add up tensors, through an MPI library that it loads at run time.
//
// Every exchange is a sum, and starts with a vote on whether all ranks are still well. So an error
// on one rank reaches the others at their next exchange, where they would otherwise wait for ever.
// All methods of a nil Group do what one process alone would.
package mpi

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"sync/atomic"
	"unsafe"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

// A library is a loaded MPI, initialised.
type library struct {
	rank, size int
	sum        func(items unsafe.Pointer, count int, single bool) // in place
	finalize   func()
}

// A Group is the ranks of the job. It serves one goroutine.
type Group struct {
	library
	failure error // once set, nothing more is exchanged
	left    bool
}

var world atomic.Pointer[Group]

// Launched is the number of ranks that a launcher has started, by its variables, or 1.
func Launched() int {
	for _, name := range []string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"} {
		if n, err := strconv.Atoi(os.Getenv(name)); err == nil {
			return n
		}
	}
	return 1
}

// Join returns the job's group, and starts MPI unless that is done. path names the library; "" takes the launcher's.
func Join(path string) (*Group, error) {
	if g := world.Load(); g != nil && g.left {
		return nil, errors.New("MPI can serve one run in a process, and it has; start another process")
	} else if g != nil {
		return g, nil
	}
	l, err := load(path)
	if err != nil {
		return nil, err
	}
	if n := Launched(); n > 1 && l.size != n {
		l.finalize()
		return nil, fmt.Errorf("%d ranks were launched, but the library sees %d, so it does not suit the launcher; name another, or give srun the --mpi that it needs", n, l.size)
	}
	g := &Group{library: l}
	world.Store(g)
	return g, nil
}

// World is the group that this process is in now: nil if it has joined none, or is its only rank.
func World() *Group {
	if g := world.Load(); g != nil && !g.left && g.size > 1 {
		return g
	}
	return nil
}

// Follower reports whether this process has been any rank but 0, which alone speaks and writes.
func Follower() bool { return world.Load().Rank() > 0 }

// Rank counts from 0.
func (g *Group) Rank() int {
	if g == nil {
		return 0
	}
	return g.rank
}

// Size is the number of ranks.
func (g *Group) Size() int {
	if g == nil {
		return 1
	}
	return g.size
}

// Span is this rank's stretch of n items. It may be empty.
func (g *Group) Span(n int) (from, to int) {
	return g.Rank() * n / g.Size(), (g.Rank() + 1) * n / g.Size()
}

// Sum replaces each tensor by its sum over the ranks.
func (g *Group) Sum(tensors ...*tensor.Dense) error {
	for i := 0; g != nil && i < len(tensors); i++ {
		if err := dense.Pick(tensors[i], sumTensor[float32], sumTensor[float64])(g, tensors[i]); err != nil {
			return err
		}
	}
	return nil
}

func sumTensor[T vec.Float](g *Group, t *tensor.Dense) error { return Sum(g, dense.Data[T](t)) }

// Sum replaces items by their sums over the ranks.
func Sum[T vec.Float](g *Group, items []T) error {
	if g == nil {
		return nil
	}
	if err := g.vote(len(items), nil); err != nil {
		return err
	}
	add(g, items)
	return nil
}

func add[T vec.Float](g *Group, items []T) {
	const most = 1 << 27 // MPI counts in 32 bits
	for ; len(items) > 0; items = items[min(len(items), most):] {
		g.sum(unsafe.Pointer(&items[0]), min(len(items), most), unsafe.Sizeof(items[0]) == 4)
	}
}

var allowedProcessors = regexp.MustCompile(`Cpus_allowed:.*`)

// Threads is this rank's share of the processors that it may use: others on its host may be bound to the same.
func (g *Group) Threads() (int, error) {
	host, _ := os.Hostname()                      // without it, all ranks count as neighbours
	status, _ := os.ReadFile("/proc/self/status") // and without this, as unbound
	own, neighbours := host+string(allowedProcessors.Find(status)), 0
	places, err := Gather(g, own)
	for _, place := range places {
		if place == own {
			neighbours++
		}
	}
	return max(1, runtime.GOMAXPROCS(0)/max(1, neighbours)), err
}
