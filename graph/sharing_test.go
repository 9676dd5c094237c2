package graph_test

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/alloctest"
	"github.com/reef/reef/internal/dense"
)

func doubling(o graph.Options, traces *int) *graph.Function {
	return graph.NewFunction(o, func(_ *graph.Graph, in []node) []node {
		*traces++
		return []node{graph.Scale(in[0], 2)}
	})
}

func filled(v float64, n int) *tensor.Dense { return dense.Wrap(slices.Repeat([]float64{v}, n), n) }

func TestGoroutinesThatShareAFunctionGetTheirOwnAnswers(t *testing.T) {
	for _, engine := range engines {
		var group sync.WaitGroup
		f := doubling(graph.Options{Engine: engine}, new(int))
		for v := range 4 {
			group.Go(func() {
				for range 100 {
					out, err := f.Run(filled(float64(v), 1000))
					if err != nil || !slices.Equal(out[0].Float64s(), filled(float64(2*v), 1000).Float64s()) {
						t.Errorf("%s: a goroutine got another's answer (%v)", engine, err)
						return
					}
				}
			})
		}
		group.Wait()
	}
}

// The runs here do not overlap, so a lock alone would not keep the outputs apart.
func TestOutputsOutliveAnotherGoroutinesRun(t *testing.T) {
	f := doubling(graph.Options{}, new(int))
	outputs := make([][]*tensor.Dense, 3)
	for i := range outputs {
		var group sync.WaitGroup
		group.Go(func() { outputs[i], _ = f.Run(filled(float64(i), 1)) })
		group.Wait()
	}
	for i, out := range outputs {
		if graph.Item(out[0]) != float64(2*i) {
			t.Errorf("output %d has become %v", i, graph.Item(out[0]))
		}
	}
	x := filled(1, 1)
	if n := alloctest.Warm(func() { _, _ = f.Run(x) }); n > 0 {
		t.Errorf("a function that has changed hands allocates %v times in a warm run", n)
	}
}

func TestAFunctionThatCallsItselfIsRefused(t *testing.T) {
	var f *graph.Function
	again := &graph.Operation{Name: "again", Forward: func(_ *tensor.Dense, in []*tensor.Dense) error {
		_, err := f.Run(in...)
		return err
	}}
	f = graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []node) []node { return []node{again.Apply(in[0])} })
	if _, err := f.Run(filled(1, 1)); err == nil || !strings.Contains(err.Error(), "calls itself") {
		t.Errorf("got %v", err)
	}
}

func TestAFunctionKeepsTheShapesThatItUsedLast(t *testing.T) {
	for _, c := range []struct{ least, shapes, kept int }{{1, 300, 256}, {1 << 19, 12, 8}} { // a large one takes 8 MB
		traces := 0
		f := doubling(graph.Options{Profile: true}, &traces)
		use := func(shape int) {
			if out, err := f.Run(filled(1, c.least+shape)); err != nil || graph.Item(out[0]) != 2 {
				t.Fatal(out, err)
			}
		}
		for shape := 1; shape < c.shapes; shape++ {
			use(0)
			use(shape)
		}
		use(0)
		use(c.shapes - c.kept + 1)
		if traces != c.shapes {
			t.Errorf("%+v: %d traces, so a recent shape was dropped", c, traces)
		}
		use(c.shapes - c.kept)
		if traces != c.shapes+1 {
			t.Errorf("%+v: %d traces, so an old shape was kept", c, traces)
		}
		if c.least > 1 && len(f.Profile()) < c.shapes { // small runs may fall between the ticks of a clock
			t.Errorf("the profile has %d lines, so it forgot the programs that were dropped", len(f.Profile()))
		}
	}
}

func TestWriteProgramShowsWhatFused(t *testing.T) {
	formula := func(_ *graph.Graph, in []node) []node { return []node{graph.Exp(graph.Tanh(in[0]))} }
	native, tape := graph.NewFunction(graph.Options{}, formula), graph.NewFunction(graph.Options{Engine: graph.Tape}, formula)
	run(t, native, filled(1, 3))
	run(t, tape, filled(1, 3))
	var text strings.Builder
	want := regexp.MustCompile(`loop\n +%1 f64\(3\) = Tanh %0 +sharing_test.go:\d+: graph.Tanh\n +\* %2 f64\(3\) = Exp %1 `)
	if err := graph.WriteProgram(&text, native); err != nil || !want.MatchString(text.String()) {
		t.Errorf("%v:\n%s", err, &text)
	}
	if err := graph.WriteProgram(&text, tape); err == nil {
		t.Error("the tape engine has a program")
	}
}
