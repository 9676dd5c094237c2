package mixture_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers/mixture"
)

func TestTheClosestPairIsJustSeparated(t *testing.T) {
	for _, shared := range []bool{false, true} {
		g := must(mixture.Separated{Components: 5, Dimensions: 3, Separation: 0.7, Eccentricity: 10, SharedAxes: shared}.Draw(seeded()))
		covariance := func(k int) *mat.Dense { return mat.NewDense(3, 3, g.Covariances.Float64s()[9*k:][:9]) }
		least, means := math.Inf(1), dense.Mat(g.Means)
		for i := range 5 {
			for j := range i {
				least = min(least, floats.Distance(means.RawRowView(i), means.RawRowView(j), 2)/math.Sqrt(max(covariance(i).Trace(), covariance(j).Trace())))
			}
		}
		var product mat.Dense
		product.Mul(covariance(0), covariance(1)) // symmetric only if they have the same axes
		weights := g.Weights.Float64s()
		if math.Abs(least-0.7) > 1e-12 || mat.EqualApprox(&product, product.T(), 1e-12) != shared || math.Abs(floats.Sum(weights)-1) > 1e-15 || floats.Min(weights) < 0.05 {
			t.Errorf("shared axes %v: separation %v, weights %v", shared, least, weights)
		}
	}
}

func TestCompare(t *testing.T) {
	gaussians := func(weights, means, variances []float64) mixture.Gaussians {
		return mixture.Gaussians{Weights: dense.Wrap(weights, 3), Means: dense.Wrap(means, 3, 1), Covariances: dense.Wrap(variances, 3, 1, 1)}
	}
	truth := gaussians([]float64{0.5, 0.3, 0.2}, []float64{0, 1, 9}, []float64{1, 2, 3})
	fit := gaussians([]float64{0.2, 0.3, 0.5}, []float64{8, -1, 0.4}, []float64{3, 1.3, 1.7}) // the nearest to 0 is not its match
	match, e, err := mixture.Compare(truth, fit)
	got := []float64{e.Means, e.Covariances, e.Weights, e.WeightNorms}
	if err != nil || !slices.Equal(match, []int{1, 2, 0}) || !floats.EqualApprox(got, []float64{1. / 3, 0.2, math.Sqrt(0.08), 0}, 1e-12) {
		t.Errorf("got %v, %+v, %v", match, e, err)
	}
}
