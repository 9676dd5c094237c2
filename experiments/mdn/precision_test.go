package mdn_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/mdn"
	"github.com/reef/reef/internal/dense"
)

// float32 has only four values in these five minutes.
func TestUnixTimesKeepTheirDigitsInFloat32(t *testing.T) {
	const start = 1.75e9
	rng := rand.New(rand.NewPCG(1, 2))
	var rows []float64
	for range 600 {
		seconds := 300 * rng.Float64()
		rows = append(rows, start+seconds, start+2*seconds+rng.NormFloat64())
	}
	c := experiments.NewConfig(mdn.Default())
	c.Data.Tensor, c.Train.Steps = dense.Wrap(rows, 600, 2), 600
	run, err := experiments.Train(t.Context(), c, experiments.Options{})
	if err != nil {
		t.Fatal(err)
	}
	arrays, err := run.Export()
	if err != nil || math.Abs(dense.At(arrays["data.mean"], 0)-start-150) > 10 || math.Abs(dense.At(arrays["data.inputs"], 0)-start-150) > 150 {
		t.Errorf("the exported means are %v: %v", arrays["data.mean"], err)
	}
	inputs := []float64{start + 100.5, start + 110.5, start + 120.5}
	samples, err := run.SampleGiven(dense.Wrap(inputs, 3, 1), 1, rng)
	if err != nil {
		t.Fatal(err)
	}
	for i, input := range inputs {
		if x, y := dense.At(samples, 2*i), dense.At(samples, 2*i+1); x != input || math.Abs(y-start-2*(input-start)) > 8 {
			t.Errorf("after %v seconds it draws %v, %v", input-start, x-start, y-start)
		}
	}
}
