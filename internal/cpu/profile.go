package cpu

import (
	"sync/atomic"
	"time"

	"github.com/reef/reef/internal/passes"
)

// A clock times a group.
type clock struct {
	elapsed time.Duration
	busy    []atomic.Int64 // the nanoseconds of all threads, for each loop
}

// A Timing is the time spent in one loop. A group's elapsed time is divided among its loops in proportion to the time
// that the threads spent in each.
type Timing struct {
	*passes.Loop
	Total time.Duration
}

// Timings lists the loops in order, if the program is profiled.
func (p *Program) Timings() (timings []Timing) {
	for _, g := range p.groups {
		if g.clock == nil {
			return nil
		}
		shares, all := make([]float64, len(g.Loops)), 0.0
		for i := range shares {
			shares[i] = float64(g.clock.busy[i].Load() + 1) // never 0, even for a step that runs alone
			all += shares[i]
		}
		for i, l := range g.Loops {
			timings = append(timings, Timing{l, time.Duration(float64(g.clock.elapsed) * shares[i] / all)})
		}
	}
	return timings
}
