package riemann_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/alloctest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/riemann"
	"github.com/reef/reef/riemann/riemanntest"
)

// stretched is flat space in which every vector is twice as long. It makes the choices that its fields hold.
type stretched struct {
	riemann.Euclidean
	axes    int
	moments riemann.Moments
}

func (s stretched) PointAxes() int           { return s.axes }
func (s stretched) Moments() riemann.Moments { return s.moments }

func (stretched) Lower(_ *tensor.Dense, vs ...*tensor.Dense) { scaleAll(vs, 4) }
func (stretched) Raise(_ *tensor.Dense, vs ...*tensor.Dense) { scaleAll(vs, 0.25) }

func scaleAll(vs []*tensor.Dense, a float64) {
	for _, v := range vs {
		dense.Scale(v, v, a)
	}
}

// adagrad divides the gradient by the root of its summed squares. Its last two moments are unused.
type adagrad struct{}

func (adagrad) Name() string            { return "adagrad" }
func (adagrad) Stochastic() bool        { return true }
func (adagrad) Moments() []string       { return []string{"m", "sum", "third", "fourth"} }
func (adagrad) GradientWeight() float64 { return 1 }

func (adagrad) StepScale(grad, _ float64, moments []float64, _ int) float64 {
	moments[0] += grad * grad
	return 1 / math.Sqrt(moments[0])
}

func (r adagrad) Update(x, grad *tensor.Dense, moments []*tensor.Dense, t int, rate float64) {
	for i, g := range grad.Float64s() {
		x.Float64s()[i] -= rate * g * r.StepScale(g, g, moments[1].Float64s()[i:], t)
	}
}

// table has n equal rows.
func table(n int, row ...float64) *tensor.Dense {
	return dense.Wrap(slices.Repeat(row, n), n, len(row))
}

// descend takes steps on a constant gradient, and returns the items of x.
func descend(t *testing.T, rule riemann.Rule, m riemann.Manifold, x, grad *tensor.Dense, steps int) []float64 {
	t.Helper()
	o := newOptimizer(t, rule, riemann.Variable{Value: x, Manifold: m})
	for range steps {
		if err := o.Step([]*tensor.Dense{grad}, 0.1); err != nil {
			t.Fatal(err)
		}
	}
	return x.Float64s()
}

func TestEachPointOfATableMovesAsOneAloneDoes(t *testing.T) {
	const n = 10_000
	for _, m := range []riemann.Manifold{circle{}, stretched{axes: 1}, riemann.Sphere{}} {
		if err := riemanntest.CheckManifold(m, table(3, 0.6, 0.8), seeded()); err != nil {
			t.Errorf("%T: %v", m, err)
		}
		for _, rule := range []riemann.Rule{riemann.DefaultAdam(), riemann.DefaultACClip(), adagrad{}} {
			alone := descend(t, rule, m, vector(0.6, 0.8), vector(3, -1), 3)
			if floats.Distance(alone, []float64{0.6, 0.8}, 2) < 0.1 {
				t.Errorf("%s on %T: one point moves only to %v", rule.Name(), m, alone)
			}
			rows := descend(t, rule, m, table(n, 0.6, 0.8), table(n, 3, -1), 3)
			if !slices.Equal(rows, slices.Repeat(alone, n)) {
				t.Errorf("%s on %T: the first row moves to %v, and one point to %v", rule.Name(), m, rows[:2], alone)
			}
		}
	}
}

// The first step is as long as the rate, for each thing that has a second moment of its own.
func TestAManifoldChoosesItsPointsAndMoments(t *testing.T) {
	for m, want := range map[stretched][]float64{
		{axes: 1}:                           {0.03, 0.04},
		{axes: 1, moments: riemann.Scalar}:  {0.03, 0.04},
		{axes: 1, moments: riemann.Tangent}: {0.1, 0.1},
		{axes: 0}:                           {0.05, 0.05},
		{axes: 2}:                           {0.015, 0.02},
	} {
		for _, rule := range []riemann.Rule{riemann.DefaultAdam(), adagrad{}} {
			got := descend(t, rule, m, table(4, 0, 0), table(4, -3, -4), 1)
			if !floats.EqualApprox(got, slices.Repeat(want, 4), 1e-8) {
				t.Errorf("%s on %+v: got %v, want rows of %v", rule.Name(), m, got, want)
			}
		}
	}
}

func TestAnAdaptiveRuleKeepsItsMomentsForEachPoint(t *testing.T) {
	got := descend(t, adagrad{}, stretched{axes: 1}, table(2, 0, 0), dense.Wrap([]float64{-1, 0, 0, -50}, 2, 2), 2)
	moved := 0.05 * (1 + math.Sqrt(0.5))
	if !floats.EqualApprox(got, []float64{moved, 0, 0, moved}, 1e-15) {
		t.Errorf("got %v, want each row to move by %v", got, moved)
	}
}

