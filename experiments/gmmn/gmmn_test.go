package gmmn_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/gmmn"
	"github.com/reef/reef/internal/dense"
)

func train(t *testing.T, c experiments.Config) *experiments.Run {
	t.Helper()
	run, err := experiments.Train(t.Context(), c, experiments.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// The paper's selection, solved greedily, lowers the batch loss and harms the model.
func TestSelectorsOnDigits(t *testing.T) {
	heldOut, batchLoss := map[string]float64{}, map[string]float64{}
	for _, selection := range []experiments.Selection{experiments.Random{}, experiments.Balanced{}, experiments.Greedy{}} {
		kind, name := gmmn.Default(), selection.Name()
		if kind.Hidden, kind.Bandwidths = []int{32, 64}, []float64{0.5, 2, 8}; name != "balanced" {
			kind.Prior = "uniform"
		}
		c := experiments.NewConfig(kind)
		c.Data.Name, c.Data.Split, c.Selection = "digits", []float64{0.6, 0.4}, selection
		c.Train.Batch, c.Train.Steps, c.Train.Rate = 100, 300, 0.01
		run, err := experiments.Train(t.Context(), c, experiments.Options{Progress: func(p experiments.Progress) {
			if p.Step > 250 {
				batchLoss[name] += p.Loss / 50
			}
		}})
		if err != nil {
			t.Fatal(err)
		}
		heldOut[name] = run.Summary.Metrics["test_mmd2"]
	}
	if heldOut["balanced"] > 0.85*heldOut["random"] || heldOut["greedy"] < 5*heldOut["random"] || batchLoss["greedy"] > batchLoss["random"] {
		t.Errorf("held-out MMD² %v, batch loss %v", heldOut, batchLoss)
	}
}

func TestSamplesOfATableComeInItsOwnUnits(t *testing.T) {
	for output, whiten := range map[string]bool{"sigmoid": false, "linear": true} {
		rng, kind := rand.New(rand.NewPCG(1, 2)), gmmn.Default()
		kind.Hidden = []int{16}
		c := experiments.NewConfig(kind)
		c.Data.Tensor = dense.Generate(tensor.Float64, func() float64 { return 500 + 20*rng.NormFloat64() }, 401, 1)
		c.Data.Whiten, c.Selection = whiten, experiments.Random{}
		c.Train.Batch, c.Train.Steps, c.Train.Rate = 100, 300, 0.02
		run := train(t, c)
		samples, err := run.Sample(2500, rng)
		if err != nil {
			t.Fatal(err)
		}
		mean, sd := stat.MeanStdDev(mat.Col(nil, 0, dense.Mat(samples)), nil)
		if got := run.Config.Model.(gmmn.Config).Output; got != output || math.Abs(mean-500) > 4 || math.Abs(sd-20) > 4 {
			t.Errorf("output %s, want %s; mean %v and deviation %v, want 500 and 20", got, output, mean, sd)
		}
	}
}
