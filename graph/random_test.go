package graph_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/alloctest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/passes"
)

const defaultGraphs = 400

var (
	graphCount = flag.Uint64("graphs", defaultGraphs, "the number of random graphs")
	firstSeed  = flag.Uint64("seed", 0, "the seed of the first random graph")
)

// TestRandomGraphs checks the compiler against plain loops on hyper-dual numbers, against the engines that do not fuse,
// and against itself on other threads. For a long run:
//
//	go test ./graph -run 'TestRandomGraphs$' -v -timeout 0 -graphs 100000 -seed 0
func TestRandomGraphs(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // tracing makes much garbage, and little stays
	worst, failures := map[float64]float64{}, 0
	for seed := *firstSeed; seed < *firstSeed+*graphCount && failures < 10; seed++ {
		c := &graphCheck{draft: newDraft(seed)}
		if err := c.all(); err != nil {
			t.Errorf("-seed %d -graphs 1: %v\n%v", seed, err, c.draft)
			failures++
		}
		worst[c.tolerance()] = max(worst[c.tolerance()], c.worst)
	}
	t.Log("the largest error under each tolerance:", worst)
}

// A graphCheck compares the compiler's results for one graph with all the others.
type graphCheck struct {
	*draft
	got   []*tensor.Dense
	worst float64 // relative error
}

func (c *graphCheck) tolerance() float64 { return choose(c.single(), 2e-5, 1e-12) }

func (c *graphCheck) all() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	defer passes.Shrink(c.shrink)()
	defer parallel.SetLimit(parallel.SetLimit(1))
	f := graph.NewFunction(graph.Options{}, c.formula)
	out, err := f.Run(c.inputs()...)
	if err != nil {
		return err
	}
	for k, v := range c.results() {
		if !slices.Equal(out[k].Shape(), v.shape) || out[k].Dtype() != v.dtype {
			return fmt.Errorf("result %d is %v%v, want %v%v", k, out[k].Dtype(), out[k].Shape(), v.dtype, v.shape)
		}
		c.got = append(c.got, dense.Clone(out[k]))
	}
	err = errors.Join(c.reference(), c.engine(graph.Options{Engine: graph.Tape}), c.again(f))
	switch c.IntN(6) { // each of these takes long, so a graph gets at most one
	case 0:
		return errors.Join(err, c.engine(graph.Options{CheckFinite: true}))
	case 1:
		return errors.Join(err, c.sameBits("compiled for 4 threads", graph.NewFunction(graph.Options{}, c.formula)))
	case 2:
		return errors.Join(err, c.allocations(f))
	}
	return err
}

func (c *graphCheck) compare(what string, got, want []float64, magnitude float64) error {
	for i := range want {
		relative := math.Abs(got[i]-want[i]) / magnitude
		if !(relative <= c.tolerance()) {
			return fmt.Errorf("%s: item %d is %v, want %v; the relative error is %.2g", what, i, got[i], want[i], relative)
		}
		c.worst = max(c.worst, relative)
	}
	return nil
}

func (c *graphCheck) compareResult(what string, k int, want []float64) error {
	return c.compare(fmt.Sprintf("result %d against %s", k, what), dense.Float64s(c.got[k]), want, c.magnitude(want))
}

func (c *graphCheck) reference() (err error) {
	for k, v := range c.outputs {
		err = errors.Join(err, c.compareResult("the reference", k, mapItems(v.items, realPart)))
	}
	gradients := c.got[len(c.outputs):]
	if c.order >= 1 {
		err = errors.Join(err, c.compareSlope("the first derivative", gradients, firstSlope, c.loss.items[0].E1mag))
	}
	if c.order == 2 {
		err = errors.Join(err, c.compareSlope("the second derivative", gradients[len(c.variables()):], secondSlope, c.loss.items[0].E1E2mag))
	}
	if c.forward {
		err = errors.Join(err, c.compareResult("the reference's JVP", len(c.got)-1, mapItems(c.outputs[0].items, firstSlope)))
	}
	return err
}

// compareSlope checks the product of gradients with a direction. Its errors add up as those of independent terms do.
func (c *graphCheck) compareSlope(what string, gradients []*tensor.Dense, direction func(number) float64, want float64) error {
	slope, squares := 0.0, 0.0
	for k, v := range c.variables() {
		for i, g := range dense.Float64s(gradients[k]) {
			slope += g * direction(v.items[i])
			squares += g * g
		}
	}
	return c.compare(what, []float64{slope}, []float64{want}, max(math.Sqrt(squares), c.magnitude([]float64{want})))
}

func (c *graphCheck) engine(o graph.Options) error {
	out, err := graph.NewFunction(o, c.formula).Run(c.inputs()...)
	for k := 0; err == nil && k < len(out); k++ {
		err = c.compareResult("it", k, dense.Float64s(out[k]))
	}
	if err != nil {
		return fmt.Errorf("%+v: %w", o, err)
	}
	return nil
}

// again turns to 4 threads. It first runs on other data, so that anything which a run leaves behind is wrong for the next.
func (c *graphCheck) again(f *graph.Function) error {
	parallel.SetLimit(4)
	for _, v := range c.variables() {
		dense.Scale(v.data, v.data, -0.5)
	}
	_, _ = f.Run(c.inputs()...) // these data may lie outside an operation's domain
	for _, v := range c.variables() {
		dense.Write(v.data, 0, mapItems(v.items, realPart))
	}
	return c.sameBits("a later run, on 4 threads", f)
}

func (c *graphCheck) allocations(f *graph.Function) error {
	inputs := c.inputs()
	count := alloctest.Warm(func() { _, _ = f.Run(inputs...) })
	if count > 0 {
		return fmt.Errorf("a warm run allocates %d times", count)
	}
	return nil
}

func (c *graphCheck) sameBits(what string, f *graph.Function) error {
	out, err := f.Run(c.inputs()...)
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	for k := range out {
		if !slices.EqualFunc(dense.Float64s(out[k]), dense.Float64s(c.got[k]), func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }) {
			return fmt.Errorf("%s: result %d has other bits", what, k)
		}
	}
	return nil
}
