package flow_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/layers/flow"
)

func TestASplinePassesThroughItsKnotAndLeavesTheTails(t *testing.T) {
	network := layers.NewDense(seeded(), "dense", 1, 5, 0)
	c := flow.SplineCoupling{Network: network, Bins: 2, Bound: 2}
	x := dense.Wrap([]float64{0, -1e30, 0, -2, 0, 0, 0, 2, 0, 7}, 5, 2)
	if y := forward(c, x)[0]; !floats.EqualApprox(y.Float64s(), x.Float64s(), 1e-12) {
		t.Errorf("zeros give %v", y)
	}

	// The bins are equally wide, and 3/4 and 1/4 as high but for their floor of 0.001. So the knot is (0, 0.998), with a slope of 1.
	network.Bias.Value.Float64s()[2] = math.Log(3)
	out := forward(c, x)
	want := []float64{0, -1e30, 0, -2, 0, 0.998, 0, 2, 0, 7}
	if !floats.EqualApprox(out[0].Float64s(), want, 1e-12) || floats.Norm(out[1].Float64s(), 1) > 1e-12 {
		t.Errorf("got %v, with the log-determinants %v", out[0], out[1])
	}
}
