package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

// patience is how long an idle helper polls before it sleeps. Waking a helper costs the caller some microseconds, and
// the helper then arrives too late for a short loop.
const patience = 500 * time.Microsecond

// A team is the caller of For and its helper goroutines. It runs one loop at a time. The loop's indices are cut into
// one stretch for each thread. A thread starts on its own stretch, so that in the next loop over the same data it finds
// that data in its cache, and then helps with the other stretches. A helper joins a loop by taking a seat, whose number
// says which stretch is its own.
type team struct {
	busy      atomic.Bool
	helpers   int
	task      Task
	stretches []stretch // one for each thread of the loop
	_         padding

	seats, finished, awake atomic.Int64 // helpers that may still join the loop, that have finished it, and that are not asleep
	size                   atomic.Int64 // the most threads, with the caller
	alarm                  chan struct{}
	failure                atomic.Pointer[failure]
	_                      padding
}

// padding keeps counters on separate lines of the cache.
type padding [112]byte

type stretch struct {
	next atomic.Int64
	end  int64
	_    padding
}

// failure carries a panic from a helper to the caller of For.
type failure struct{ cause any }

// run does task for from ≤ i < to, on at most size threads. If the team is busy it does nothing, and returns false.
func (t *team) run(size, from, to int, task Task) bool {
	if !t.busy.CompareAndSwap(false, true) {
		return false
	}
	defer t.busy.Store(false)
	t.resize(size)
	n := to - from
	threads := min(size, n)
	t.task, t.stretches = task, t.stretches[:threads]
	for i := range threads {
		t.stretches[i].next.Store(int64(from + i*n/threads))
		t.stretches[i].end = int64(from + (i+1)*n/threads)
	}
	wanted := int64(threads - 1)
	t.finished.Store(0)
	t.seats.Store(wanted)
	for t.awake.Load() < wanted {
		t.awake.Add(1)
		t.alarm <- struct{}{}
	}
	t.work(0)
	came := wanted - t.seats.Swap(0)
	for polls := 1; t.finished.Load() < came; polls++ {
		yields(polls)
	}
	t.task = nil
	failed := t.failure.Swap(nil)
	if failed != nil {
		panic(failed.cause)
	}
	return true
}

// resize allocates only when the team is larger than ever before.
func (t *team) resize(size int) {
	if t.size.Load() == int64(size) {
		return
	}
	t.size.Store(int64(size))
	if t.alarm == nil {
		t.alarm = make(chan struct{}, maxThreads)
	}
	if cap(t.stretches) < size {
		t.stretches = make([]stretch, size)
	}
	for ; t.helpers < size-1; t.helpers++ {
		go t.help()
	}
}

// yields lets other goroutines run once in many polls, and reports whether it did.
func yields(polls int) bool {
	if polls%1024 != 0 {
		return false
	}
	runtime.Gosched()
	return true
}

func (t *team) help() {
	for range t.alarm {
		t.poll()
		t.awake.Add(-1) // a loop that starts just now goes without this helper
	}
}

// poll joins each loop that has a free seat. It returns when it has been idle for longer than patience, or when the
// team has shrunk, so that another team can have the processor.
func (t *team) poll() {
	since := time.Now()
	for polls := 1; ; polls++ {
		seat := t.seats.Load()
		switch {
		case seat > 0 && t.seats.CompareAndSwap(seat, seat-1):
			t.work(int(seat))
			t.finished.Add(1)
			since = time.Now()
		case yields(polls) && (time.Since(since) > patience || t.awake.Load() >= t.size.Load()):
			return
		}
	}
}

func (t *team) work(seat int) {
	defer func() {
		cause := recover()
		if cause != nil {
			t.failure.Store(&failure{cause})
		}
	}()
	for turn := range t.stretches {
		s := &t.stretches[(seat+turn)%len(t.stretches)]
		for i := s.next.Add(1) - 1; i < s.end; i = s.next.Add(1) - 1 {
			t.task.Do(int(i))
		}
	}
}