func TestAWarmStepOnAUsersManifoldAllocatesNothing(t *testing.T) {
	heavy := riemann.DefaultACClip()
	heavy.Alpha = 1.5
	for _, m := range []riemann.Manifold{circle{}, stretched{axes: 1}, stretched{axes: 1, moments: riemann.Tangent}} {
		for _, rule := range []riemann.Rule{riemann.DefaultAdam(), heavy, adagrad{}} {
			o := newOptimizer(t, rule, riemann.Variable{Value: table(3, 0.6, 0.8), Manifold: m})
			grads := []*tensor.Dense{table(3, 3, -1)}
			var err error
			allocations := alloctest.Warm(func() { err = o.Step(grads, 0.1) })
			if allocations > 0 || err != nil {
				t.Errorf("%s on %+v: %d allocations, error %v", rule.Name(), m, allocations, err)
			}
		}
	}
}

// stuck overrides one method of a built-in manifold, and inherits the optional ones.
type stuck struct{ riemann.Sphere }

func (stuck) Retract(_, _ *tensor.Dense) error { return nil }

func TestEachPointGoesToTheTypeThatEmbedsAManifold(t *testing.T) {
	got := descend(t, riemann.DefaultAdam(), stuck{}, table(2, 1, 0), table(2, 0, 1), 1)
	if !slices.Equal(got, []float64{1, 0, 1, 0}) {
		t.Errorf("the rows move to %v, so Retract was that of Sphere", got)
	}
}

func TestWithRetraction(t *testing.T) {
	for m, want := range map[riemann.Manifold]riemann.Manifold{
		nil:                                     nil,
		riemann.Euclidean{}:                     riemann.Euclidean{},
		riemann.Sphere{}:                        riemann.Sphere{Retraction: riemann.Exp},
		riemann.SPD{}:                           riemann.SPD{Retraction: riemann.Exp},
		riemann.Stiefel{}:                       riemann.Stiefel{Retraction: riemann.Exp},
		riemann.Stiefel{Retraction: riemann.QR}: riemann.Stiefel{Retraction: riemann.QR},
		riemann.Rotations{Isometric: true}:      riemann.Rotations{Retraction: riemann.Exp, Isometric: true},
		circle{}:                                circle{riemann.Exp},
		stuck{}:                                 stuck{},
	} {
		got := riemann.WithRetraction(m, riemann.Exp)
		if got != want {
			t.Errorf("%#v becomes %#v, want %#v", m, got, want)
		}
	}
}

// counted counts its transports, by whether they are isometric.
type counted struct {
	riemann.Rotations
	transports map[bool]int
}

func (c counted) Transport(from, to *tensor.Dense, vs ...*tensor.Dense) {
	c.transports[c.Isometric]++
	c.Rotations.Transport(from, to, vs...)
}

type countedChooser struct{ counted }

func (c countedChooser) WithIsometricTransport() riemann.Manifold {
	c.Isometric = true
	return c
}

func TestLBFGSAsksForAnIsometricTransportOfTheSameType(t *testing.T) {
	c := counted{transports: map[bool]int{}}
	for isometric, m := range map[bool]riemann.Manifold{false: c, true: countedChooser{c}} {
		clear(c.transports)
		rng := seeded()
		target, x := riemann.RandomRotation(rng, tensor.Float64, 3), riemann.RandomRotation(rng, tensor.Float64, 3)
		_, err := riemann.DefaultLBFGS().Minimize(distanceTo(target, x), 5, riemann.Variable{Value: x, Manifold: m})
		if err != nil || c.transports[isometric] == 0 || c.transports[!isometric] > 0 {
			t.Errorf("%T: transports %v, error %v", m, c.transports, err)
		}
	}
}

type momentless struct{ adagrad }

func (momentless) Moments() []string { return nil }

func TestBadChoicesAreRefused(t *testing.T) {
	for _, c := range []struct {
		rule     riemann.Rule
		manifold riemann.Manifold
		want     string
	}{
		{adagrad{}, stretched{axes: -1}, `"w": PointAxes of euclidean is -1`},
		{adagrad{}, stretched{axes: 1, moments: "rows"}, `"rows"; choose tangent`},
		{momentless{}, circle{}, "must name the average gradient"},
	} {
		_, err := riemann.NewOptimizer(c.rule, riemann.Variable{Name: "w", Value: table(2, 1, 0), Manifold: c.manifold})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
