package flowmatch_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/experiments/flowmatch"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/alloctest"
	"github.com/reef/reef/internal/dense"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// twoClasses has one column: N(100, 10²) in class 0, and N(130, 10²) in class 1.
func twoClasses(pairing string) experiments.Config {
	rng, rows := seeded(), []float64(nil)
	for i := range 4000 {
		class := float64(i % 2)
		rows = append(rows, 100+30*class+10*rng.NormFloat64(), class)
	}
	kind := flowmatch.Default()
	kind.Hidden, kind.Pairing = []int{32, 32}, pairing
	c := experiments.NewConfig(kind)
	c.Dtype, c.Data.Tensor, c.Data.Label = "float64", dense.Wrap(rows, 4000, 2), data.ColumnAt(1)
	c.Train.Steps, c.Train.Rate = 600, 0.01
	return c
}

func stored(t *testing.T, pairing string) (sample func(overrides ...string) []float64) {
	dir := must(experiments.Train(t.Context(), twoClasses(pairing), experiments.Options{Dir: t.TempDir()})).Dir
	return func(overrides ...string) []float64 {
		rows, _, err := must(experiments.Open(dir, builtin.Registry(), overrides...)).SampleLabelled(1000, "1", seeded())
		return must(rows, err).Float64s()
	}
}

func TestSamplesFollowTheirClassTheGuidanceAndTheSolver(t *testing.T) {
	sample := stored(t, "independent")
	exact := sample("model.solver=midpoint", "model.steps=100")
	if mean, sd := stat.MeanStdDev(exact, nil); math.Abs(mean-130) > 1.5 || math.Abs(sd-10) > 1.5 {
		t.Errorf("class 1 has the mean %.1f and the deviation %.1f", mean, sd)
	}
	free, guided := stat.Mean(sample("model.guidance=0"), nil), stat.Mean(sample("model.guidance=3"), nil)
	if math.Abs(free-115) > 3 || guided < 134 {
		t.Errorf("the mean is %.1f without the class, and %.1f under guidance", free, guided)
	}
	for solver, factor := range map[string]float64{"euler": 2, "midpoint": 4} {
		coarse, fine := sample("model.solver="+solver, "model.steps=20"), sample("model.solver="+solver, "model.steps=40")
		if got := floats.Distance(coarse, exact, 2) / floats.Distance(fine, exact, 2); got < 0.75*factor {
			t.Errorf("twice the steps of %s divide the error by %.2f, want %v", solver, got, factor)
		}
	}
}

// Under independent pairs the first velocity points at the mean, so one step ends there.
func TestOptimalPairsKeepTheSpreadInOneStep(t *testing.T) {
	independent, optimal := stat.StdDev(stored(t, "independent")("model.steps=1"), nil), stat.StdDev(stored(t, "optimal")("model.steps=1"), nil)
	if independent > 3 || optimal < 8 {
		t.Errorf("the deviations are %.1f and %.1f, and the data's is 10", independent, optimal)
	}
}

func TestAWarmStepAllocatesNothing(t *testing.T) {
	stepper, step := must(must(experiments.Prepare(twoClasses("independent"))).Stages[0].Start()), 0
	if n := alloctest.Warm(func() {
		for end := step + 70; step < end; step++ {
			must(stepper.Step(step))
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestImagesOfAnySizeSampleAsOneFormulaDoes(t *testing.T) {
	kind := flowmatch.Default()
	kind.Channels, kind.Steps, kind.Solver = []int{4, 4}, 2, "midpoint"
	c := experiments.NewConfig(kind)
	c.Dtype, c.Data.Tensor, c.Data.Shape, c.Train.Steps = "float64", dense.Generate(tensor.Float64, seeded().Float64, 8, 105), []int{3, 5, 7}, 3
	run := must(experiments.Train(t.Context(), c, experiments.Options{}))
	noise := dense.Generate(tensor.Float64, seeded().NormFloat64, 4, 105)
	want := must(graph.MapRows(graph.Options{}, nil, noise, func(z *graph.Node) *graph.Node { return run.Model.(*flowmatch.Model).FromNoise(z, nil) }))
	got := must(run.Sample(4, seeded()))
	if low, high := dense.Range(got); !floats.EqualApprox(got.Float64s(), want.Float64s(), 1e-10) || low < 0 || high > 1 {
		t.Errorf("the samples span %v to %v, and are %.3g from the formula's", low, high, floats.Distance(got.Float64s(), want.Float64s(), 2))
	}
}
