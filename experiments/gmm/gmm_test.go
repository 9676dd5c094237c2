package gmm_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers/mixture"
	"github.com/reef/reef/riemann"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func fit(t *testing.T, x *tensor.Dense, components int, covariance mixture.Form, change func(*experiments.Config)) *experiments.Run {
	kind := gmm.Default()
	kind.Components, kind.Covariance = components, covariance
	c := experiments.NewConfig(kind)
	c.Data.Tensor, c.Train.Epochs = x, 30
	change(&c)
	return must(experiments.Train(t.Context(), c, experiments.Options{}))
}

// One Gaussian is about 0.57 nats a row above the true density.
func TestWaveformComesCloseToItsTrueDensity(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	train, test := data.Waveform(4000, rng), data.Waveform(4000, rng)
	for _, covariance := range []mixture.Form{mixture.Free, mixture.Orthogonal} {
		run, excess := fit(t, train, 9, covariance, func(c *experiments.Config) { c.Data.Whiten, c.Train.Method = true, riemann.DefaultACClip() }), 0.0
		for i, got := range must(run.Score(test)).LogDensity {
			excess += (data.WaveformLogDensity([21]float64(test.Float64s()[21*i:])) - got) / 4000
		}
		if excess < 0 || excess > 0.3 || run.Summary.Metrics["orthogonality_error"] > 1e-13 {
			t.Errorf("%s: %.3f nats above the true density; metrics %v", covariance, excess, run.Summary.Metrics)
		}
	}
}

func TestExportAgreesWithScoreInEverySpace(t *testing.T) {
	x := data.Waveform(300, rand.New(rand.NewPCG(3, 4)))
	for name, change := range map[string]func(*experiments.Config){
		"whitened": func(c *experiments.Config) { c.Data.Whiten = true },
		"raw":      func(*experiments.Config) {},
		"scaled":   func(c *experiments.Config) { c.Data.Scale = true },
		"reduced":  func(c *experiments.Config) { c.Data.PCA.Count = 4 },
	} {
		run := fit(t, x, 3, "free", change)
		arrays, scores, points := must(run.Export()), must(run.Score(x)), x
		if name == "reduced" {
			points = must(run.Space.Transform.Apply(x, tensor.Float64))
		}
		d := dense.Width(points)
		for i := range 20 {
			var joint []float64
			for k, weight := range arrays["weights"].Float64s() {
				normal, _ := distmv.NewNormal(arrays["means"].Float64s()[k*d:][:d], mat.NewSymDense(d, arrays["covariances"].Float64s()[k*d*d:][:d*d]), nil)
				joint = append(joint, math.Log(weight)+normal.LogProb(points.Float64s()[i*d:][:d]))
			}
			got, want := []float64{scores.LogDensity[i], scores.Probability[i]}, floats.LogSumExp(joint)
			if !floats.EqualApprox(got, []float64{want, math.Exp(floats.Max(joint) - want)}, 1e-9) || scores.Component[i] != floats.MaxIdx(joint) {
				t.Fatalf("%s, row %d: scores %v and component %d; the exported arrays give %v", name, i, got, scores.Component[i], joint)
			}
		}
	}
}

func TestMarginalOfAPlaneIsTheDensity(t *testing.T) {
	x := dense.Generate(tensor.Float64, rand.New(rand.NewPCG(5, 6)).ExpFloat64, 200, 2)
	run := fit(t, x, 3, "free", func(*experiments.Config) {})
	marginal := must(run.Model.(experiments.Projector).Marginal(dense.Wrap([]float64{0, 2, 1, 0}, 2, 2))) // (x, y) ↦ (y, 2x)
	if got, want := 2*marginal(dense.At(x, 1), 2*dense.At(x, 0)), math.Exp(must(run.Score(x)).LogDensity[0]); math.Abs(got-want) > 1e-12 {
		t.Errorf("got %v, want %v", got, want)
	}
}
