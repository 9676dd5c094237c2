// Package mpi connects the processes of a job, its ranks, through an MPI library that it loads at run time. The
// launcher is the program that started them, such as mpirun or srun.
package mpi

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"unsafe"

	"github.com/reef/reef/internal/ranks"
)

// A library is a loaded MPI, initialised. It is a ranks.Transport.
type library struct {
	rank, size int
	sum        func(items unsafe.Pointer, count int, single bool) // in place
	finalize   func()
}

// maxCount bounds the items of one call, since MPI counts in 32 bits.
const maxCount = 1 << 27

func (l *library) Rank() int { return l.rank }
func (l *library) Size() int { return l.size }
func (l *library) Close()    { l.finalize() }

func (l *library) Sum32(items []float32) {
	for part := range slices.Chunk(items, maxCount) {
		l.sum(unsafe.Pointer(&part[0]), len(part), true)
	}
}

func (l *library) Sum64(items []float64) {
	for part := range slices.Chunk(items, maxCount) {
		l.sum(unsafe.Pointer(&part[0]), len(part), false)
	}
}

// Launched returns the number of ranks that the launcher's environment variables report, or 1 without a launcher.
func Launched() int {
	for _, name := range []string{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"} {
		if n, err := strconv.Atoi(os.Getenv(name)); err == nil {
			return n
		}
	}
	return 1
}

// Join returns the job's group, and starts MPI if it has not been started. path names the library; if it is "", Join
// looks for the one that suits the launcher.
func Join(path string) (*ranks.Group, error) {
	group, left := ranks.Joined()
	if left {
		return nil, errors.New("MPI can serve one run in a process, and it has; start another process")
	}
	if group != nil {
		return group, nil
	}
	l, err := load(path)
	if err != nil {
		return nil, err
	}
	launched := Launched()
	if launched > 1 && l.size != launched {
		l.Close()
		return nil, fmt.Errorf("%d ranks were launched, but the library sees %d, so it does not suit the launcher; name another, or give srun the --mpi that it needs", launched, l.size)
	}
	group = ranks.New(l)
	group.Join()
	return group, nil
}
