package riemann_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/riemann"
	"github.com/reef/reef/riemann/riemanntest"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(5, 6)) }

func TestManifoldLaws(t *testing.T) {
	rng := seeded()
	for _, dtype := range []tensor.Dtype{tensor.Float32, tensor.Float64} {
		for _, n := range []int{1, 2, 7, 40} {
			for m, x := range map[riemann.Manifold]*tensor.Dense{
				riemann.Euclidean{}:         dense.Generate(dtype, rng.NormFloat64, n),
				riemann.Euclidean{Bound: 2}: dense.Generate(dtype, rng.Float64, n, 3),
				riemann.Rotations{}:         riemann.RandomRotation(rng, dtype, n),
			} {
				if err := riemanntest.CheckManifold(m, x, rng); err != nil {
					t.Errorf("%#v, %v, n=%d: %v", m, dtype, n, err)
				}
			}
		}
	}
}

func TestStiefelLaws(t *testing.T) {
	rng := seeded()
	for _, dtype := range []tensor.Dtype{tensor.Float32, tensor.Float64} {
		for _, shape := range [][]int{{5, 1}, {1, 5}, {9, 4}, {4, 9}, {6, 6}, {4, 2, 3, 3}} {
			x := dense.Generate(dtype, rng.NormFloat64, shape...)
			if err := errors.Join(riemann.Stiefel{}.Project(x), riemanntest.CheckManifold(riemann.Stiefel{}, x, rng)); err != nil {
				t.Errorf("%v %v: %v", dtype, shape, err)
			}
		}
	}
}

// Maximising tr(XᵀAX) over orthonormal columns gives the sum of the largest eigenvalues.
func TestStiefelFindsTheLeadingEigenvectors(t *testing.T) {
	x, a := dense.Generate(tensor.Float64, seeded().NormFloat64, 5, 2), mat.NewDiagDense(5, []float64{1, 4, 2, 7, 3})
	if err := (riemann.Stiefel{}).Project(x); err != nil {
		t.Fatal(err)
	}
	o, grad := newOptimizer(t, riemann.SGD{Momentum: 0.5}, riemann.Variable{Value: x, Manifold: riemann.Stiefel{}}), dense.Like(x)
	for range 300 {
		mat.NewDense(5, 2, grad.Float64s()).Mul(a, dense.Mat(x))
		if err := o.Step([]*tensor.Dense{grad}, -0.1); err != nil {
			t.Fatal(err)
		}
	}
	if got := floats.Dot(x.Float64s(), grad.Float64s()); math.Abs(got-11) > 1e-9 {
		t.Errorf("the trace is %v, want 7 + 4", got)
	}
}

// unsigned is QR without the sign fix.
type unsigned struct{ riemann.Rotations }

func (u unsigned) Retract(x, v *tensor.Dense) error {
	err := u.Rotations.Retract(x, v)
	dense.Scale(x, x, -1)
	return err
}

func TestLawsCatchAMissingSignFix(t *testing.T) {
	if riemanntest.CheckManifold(unsigned{}, riemann.RandomRotation(seeded(), tensor.Float64, 4), seeded()) == nil {
		t.Error("a retraction that flips signs passes")
	}
}

func TestQRRetractionReferenceValue(t *testing.T) {
	u, h := dense.Wrap([]float64{1, 0, 0, 1}, 2, 2), math.Sqrt(0.5)
	if err := (riemann.Rotations{}).Retract(u, dense.Wrap([]float64{0, -1, 1, 0}, 2, 2)); err != nil {
		t.Fatal(err)
	}
	if want := []float64{h, -h, h, h}; !floats.EqualApprox(u.Float64s(), want, 1e-15) {
		t.Errorf("got %v, want %v", u.Float64s(), want)
	}
}

func TestQRRetractionMatchesHouseholder(t *testing.T) {
	const n = 31 // odd, so that a long step is badly conditioned
	rng, so := seeded(), riemann.Rotations{}
	for _, length := range []float64{0.01, 1, 1e5} {
		u, v := riemann.RandomRotation(rng, tensor.Float64, n), dense.Generate(tensor.Float64, rng.NormFloat64, n, n)
		dense.Scale(v, v, length)
		so.ProjectTangent(u, v)
		var qr mat.QR
		var q, r mat.Dense
		qr.Factorize(mat.NewDense(n, n, floats.AddTo(make([]float64, n*n), u.Float64s(), v.Float64s())))
		qr.QTo(&q)
		qr.RTo(&r)
		q.Apply(func(_, j int, x float64) float64 { return x * math.Copysign(1, r.At(j, j)) }, &q)
		if err := so.Retract(u, v); err != nil {
			t.Fatal(err)
		}
		if off := riemann.OrthogonalityError(u); off > 1e-14 || !floats.EqualApprox(u.Float64s(), q.RawMatrix().Data, 1e-9) {
			t.Errorf("length %g: Q differs from gonum's, or is %g from orthogonal", length, off)
		}
	}
}

func TestFailedRetractionLeavesThePoint(t *testing.T) {
	for _, v := range [][]float64{{-1, 0, 0, 0}, {math.NaN(), 0, 0, 0}} {
		u := dense.Wrap([]float64{1, 0, 0, 1}, 2, 2)
		if err := (riemann.Rotations{}).Retract(u, dense.Wrap(v, 2, 2)); err == nil || !slices.Equal(u.Float64s(), []float64{1, 0, 0, 1}) {
			t.Errorf("step %v: error %v, point %v", v, err, u.Float64s())
		}
	}
}
