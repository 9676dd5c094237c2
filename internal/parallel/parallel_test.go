package parallel

import (
	"sync"
	"testing"
)

func TestEveryIndexRunsOnceUnderConcurrentAndNestedLoops(t *testing.T) {
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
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
