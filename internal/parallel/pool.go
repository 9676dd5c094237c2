package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

// patience is how long an idle helper polls before it sleeps. Waking it costs the caller
// some microseconds, and the helper comes late for a short loop.
const patience = 500 * time.Microsecond

var pool = crew{alarm: make(chan struct{}, maxThreads)}

// A crew serves one loop at a time. Each thread starts on a stretch of its own, so that in the next loop over
// the same data it finds them in its cache, and then helps with the other stretches.
type crew struct {
	busy      atomic.Bool
	helpers   int
	task      Task
	stretches [maxThreads]stretch
	threads   int

	seats, finished, asleep atomic.Int64 // count helpers
	alarm                   chan struct{}
	failure                 atomic.Pointer[failure]
}

type stretch struct {
	next atomic.Int64
	end  int64
	_    [112]byte // keeps the counters on separate lines of the cache
}

// failure carries a panic from a helper to the caller of For.
type failure struct{ cause any }

func (c *crew) run(n, threads int, task Task) {
	for ; c.helpers < threads-1; c.helpers++ {
		go c.help()
	}
	for i := range threads {
		c.stretches[i].next.Store(int64(i * n / threads))
		c.stretches[i].end = int64((i + 1) * n / threads)
	}
	c.task, c.threads = task, threads
	wanted := int64(threads - 1)
	c.finished.Store(0)
	c.seats.Store(wanted)
	for int64(c.helpers)-c.asleep.Load() < wanted {
		c.asleep.Add(-1)
		c.alarm <- struct{}{}
	}
	c.work(0)
	came := wanted - c.seats.Swap(0)
	for polls := 1; c.finished.Load() < came; polls++ {
		yields(polls)
	}
	c.task = nil
	if f := c.failure.Swap(nil); f != nil {
		panic(f.cause)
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

func (c *crew) help() {
	for polls, since := 1, time.Now(); ; polls++ {
		switch seat := c.seats.Load(); {
		case seat > 0 && c.seats.CompareAndSwap(seat, seat-1):
			c.work(int(seat))
			c.finished.Add(1)
		case yields(polls) && time.Since(since) > patience:
			c.asleep.Add(1) // a loop that starts just now goes without this helper
			<-c.alarm
		default:
			continue
		}
		since = time.Now()
	}
}

func (c *crew) work(seat int) {
	defer func() {
		if cause := recover(); cause != nil {
			c.failure.Store(&failure{cause})
		}
	}()
	for turn := range c.threads {
		s := &c.stretches[(seat+turn)%c.threads]
		for i := s.next.Add(1) - 1; i < s.end; i = s.next.Add(1) - 1 {
			c.task.Do(int(i))
		}
	}
}
