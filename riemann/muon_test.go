package riemann_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/alloctest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/linalg"
	"github.com/reef/reef/riemann"
)

func step(t *testing.T, o *riemann.Optimizer, grads ...*tensor.Dense) {
	t.Helper()
	if err := o.Step(grads, 0.1); err != nil {
		t.Fatal(err)
	}
}

// orthogonalised applies Muon's polynomial to the singular values themselves.
func orthogonalised(u *mat.Dense) *mat.Dense {
	var svd mat.SVD
	var left, right mat.Dense
	svd.Factorize(u, mat.SVDThin)
	svd.UTo(&left)
	svd.VTo(&right)
	values := svd.Values(nil)
	for i, s := range values {
		s /= mat.Norm(u, 2)
		for range 5 {
			s = 3.4445*s - 4.775*s*s*s + 2.0315*math.Pow(s, 5)
		}
		values[i] = s
	}
	return linalg.Mul(linalg.ScaleColumns(&left, values), right.T())
}

func TestMuonStepsByTheOrthogonalisedMomentum(t *testing.T) {
	for dtype, tolerance := range map[tensor.Dtype]float64{tensor.Float32: 1e-5, tensor.Float64: 1e-13} {
		for _, shape := range [][]int{{3, 7}, {70, 30}, {5, 5}, {4, 2, 3, 3}} {
			x, rng := dense.New(dtype, shape...), seeded()
			o := newOptimizer(t, riemann.DefaultMuon(), riemann.Variable{Value: x})
			step(t, o, dense.Like(x)) // a gradient of zeros moves nothing
			want, velocity := dense.Mat(x), dense.Mat(x)
			for range 3 {
				grad := dense.Generate(dtype, rng.NormFloat64, shape...)
				step(t, o, grad)
				velocity = linalg.Mix(0.95, velocity, 1, dense.Mat(grad))
				u := orthogonalised(linalg.Mix(0.95, velocity, 1, dense.Mat(grad)))
				want = linalg.Mix(1, want, -0.1*0.2*math.Sqrt(float64(max(dense.Rows(x), dense.Width(x)))), u)
			}
			if !floats.EqualApprox(dense.Float64s(x), want.RawMatrix().Data, tolerance) {
				t.Errorf("%v %v: off by %g", dtype, shape, floats.Distance(dense.Float64s(x), want.RawMatrix().Data, math.Inf(1)))
			}
		}
	}
}

func TestMuonLeavesTheRestToAdam(t *testing.T) {
	for name, c := range map[string]instance{
		"bias": {riemann.Euclidean{}, []int{4}}, "row": {riemann.Euclidean{}, []int{1, 4}}, "scalar": {riemann.Euclidean{}, nil},
		"words.table": {riemann.Euclidean{}, []int{3, 4}}, "basis": {riemann.Stiefel{}, []int{4, 2}}, "directions": {riemann.Sphere{}, []int{3, 4}},
	} {
		var results [][]float64
		for _, rule := range []riemann.Rule{riemann.DefaultMuon(), riemann.DefaultAdam()} {
			rng := seeded()
			x := c.point(t, tensor.Float64, rng)
			o := newOptimizer(t, rule, riemann.Variable{Name: name, Value: x, Manifold: c.Manifold})
			for range 3 {
				step(t, o, c.tangent(x, rng))
			}
			results = append(results, dense.Float64s(x))
		}
		if !slices.Equal(results[0], results[1]) {
			t.Errorf("%s: Muon gives %v, and Adam %v", name, results[0], results[1])
		}
	}
}

func TestWarmStepsOfMuonAllocateNothing(t *testing.T) {
	var variables []riemann.Variable
	var grads []*tensor.Dense
	for name, c := range map[string]instance{
		"wide": {riemann.Euclidean{}, []int{128, 300}}, "tall": {riemann.Euclidean{}, []int{9, 4}}, "bias": {riemann.Euclidean{}, []int{9}},
		"words.table": {riemann.Euclidean{}, []int{3, 4}}, "subspace": {riemann.Grassmann{}, []int{6, 2}},
	} {
		x := c.point(t, tensor.Float32, seeded())
		variables, grads = append(variables, riemann.Variable{Name: name, Value: x, Manifold: c.Manifold}), append(grads, dense.Clone(x))
	}
	o := newOptimizer(t, riemann.DefaultMuon(), variables...)
	allocations := alloctest.Warm(func() { step(t, o, grads...) })
	if allocations > 0 {
		t.Errorf("%d allocations", allocations)
	}
}
