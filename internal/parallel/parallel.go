// Package parallel spreads a loop over one process-wide pool of goroutines,
// without allocating.
//
// Callers cut their work so that the result does not depend on which goroutine
// runs which part. That is why a seed gives the same bits on any thread count.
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

var limit atomic.Int64

// SetLimit caps the threads of later loops and returns the previous cap. Zero means GOMAXPROCS.
func SetLimit(threads int) int { return int(limit.Swap(int64(threads))) }

// Threads is the number of goroutines that a loop may use.
func Threads() int {
	n := min(runtime.GOMAXPROCS(0), maxThreads)
	if l := int(limit.Load()); l > 0 {
		return min(n, l)
	}
	return n
}

// Free is Threads, or 1 while the pool serves a loop.
func Free() int {
	if pool.busy.Load() {
		return 1
	}
	return Threads()
}

// For runs task for 0 ≤ i < n. While the pool serves another loop, the caller works alone.
func For(n int, task Task) {
	if n > 1 {
		if threads := min(n, Free()); threads > 1 && pool.busy.CompareAndSwap(false, true) {
			defer pool.busy.Store(false)
			pool.run(n, threads, task)
			return
		}
	}
	for i := range n {
		task.Do(i)
	}
}

// Parts is the number of pieces, each of at most size items, that cover n items.
func Parts(n, size int) int { return (n + size - 1) / size }

// Span returns the bounds of piece i of those that Parts counts.
func Span(i, n, size int) (from, to int) { return i * size, min(n, (i+1)*size) }
