// Package parallel spreads a loop over one process-wide pool of goroutines, without allocating. A job is a goroutine
// that runs such loops while others do too. The pool is divided into one team for each job, and a team runs one loop at
// a time.
//
// Callers cut their work so that the result does not depend on which goroutine runs which part. That is why a seed
// gives the same bits on any thread count.
package parallel

import (
	"runtime"
	"sync/atomic"
)

// A Task is a loop body. Do is called once for each index, in any order.
type Task interface{ Do(i int) }

// Func adapts a function to a Task. Making a closure allocates, so make it once.
type Func func(i int)

// Do calls f.
func (f Func) Do(i int) { f(i) }

const maxThreads = 256

var (
	limit, jobs atomic.Int64
	teams       [maxThreads]team // as many are in use as there are jobs
)

// SetLimit caps the total threads of all jobs, for loops that start later, and returns the previous cap. Zero means
// GOMAXPROCS.
func SetLimit(threads int) int { return int(limit.Swap(int64(threads))) }

// StartJob declares a goroutine that runs loops at the same time as others, such as a trial of a sweep. The job gets an
// even share of the threads until it calls end, which it must do exactly once. A lone caller need not declare itself.
func StartJob() (end func()) {
	jobs.Add(1)
	return func() { jobs.Add(-1) }
}

func totalThreads() int {
	n := min(runtime.GOMAXPROCS(0), maxThreads)
	capped := int(limit.Load())
	if capped > 0 {
		return min(n, capped)
	}
	return n
}

func teamCount() int { return min(max(1, int(jobs.Load())), maxThreads) }

// Threads is the most goroutines that one loop may use.
func Threads() int { return Parts(totalThreads(), teamCount()) }

// idleTeam returns the first team that is not running a loop, or nil, and its size including the caller. The teams'
// sizes differ by at most 1. They add up to the number of threads, unless there are more jobs than threads.
func idleTeam() (_ *team, size int) {
	count := teamCount()
	for i := range count {
		if !teams[i].busy.Load() {
			return &teams[i], max(1, Parts(totalThreads()-i, count))
		}
	}
	return nil, 1
}

// Free is the number of goroutines that a loop would get now: 1 while every team is busy.
func Free() int {
	_, size := idleTeam()
	return size
}

// For runs task for 0 ≤ i < n. While every team is busy, the caller works alone. It looks for an idle team again after
// each index, because an inner loop of another job may have taken a team for only a moment.
func For(n int, task Task) {
	i := 0
	for ; i < n-1; i++ {
		t, size := idleTeam()
		if t != nil && size == 1 {
			break
		}
		if t != nil && t.run(size, i, n, task) {
			return
		}
		task.Do(i)
	}
	for ; i < n; i++ {
		task.Do(i)
	}
}

// Parts is the number of pieces, each of at most size items, that cover n items.
func Parts(n, size int) int { return (n + size - 1) / size }

// Span returns the bounds of piece i of those that Parts counts.
func Span(i, n, size int) (from, to int) { return i * size, min(n, (i+1)*size) }
