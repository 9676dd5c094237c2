package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reef/reef/internal/alloctest"
)

// useThreads pretends to so many processors, until the test ends.
func useThreads(t *testing.T, n int) {
	was := runtime.GOMAXPROCS(n)
	t.Cleanup(func() { runtime.GOMAXPROCS(was) })
}

func TestEveryIndexRunsOnceUnderConcurrentAndNestedLoops(t *testing.T) {
	useThreads(t, 8)
	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			if caller > 0 { // one does not declare itself
				defer StartJob()()
			}
			for n := range 60 {
				visits := make([][3]int, n)
				For(n, Func(func(i int) {
					For(3, Func(func(j int) { visits[i][j]++ }))
				}))
				for i, v := range visits {
					if v != [3]int{1, 1, 1} {
						t.Errorf("n=%d: index %d ran %v times", n, i, v)
					}
				}
			}
		})
	}
	callers.Wait()
}

func TestPanicReachesTheCallerAndSparesThePool(t *testing.T) {
	for range 20 {
		func() {
			defer func() {
				if got := recover(); got != "boom" {
					t.Errorf("recovered %v, want boom", got)
				}
			}()
			For(64, Func(func(int) { panic("boom") }))
		}()
		For(64, Func(func(int) {}))
	}
}

func TestLimitCapsThreads(t *testing.T) {
	defer SetLimit(SetLimit(1))
	if got := Threads(); got != 1 {
		t.Errorf("Threads() = %d under a limit of 1", got)
	}
}

// threadsAtOnce runs a loop on each caller, and returns how many tasks were under way together. Each
// task waits for want of them. A loop may miss a helper that is just falling asleep, so it tries again.
func threadsAtOnce(callers, want int) (most int) {
	for try := 0; try < 10 && most < want; try++ {
		ctx, release := context.WithTimeout(context.Background(), time.Second)
		var waiting atomic.Int64
		task := Func(func(int) {
			if ctx.Err() == nil && waiting.Add(1) == int64(want) {
				release()
			}
			<-ctx.Done()
		})
		var group sync.WaitGroup
		for range callers {
			group.Go(func() { For(4*want, task) })
		}
		group.Wait()
		release()
		most = max(most, int(waiting.Load()))
	}
	return most
}

func TestJobsTogetherUseAllThreadsAndTheLastHasThemAlone(t *testing.T) {
	useThreads(t, 8)
	var ends []func()
	for range 9 {
		ends = append(ends, StartJob())
	}
	for i, share := range []int{1, 1, 2, 2, 2, 2, 3, 4, 8} {
		running := len(ends) - i
		if Threads() != share || Free() != share {
			t.Errorf("%d jobs: Threads is %d and Free %d, want %d", running, Threads(), Free(), share)
		}
		want := max(running, 8)
		got := threadsAtOnce(running, want)
		if got < want {
			t.Errorf("%d jobs use %d threads, want %d", running, got, want)
		}
		ends[i]()
	}
}

func TestTeamsAddUpToTheLimit(t *testing.T) {
	useThreads(t, 8)
	defer SetLimit(SetLimit(7))
	for range 3 {
		defer StartJob()()
	}
	for _, want := range []int{3, 2, 2} {
		idle, size := idleTeam()
		if size != want {
			t.Errorf("a team has %d threads, want %d", size, want)
		}
		idle.busy.Store(true)
		defer idle.busy.Store(false)
	}
	if Free() != 1 {
		t.Errorf("Free is %d while every team is busy", Free())
	}
}

func TestALoopTakesATeamThatBecomesIdle(t *testing.T) {
	useThreads(t, 4)
	teams[0].busy.Store(true)
	var served [9]bool
	For(len(served), Func(func(i int) {
		if i == 2 {
			teams[0].busy.Store(false)
		}
		served[i] = i >= 2 && teams[0].busy.Load()
	}))
	if served != [9]bool{3: true, true, true, true, true, true} {
		t.Errorf("the team serves the indices %v, want those from 3", served)
	}
}

// Counting allocations sets GOMAXPROCS to 1, under which For would use no team.
func TestAWarmLoopAllocatesNothing(t *testing.T) {
	var team team
	task := Func(func(int) {})
	allocations := alloctest.Warm(func() {
		team.run(4, 0, 64, task)
		team.run(2, 0, 64, task)
	})
	if allocations > 0 {
		t.Errorf("%d allocations", allocations)
	}
}
