package riemann_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/functions"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/riemann"
)

func rosenbrock(x *tensor.Dense, calls *int) riemann.Objective {
	return func(grads []*tensor.Dense) (float64, error) {
		*calls++
		functions.ExtendedRosenbrock{}.Grad(grads[0].Float64s(), x.Float64s())
		return functions.ExtendedRosenbrock{}.Func(x.Float64s()), nil
	}
}

// Steepest descent needs thousands of steps in this valley.
func TestLBFGSCrossesRosenbrocksValley(t *testing.T) {
	for bound, want := range map[float64][]float64{0: {1, 1}, 0.5: {0.5, 0.25}} {
		x, calls := vector(-0.5, 0.5), 0
		_, err := riemann.DefaultLBFGS().Minimize(rosenbrock(x, &calls), 1000, riemann.Variable{Value: x, Manifold: riemann.Product{{Manifold: riemann.Euclidean{Bound: bound}, Shape: []int{2}}}})
		if err != nil || !floats.EqualApprox(x.Float64s(), want, 1e-6) || calls > 100 {
			t.Errorf("bound %v: %d calls end at %v: %v", bound, calls, x.Float64s(), err)
		}
	}
}

// The least of log det S + tr(S⁻¹A) is at A, however badly that is scaled.
func TestLBFGSFindsACovariance(t *testing.T) {
	a, s := mat.NewDense(2, 2, []float64{1e4, 0.9, 0.9, 1e-4}), dense.Wrap([]float64{1, 0, 0, 1}, 2, 2)
	_, err := riemann.DefaultLBFGS().Minimize(func(grads []*tensor.Dense) (float64, error) {
		var inverse, product mat.Dense
		if inverse.Inverse(dense.Mat(s)) != nil {
			return 0, riemann.ErrNonFinite
		}
		product.Mul(&inverse, a)
		grad := mat.NewDense(2, 2, grads[0].Float64s())
		grad.Mul(&product, &inverse)
		grad.Sub(&inverse, grad)
		return math.Log(mat.Det(dense.Mat(s))) + product.Trace(), nil
	}, 60, riemann.Variable{Value: s, Manifold: riemann.SPD{}})
	if off := (riemann.SPD{}).Distance(s, dense.FromMat(a)); err != nil || !(off < 1e-5) {
		t.Errorf("%v is %g away: %v", s.Float64s(), off, err)
	}
}

func TestLBFGSBacksAwayFromNaNAndPassesOnErrors(t *testing.T) {
	x, broken := vector(0.5), errors.New("broken")
	barrier := func(grads []*tensor.Dense) (float64, error) {
		v := dense.At(x, 0)
		grads[0].Float64s()[0] = 100 - 1/v
		if v < -0.3 { // the other way to say so
			return 0, riemann.ErrNonFinite
		}
		return 100*v - math.Log(v), nil
	}
	if _, err := riemann.DefaultLBFGS().Minimize(barrier, 100, riemann.Variable{Value: x}); err != nil || math.Abs(dense.At(x, 0)-0.01) > 1e-8 {
		t.Errorf("ends at %v: %v", dense.At(x, 0), err)
	}
	x = vector(3)
	_, err := riemann.DefaultLBFGS().Minimize(func(grads []*tensor.Dense) (float64, error) {
		if dense.At(x, 0) != 3 {
			return 0, broken
		}
		return barrier(grads)
	}, 100, riemann.Variable{Value: x})
	if !errors.Is(err, broken) || dense.At(x, 0) != 3 {
		t.Errorf("ends at %v: %v", dense.At(x, 0), err)
	}
}

func TestASearchGoesOnFromItsState(t *testing.T) {
	x, y := vector(-1.2, 1, -1), vector(0, 0, 0)
	method := riemann.LBFGS{Memory: 3}
	first, _ := method.NewSearch(rosenbrock(x, new(int)), riemann.Variable{Value: x})
	for step := range 12 {
		second, _ := method.NewSearch(rosenbrock(y, new(int)), riemann.Variable{Value: y})
		dense.Copy(y, x)
		for name, state := range second.State() {
			dense.Copy(state, first.State()[name])
		}
		_, _ = first.Step()
		if _, err := second.Step(); err != nil || !slices.Equal(x.Float64s(), y.Float64s()) {
			t.Fatalf("step %d gives %v and %v: %v", step, x.Float64s(), y.Float64s(), err)
		}
	}
}

func TestMisuseIsAnError(t *testing.T) {
	objective := func(value, slope float64, x *tensor.Dense) riemann.Objective {
		return func(grads []*tensor.Dense) (float64, error) {
			grads[0].Float64s()[0] = slope
			return value * dense.At(x, 0), nil
		}
	}
	x := vector(1)
	o := newOptimizer(t, riemann.SGD{}, riemann.Variable{Value: x})
	_, uphill := riemann.DefaultLBFGS().Minimize(objective(1, -1, x), 9, riemann.Variable{Value: x})
	_, unset := riemann.NewOptimizer(riemann.Adam{}, riemann.Variable{Value: x})
	_, nan := o.Minimize(objective(math.NaN(), 1, x), 9, riemann.Constant(1))
	for want, err := range map[string]error{"sign": uphill, "epsilon": unset, "not finite": nan, "the rate": o.Step([]*tensor.Dense{vector(1)}, math.NaN())} {
		if err == nil || !strings.Contains(err.Error(), want) || dense.At(x, 0) != 1 {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
