package riemann_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/riemann"
)

func newOptimizer(t *testing.T, rule riemann.Rule, variables ...riemann.Variable) *riemann.Optimizer {
	t.Helper()
	o, err := riemann.NewOptimizer(rule, variables...)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func vector(items ...float64) *tensor.Dense { return dense.Wrap(items, len(items)) }

// roundabout is flat space that the optimiser takes for a curved manifold.
type roundabout struct{ riemann.Euclidean }

func TestRuleReferenceValues(t *testing.T) {
	plain := riemann.DefaultACClip()
	plain.Plain = true
	nearly := riemann.DefaultACClip()
	nearly.Alpha = 2 - 1e-12 // takes the other path
	heavy := plain
	heavy.Alpha = 1
	for rule, want := range map[riemann.Rule][]float64{
		riemann.DefaultAdam():      {0.9, 0.8, 0.85243666},
		riemann.DefaultACClip():    {0.89951637, 0.79902503, 0.88153306},
		nearly:                     {0.89951637, 0.79902503, 0.88153306},
		heavy:                      {0.9990001, 0.9970102, 1.00898016}, // τ is 0.01, 0.0199 and 0.119701, each below |m|
		plain:                      {0.990001, 0.97589501, 1.05879501},
		riemann.SGD{Momentum: 0.5}: {0.9, 0.75, 1.675},
	} {
		for dtype, tolerance := range map[tensor.Dtype]float64{tensor.Float32: 1e-6, tensor.Float64: 1e-8} {
			for way, m := range []riemann.Manifold{nil, roundabout{}, roundabout{}, roundabout{}, roundabout{}} {
				x := dense.From(dtype, []float64{1})
				o := newOptimizer(t, rule, riemann.Variable{Value: x, Manifold: m})
				o.Moments = []riemann.Moments{2: riemann.Ambient, riemann.Scalar, riemann.Projected}[way] // all agree on a line
				for i, g := range []float64{1, 1, -10} {
					if err := o.Step([]*tensor.Dense{dense.From(dtype, []float64{g})}, 0.1); err != nil {
						t.Fatal(err)
					}
					if got := dense.At(x, 0); math.Abs(got-want[i]) > tolerance {
						t.Errorf("%+v, %v, step %d: got %.9f, want %.9f", rule, dtype, i+1, got, want[i])
					}
				}
			}
		}
	}
}

// distanceTo is ‖x − target‖².
func distanceTo(target, x *tensor.Dense) riemann.Objective {
	return func(grads []*tensor.Dense) (float64, error) {
		dense.Scale(grads[0], x, 2)
		dense.AddScaled(grads[0], target, -2)
		return dense.SquaredNorm(grads[0]) / 4, nil
	}
}

// distanceToSpan is the squared distance of x from the subspace of target.
func distanceToSpan(target, x *tensor.Dense) riemann.Objective {
	return func(grads []*tensor.Dense) (float64, error) {
		dense.Scale(grads[0], x, 2)
		riemann.Grassmann{}.ProjectTangent(target, grads[0])
		return dense.SquaredNorm(grads[0]) / 4, nil
	}
}

// methods minimise one variable.
var methods = map[string]func(f riemann.Objective, v riemann.Variable, moments riemann.Moments) (float64, error){
	"sgd": byRule(riemann.SGD{Momentum: 0.5}, 0.05), "adam": byRule(riemann.DefaultAdam(), 0.1), "acclip": byRule(riemann.DefaultACClip(), 0.1),
	"lbfgs": func(f riemann.Objective, v riemann.Variable, _ riemann.Moments) (float64, error) {
		return riemann.DefaultLBFGS().Minimize(f, 100, v)
	},
}

func byRule(rule riemann.Rule, rate float64) func(riemann.Objective, riemann.Variable, riemann.Moments) (float64, error) {
	return func(f riemann.Objective, v riemann.Variable, moments riemann.Moments) (float64, error) {
		o, err := riemann.NewOptimizer(rule, v)
		if err != nil {
			return 0, err
		}
		o.Moments = moments
		return o.Minimize(f, 600, riemann.Cosine(rate, 600))
	}
}

func TestEveryMethodFindsARotation(t *testing.T) {
	for name, minimize := range methods {
		for _, r := range retractions {
			for _, moments := range []riemann.Moments{riemann.Tangent, riemann.Ambient, riemann.Scalar, riemann.Projected} {
				rng := seeded()
				target, q := riemann.RandomRotation(rng, tensor.Float64, 4), riemann.RandomRotation(rng, tensor.Float64, 4)
				loss, err := minimize(distanceTo(target, q), riemann.Variable{Value: q, Manifold: riemann.Rotations{Retraction: r}}, moments)
				if err != nil || loss > 1e-10 || riemann.OrthogonalityError(q) > 1e-14 {
					t.Errorf("%s, %s, %s: ‖Q − A‖² = %g, orthogonal to %g; %v", name, r, moments, loss, riemann.OrthogonalityError(q), err)
				}
			}
		}
	}
}

func TestEveryMethodRunsOnEveryManifold(t *testing.T) {
	for name, minimize := range methods {
		for _, c := range instances() {
			if dense.Size(c.shape) > 50 {
				continue
			}
			rng := seeded()
			x := c.point(t, tensor.Float64, rng)
			v := c.tangent(x, rng)
			if _, ok := c.Manifold.(riemann.Poincare); ok { // a vector is at least twice as long there
				dense.Scale(v, v, 0.5)
			}
			target := c.along(t, x, v, 0.3)
			f := distanceTo(target, x)
			if _, ok := c.Manifold.(riemann.Grassmann); ok {
				f = distanceToSpan(target, x)
			}
			if loss, err := minimize(f, riemann.Variable{Value: x, Manifold: c.Manifold}, ""); err != nil || loss > 1e-7 || c.Check(x) != nil {
				t.Errorf("%s on %s %v ends at %g: %v, %v", name, c.Name(), c, loss, err, c.Check(x))
			}
		}
	}
}

func TestWeightDecayIsApartFromTheRule(t *testing.T) {
	x := vector(2)
	if err := newOptimizer(t, riemann.DefaultAdam(), riemann.Variable{Value: x, WeightDecay: 0.5}).Step([]*tensor.Dense{vector(30)}, 0.1); err != nil || math.Abs(dense.At(x, 0)-1.8) > 1e-9 {
		t.Errorf("got %v, %v; want 2·0.95 − 0.1", dense.At(x, 0), err)
	}
}

func TestClipRateScaleAndBound(t *testing.T) {
	a, b, c := vector(0), vector(0), vector(0)
	o := newOptimizer(t, riemann.SGD{},
		riemann.Variable{Name: "a", Value: a},
		riemann.Variable{Name: "b", Value: b, RateScale: 0.5},
		riemann.Variable{Name: "c", Value: c, Manifold: riemann.Euclidean{Bound: 0.25}},
		riemann.Variable{Name: "frozen", Value: a, Frozen: true})
	o.Clip = 7
	grads := []*tensor.Dense{vector(4), vector(6), vector(-12), vector(99)} // the norm is 14
	if err := o.Step(grads, 1); err != nil {
		t.Fatal(err)
	}
	got := []float64{dense.At(a, 0), dense.At(b, 0), dense.At(c, 0), dense.At(grads[0], 0)}
	if want := []float64{-2, -1.5, 0.25, 4}; !floats.Equal(got, want) {
		t.Errorf("a, b, c and a's gradient are %v, want %v", got, want)
	}
}

func TestNonFiniteGradientChangesNothing(t *testing.T) {
	a := vector(1)
	o := newOptimizer(t, riemann.DefaultAdam(), riemann.Variable{Name: "a", Value: a}, riemann.Variable{Name: "b", Value: vector(1)})
	err := o.Step([]*tensor.Dense{vector(1), vector(math.Inf(1))}, 0.1)
	if !errors.Is(err, riemann.ErrNonFinite) || !strings.Contains(err.Error(), "gradient of b") || dense.At(a, 0) != 1 {
		t.Errorf("error %v, a = %v", err, a)
	}
	for name, state := range o.State() {
		if dense.SquaredNorm(state) != 0 {
			t.Errorf("%s changed", name)
		}
	}
}

func TestBadVariablesAreRefused(t *testing.T) {
	for want, variables := range map[string][]riemann.Variable{
		"nil":         {{}},
		"this name":   {{Name: "w", Value: vector(1)}, {Name: "w", Value: vector(1)}},
		"square":      {{Value: vector(1, 0), Manifold: riemann.Rotations{}}},
		"away from I": {{Value: dense.Wrap([]float64{1, 1, 0, 1}, 2, 2), Manifold: riemann.Rotations{}}},
		"determinant": {{Value: dense.Wrap([]float64{0, 1, 1, 0}, 2, 2), Manifold: riemann.Rotations{}}},
	} {
		if _, err := riemann.NewOptimizer(riemann.SGD{}, variables...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSchedules(t *testing.T) {
	cosine, linear := riemann.WarmUp(10, riemann.Cosine(2, 90)), riemann.Linear(2, 100)
	got := []float64{cosine(0), cosine(5), cosine(10), cosine(55), cosine(100), linear(0), linear(75), riemann.Constant(2)(9), riemann.Geometric(2, 10)(5)}
	if want := []float64{0.2, 1.1, 2, 1 + 5e-8, 1e-7, 2, 0.5, 2, 0.2}; !floats.EqualApprox(got, want, 1e-14) {
		t.Errorf("got %v, want %v", got, want)
	}
}
