package losses_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/losses"
	"github.com/reef/reef/selection/kernel"
)

type loss = func(k kernel.Kernel, x, y *graph.Node) *graph.Node

var (
	unit     = kernel.Gaussian.With(1)
	wide     = kernel.Gaussian.With(0.5, 2, 8)
	families = []kernel.Kernel{wide, kernel.Laplacian.With(0.5, 2), kernel.InverseMultiquadric.With(0.5, 2), kernel.Energy.With()}
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(9, 10)) }

// differentiate returns the loss and its gradients in x and y.
func differentiate(t *testing.T, f loss, k kernel.Kernel, x, y *tensor.Dense) (results [3][]float64) {
	t.Helper()
	out, err := graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
		value := f(k, in[0], in[1])
		return append([]*graph.Node{value}, graph.Gradients(value, in...)...)
	}).Run(x, y)
	if err != nil {
		t.Fatal(err)
	}
	for i := range results {
		results[i] = dense.Float64s(out[i])
	}
	return results
}

func TestMMDReferenceValues(t *testing.T) {
	for _, f := range []loss{losses.MMD2, losses.ComposedMMD2} {
		got := differentiate(t, f, unit, dense.Wrap([]float64{0, 1, 2, 4}, 4, 1), dense.Wrap([]float64{0.5, 3}, 2, 1))
		if !floats.EqualApprox(got[0], []float64{0.096031}, 5e-7) || !floats.EqualApprox(got[2], []float64{-0.0687, 0.0211}, 5e-5) {
			t.Errorf("V = %v, ∂V/∂y = %v", got[0], got[2])
		}
	}
}

func TestMMDGradients(t *testing.T) {
	rng := seeded()
	x, y := graphtest.Normal("x", rng, 5, 3), graphtest.Normal("y", rng, 4, 3)
	for i, f := range []loss{losses.MMD, losses.MMD2, losses.ComposedMMD2} {
		for _, k := range families {
			if err := graphtest.CheckGradients(func(g *graph.Graph) *graph.Node { return f(k, x.Node(g), y.Node(g)) }, x, y); err != nil {
				t.Errorf("loss %d, %v: %v", i, k, err)
			}
		}
	}
}

func TestFusedMMDEqualsItsTwin(t *testing.T) {
	for _, k := range families {
		t.Run(string(k.Family), func(t *testing.T) { compareTwins(t, k) })
	}
}

func compareTwins(t *testing.T, k kernel.Kernel) {
	rng := seeded()
	for dtype, tolerance := range map[tensor.Dtype]float64{tensor.Float32: 1e-4, tensor.Float64: 1e-12} {
		for _, rows := range [][2]int{{1, 1}, {7, 200}, {1250, 40}, {40, 1250}} { // the last two span tiles
			x, y := dense.Generate(dtype, rng.NormFloat64, rows[0], 3), dense.Generate(dtype, rng.Float64, rows[1], 3)
			fused, twin := differentiate(t, losses.MMD2, k, x, y), differentiate(t, losses.ComposedMMD2, k, x, y)
			for i, part := range []string{"value", "gradient in x", "gradient in y"} {
				if off := floats.Distance(fused[i], twin[i], 2) / floats.Norm(twin[i], 2); !(off <= tolerance) {
					t.Errorf("%v, %v rows: the %s is off by a share of %g", dtype, rows, part, off)
				}
			}
		}
	}
}

func TestMMDOfAPermutationIsFiniteAndNearZero(t *testing.T) {
	rng := seeded()
	for range 20 {
		x := dense.Generate(tensor.Float32, rng.NormFloat64, 50, 8)
		got := differentiate(t, losses.MMD, wide, x, dense.Take(x, rng.Perm(50)))
		if !(got[0][0] < 1e-3) || !dense.Finite(floats.Sum(got[2])) {
			t.Fatalf("loss %v, gradient sum %v", got[0], floats.Sum(got[2]))
		}
	}
}

func TestKernelsWithACornerHaveFiniteGradientsAtEqualPoints(t *testing.T) {
	x := dense.Generate(tensor.Float32, seeded().NormFloat64, 50, 8)
	twice := dense.Join(x, x)
	for _, k := range families {
		for _, f := range []loss{losses.MMD2, losses.ComposedMMD2} {
			if got := differentiate(t, f, k, x, twice); !(math.Abs(got[0][0]) < 1e-3) || !(floats.Norm(got[2], math.Inf(1)) < 1e-3) {
				t.Errorf("%v: loss %v, largest gradient %v", k, got[0], floats.Norm(got[2], math.Inf(1)))
			}
		}
	}
}

func TestMMDMistakesAreNamed(t *testing.T) {
	for want, f := range map[string]func(x *graph.Node) *graph.Node{
		"losses.MMD: the shapes are (3, 2) and (2, 3)": func(x *graph.Node) *graph.Node { return losses.MMD(unit, x, graph.Transpose(x)) },
		"losses.MMD2: the bandwidths":                  func(x *graph.Node) *graph.Node { return losses.MMD2(kernel.Gaussian.With(), x, x) },
	} {
		_, err := graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
			return []*graph.Node{f(in[0])}
		}).Run(dense.New(tensor.Float64, 3, 2))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
