package glow_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/glow"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers/flow"
)

func train(t *testing.T, steps int, change func(c *experiments.Config)) *experiments.Run {
	t.Helper()
	kind := glow.Default()
	kind.Depth, kind.Width = 2, 16
	c := experiments.NewConfig(kind)
	c.Train.Steps, c.Train.Rate, c.Data.Split = steps, 0.01, []float64{0.7, 0.3}
	change(&c)
	run, err := experiments.Train(t.Context(), c, experiments.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// No code is shorter than the entropy, which is 3 bits for 8 equally likely levels. A Gaussian needs 0.25 more.
func TestBitsOfRandomLevelsApproachTheirEntropy(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	x := dense.Generate(tensor.Float64, func() float64 { return 10 + 5*float64(rng.IntN(8)) }, 2000, 4, 4)
	for scale, quantum := range map[bool]float64{true: 1.0 / 7, false: 5} {
		run := train(t, 60, func(c *experiments.Config) { c.Data.Tensor, c.Data.Scale = x, scale })
		arrays, _ := run.Export()
		if got, bits := dense.At(arrays["data.quanta"], 5), run.Summary.Metrics["test_bpd"]; math.Abs(got-quantum) > 1e-6 || bits < 3 || bits > 3.27 {
			t.Errorf("scale %v: quantum %v and %v bits", scale, got, bits)
		}
	}
}

// The logit of a uniform value is logistic, which a Gaussian fits to within 0.021 bits.
func TestTheLogitBringsRandomLevelsCloserStill(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	run := train(t, 60, func(c *experiments.Config) {
		kind := c.Model.(glow.Config)
		kind.Logit, c.Train.Rate = 1e-5, 0.003
		c.Model, c.Data.Tensor = kind, dense.Generate(tensor.Float64, func() float64 { return float64(rng.IntN(8)) }, 2000, 4, 4)
	})
	samples, err := run.Sample(500, rng)
	if err != nil {
		t.Fatal(err)
	}
	if low, high := dense.Range(samples); run.Summary.Metrics["test_bpd"] < 3 || run.Summary.Metrics["test_bpd"] > 3.05 || math.Abs(low+0.5) > 0.2 || math.Abs(high-7.5) > 0.2 {
		t.Errorf("metrics %v; samples from %v to %v", run.Summary.Metrics, low, high)
	}
}

func TestEachColumnOfATableHasItsOwnLevels(t *testing.T) {
	rng, rows := rand.New(rand.NewPCG(1, 2)), []float64(nil)
	for range 2000 {
		rows = append(rows, float64(rng.IntN(7)), 3*float64(rng.IntN(11)), 50*rng.NormFloat64())
	}
	entropy := (math.Log2(7*11) + math.Log2(50*math.Sqrt(2*math.Pi*math.E))) / 3
	if bits := train(t, 200, func(c *experiments.Config) { c.Data.Tensor = dense.Wrap(rows, 2000, 3) }).Summary.Metrics["test_bpd"]; bits < entropy-0.03 || bits > entropy+0.2 {
		t.Errorf("%v bits for an entropy of %v", bits, entropy)
	}
}

// The second column is the square of the first, plus noise: a Gaussian is 1.9 nats short.
func TestATableLearnsABend(t *testing.T) {
	rng, rows := rand.New(rand.NewPCG(1, 2)), []float64(nil)
	for range 3000 {
		x := rng.NormFloat64()
		rows = append(rows, 100*x, x*x+0.2*rng.NormFloat64())
	}
	x, entropy := dense.Wrap(rows, 3000, 2), math.Log(2*math.Pi*math.E*100*0.2)
	run := train(t, 800, func(c *experiments.Config) { c.Data.Tensor = x })
	scores, _ := run.Score(x)
	nll, bits := -stat.Mean(scores.LogDensity, nil), run.Summary.Metrics["test_bpd"]
	if math.Abs(nll-entropy) > 0.25 || math.Abs(2*math.Ln2*bits-entropy) > 0.25 {
		t.Errorf("the score is %v nats and the metric %v bits, for an entropy of %v nats", nll, bits, entropy)
	}
	spread := func(temperature float64) float64 {
		samples, err := run.SampleAt(2000, temperature, rng)
		if err != nil {
			t.Fatal(err)
		}
		return stat.StdDev(mat.Col(nil, 0, dense.Mat(samples)), nil)
	}
	if whole, cool, none := spread(1), spread(0.5), spread(0); math.Abs(whole-100) > 12 || cool > 0.8*whole || none > 1e-3 {
		t.Errorf("the first column's deviation is %v, %v and %v at the temperatures 1, 0.5 and 0", whole, cool, none)
	}
}

// overflowing runs backwards to NaN from its bound up.
type overflowing struct {
	flow.Sequential
	bound float64
}

func (o overflowing) Inverse(y *graph.Node) *graph.Node {
	return graph.Sqrt(graph.Shift(graph.Neg(y), o.bound))
}

func TestRowsThatOverflowAreDrawnAgain(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	run := train(t, 1, func(c *experiments.Config) { c.Data.Tensor = dense.Generate(tensor.Float64, rng.NormFloat64, 20, 2) })
	run.Model.(*glow.Model).Flow = overflowing{bound: 1}
	if samples, err := run.Sample(500, rng); err != nil || !dense.AllFinite(samples) {
		t.Errorf("samples are not finite: %v", err)
	}
	run.Model.(*glow.Model).Flow = overflowing{bound: -50}
	if _, err := run.Sample(5, rng); err == nil || !strings.Contains(err.Error(), "lower it") {
		t.Errorf("got %v", err)
	}
}
