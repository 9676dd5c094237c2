// Package ranks lets the processes of a job, its ranks, add up tensors and agree on errors.
//
// Every exchange is a sum. It starts with a vote, a small sum in which each rank says whether it has an error. So an
// error on one rank reaches the others at their next exchange, where they would otherwise wait for ever. The methods of
// a nil Group behave as for a single process.
package ranks

import (
	"os"
	"regexp"
	"runtime"
	"sync/atomic"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

// A Transport connects the ranks of a job, as MPI does.
type Transport interface {
	Rank() int
	Size() int
	// Sum32 and Sum64 replace items by their sums over the ranks, with the same bits on each.
	Sum32(items []float32)
	Sum64(items []float64)
	Close()
}

// A Group is the ranks of a job. It is not safe for concurrent use.
type Group struct {
	transport Transport
	failure   error // once set, nothing more is exchanged
	left      bool
}

// New returns the group that t connects.
func New(t Transport) *Group { return &Group{transport: t} }

var joined atomic.Pointer[Group]

// Join makes g the group of this process.
func (g *Group) Join() { joined.Store(g) }

// Joined returns the group that this process has joined, or nil, and whether it has left again.
func Joined() (g *Group, left bool) {
	g = joined.Load()
	return g, g != nil && g.left
}

// World is the group that this process is in now: nil if it is in none, or is its only rank.
func World() *Group {
	g, left := Joined()
	if left || g.Size() == 1 {
		return nil
	}
	return g
}

// Follower reports whether this process is, or was, a rank other than 0. Only rank 0 prints messages and writes files.
func Follower() bool { return joined.Load().Rank() > 0 }

// Rank returns the number of this process, from 0.
func (g *Group) Rank() int {
	if g == nil {
		return 0
	}
	return g.transport.Rank()
}

// Size is the number of ranks.
func (g *Group) Size() int {
	if g == nil {
		return 1
	}
	return g.transport.Size()
}

// Span returns the range of n items that belongs to this rank. It may be empty.
func (g *Group) Span(n int) (from, to int) {
	return g.Rank() * n / g.Size(), (g.Rank() + 1) * n / g.Size()
}

// Sum replaces each tensor by its sum over the ranks.
func (g *Group) Sum(tensors ...*tensor.Dense) error {
	for i := 0; g != nil && i < len(tensors); i++ {
		if err := dense.ByType(tensors[i], sumTensor[float32], sumTensor[float64])(g, tensors[i]); err != nil {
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
	switch items := any(items).(type) {
	case []float32:
		g.transport.Sum32(items)
	case []float64:
		g.transport.Sum64(items)
	}
}

var allowedProcessors = regexp.MustCompile(`Cpus_allowed:.*`)

// Threads returns this rank's share of the processors that it may use. They are divided among the ranks that run on the
// same host and are bound to the same processors.
func (g *Group) Threads() (int, error) {
	host, _ := os.Hostname()                      // on failure, all ranks count as being on one host
	status, _ := os.ReadFile("/proc/self/status") // on failure, all ranks count as unbound
	own, neighbours := host+string(allowedProcessors.Find(status)), 0
	places, err := Gather(g, own)
	for _, place := range places {
		if place == own {
			neighbours++
		}
	}
	return max(1, runtime.GOMAXPROCS(0)/max(1, neighbours)), err
}
