package graph_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

func TestGoroutinesRunARowFunctionAtOnceAndCompileItOnceEach(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	meeting := make(chan struct{})
	meet := graph.Operation{Name: "meet", Forward: func(out *tensor.Dense, in []*tensor.Dense) error {
		select {
		case meeting <- struct{}{}:
		case <-meeting:
		case <-time.After(time.Minute):
			panic("no other goroutine runs")
		}
		dense.Copy(out, in[0])
		return nil
	}}
	var traces atomic.Int32
	f := graph.NewRowFunction(graph.Options{}, func(x node) node {
		traces.Add(1)
		return meet.Apply(x)
	})
	var callers sync.WaitGroup
	for caller := range 2 {
		callers.Go(func() {
			for i := range 20 {
				want := float64(100*caller + i)
				got, err := f.Run(nil, dense.Wrap([]float64{want}, 1, 1))
				if err != nil || graph.Item(got) != want {
					t.Errorf("got %v and the error %v; want %v", got, err, want)
					return
				}
			}
		})
	}
	callers.Wait()
	if traces.Load() != 2 {
		t.Errorf("the formula was traced %d times; want 2", traces.Load())
	}
}
