// Package parallel spreads a loop over one process-wide pool of goroutines,
// without allocating.
//
// Callers cut their work so that the result does not depend on which goroutine
// runs which part. That is why a seed gives the same bits on any thread count.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A Task is a loop body. Do is called once for each index, in any order.
type Task interface{ Do(i int) }

// Func adapts a function to a Task. Making a closure allocates, so make it once.
type Func func(i int)

// Do calls f.
func (f Func) Do(i int) { f(i) }

// maxHelpers bounds the pool, and patience is how often an idle helper polls
// before it sleeps: about as long as waking it would take.
const (
	maxHelpers = 1023
	patience   = 400
)

var (
	limit   atomic.Int64
	tickets = make(chan struct{}, maxHelpers) // each invites one helper to the loop

	owner   sync.Mutex // held for the length of a loop
	helpers int
	loop    struct {
		task    Task
		n       int64
		next    atomic.Int64
		invited atomic.Int64
		failure atomic.Pointer[failure]
	}
)

// failure carries a panic from a helper to the caller of For.
type failure struct{ cause any }

// SetLimit caps the threads of later loops and returns the previous cap. Zero means GOMAXPROCS.
func SetLimit(threads int) int { return int(limit.Swap(int64(threads))) }

// Threads is the number of goroutines that a loop may use.
func Threads() int {
	n := min(runtime.GOMAXPROCS(0), maxHelpers+1)
	if l := int(limit.Load()); l > 0 {
		return min(n, l)
	}
	return n
}

// For runs task for 0 ≤ i < n. While the pool serves another loop, the caller works alone.
func For(n int, task Task) {
	if n < 2 || Threads() < 2 || !owner.TryLock() {
		for i := range n {
			task.Do(i)
		}
		return
	}
	defer owner.Unlock()

	wanted := min(n, Threads()) - 1
	for ; helpers < wanted; helpers++ {
		go help()
	}
	loop.task, loop.n = task, int64(n)
	loop.next.Store(0)
	loop.invited.Store(int64(wanted))
	for range wanted {
		tickets <- struct{}{}
	}
	work()
	for loop.invited.Load() > 0 {
		select {
		case <-tickets: // nobody came: withdraw the invitation
			loop.invited.Add(-1)
		default:
			runtime.Gosched()
		}
	}
	loop.task = nil
	if f := loop.failure.Swap(nil); f != nil {
		panic(f.cause)
	}
}

func help() {
	for {
		for i := 0; i < patience && len(tickets) == 0; i++ {
			runtime.Gosched()
		}
		<-tickets
		work()
		loop.invited.Add(-1)
	}
}

func work() {
	defer func() {
		if cause := recover(); cause != nil {
			loop.failure.Store(&failure{cause})
		}
	}()
	for i := loop.next.Add(1) - 1; i < loop.n; i = loop.next.Add(1) - 1 {
		loop.task.Do(int(i))
	}
}

// Parts is the number of pieces, each of at most size items, that cover n items.
func Parts(n, size int) int { return (n + size - 1) / size }

// Span returns the bounds of piece i of those that Parts counts.
func Span(i, n, size int) (from, to int) { return i * size, min(n, (i+1)*size) }
