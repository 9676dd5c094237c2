package vae_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/reef/reef/docs/examples/vae"
	"github.com/reef/reef/experiments"
	"github.com/reef/reef/internal/dense"
)

func TestBeatsIndependentPixels(t *testing.T) {
	c := experiments.NewConfig(vae.Default())
	c.Data.Name = "digits"
	e, err := experiments.Prepare(c)
	if err != nil {
		t.Fatal(err)
	}
	// The best that a model without a code can do, even fitted to the test rows: each pixel at its mean.
	independent, rows := 0.0, dense.Mat(e.Data.Test)
	for j := range 64 {
		p := stat.Mean(mat.Col(nil, j, rows), nil)
		independent -= stat.Entropy([]float64{p, 1 - p})
	}
	run, err := experiments.Train(t.Context(), c, experiments.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got := run.Summary.Metrics["test_elbo"]; math.IsNaN(got) || got < independent+1 || got > 0 {
		t.Errorf("the bound is %.2f; independent pixels give %.2f", got, independent)
	}
}
