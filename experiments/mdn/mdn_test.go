package mdn_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/mdn"
	"github.com/reef/reef/internal/dense"
)

func TestThreeComponentsFindBishopsBranches(t *testing.T) {
	var nll [4]float64
	var run *experiments.Run
	for _, k := range []int{1, 3} {
		kind := mdn.Default()
		kind.Components, kind.Hidden = k, []int{32, 32}
		c := experiments.NewConfig(kind)
		c.Data.Name = "bishop"
		var err error
		if run, err = experiments.Train(t.Context(), c, experiments.Options{}); err != nil {
			t.Fatal(err)
		}
		nll[k] = run.Summary.Metrics["test_nll"]
	}
	if nll[3] > nll[1]-0.3 {
		t.Errorf("the test NLL is %v with one component, and %v with three", nll[1], nll[3])
	}

	// At x = 0.5, the density over y has three peaks and a mass of 1, and samples follow it.
	const cells = 200
	var rows []float64
	for i := range cells {
		rows = append(rows, 0.5, (float64(i)+0.5)/100-0.5)
	}
	scores, err := run.Score(dense.Wrap(rows, cells, 2))
	if err != nil {
		t.Fatal(err)
	}
	samples, err := run.SampleGiven(dense.Wrap([]float64{0.5}, 1, 1), 20_000, rand.New(rand.NewPCG(1, 2)))
	if err != nil {
		t.Fatal(err)
	}
	var peaks []float64
	mass, density := 0.0, scores.LogDensity
	for i := 1; i < cells-1; i++ {
		if y := rows[2*i+1]; density[i] > max(density[i-1], density[i+1], -1) {
			peaks = append(peaks, y)
		}
		mass += math.Exp(density[i]) / 100
		below := 0.0
		for at := 1; at < 40_000; at += 2 {
			if samples.Float64s()[at] < rows[2*i+1]+0.005 {
				below += 1.0 / 20_000
			}
		}
		if math.Abs(below-mass) > 0.015 {
			t.Fatalf("up to y = %v lie %v of the samples, and %v of the density", rows[2*i+1], below, mass)
		}
	}
	if len(peaks) != 3 || floats.Distance(peaks, []float64{0.21, 0.5, 0.79}, math.Inf(1)) > 0.07 || math.Abs(mass-1) > 1e-3 {
		t.Errorf("peaks at %v, and the mass %v", peaks, mass)
	}
}

func TestAWholeTargetHasNoMoreDensityThanItsRoundingAllows(t *testing.T) {
	rng, c := rand.New(rand.NewPCG(1, 2)), experiments.NewConfig(mdn.Default())
	c.Data.Tensor = dense.Generate(tensor.Float64, func() float64 { return float64(rng.IntN(2)) }, 400, 2)
	c.Data.Typed, c.Train.Steps = true, 400
	run, err := experiments.Train(t.Context(), c, experiments.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if nll := run.Summary.Metrics["train_nll"]; math.Abs(nll-math.Ln2) > 0.25 {
		t.Errorf("the NLL of a coin is %v", nll)
	}
}
