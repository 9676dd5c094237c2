package selection_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/selection"
	"github.com/reef/reef/selection/kernel"
	"github.com/reef/reef/selection/selectiontest"
)

var unit = kernel.Gaussian.With(1)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(7, 8)) }

func line(items ...float64) *tensor.Dense { return dense.Wrap(items, len(items), 1) }

func newMMD(t *testing.T, x, y *tensor.Dense, size int) *selection.MMD {
	t.Helper()
	f, err := selection.NewMMD(unit, x, y, size)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func maximize(t *testing.T, m selection.Maximizer, f selection.Function, picks []int, rng *rand.Rand) []int {
	t.Helper()
	if err := m.Maximize(f, picks, rng); err != nil {
		t.Fatal(err)
	}
	return picks
}

func TestReferenceValues(t *testing.T) {
	f := newMMD(t, line(0, 1, 2, 4), line(0.5, 3), 2)
	for want, set := range map[float64][]int{
		0.196803: {0}, 0.258916: {1}, 0.215592: {2}, 0.054359: {3}, 0.307721: {1, 3}, 0.344727: {0, 2},
	} {
		if got := selection.Score(f, set); math.Abs(got-want) > 5e-7 {
			t.Errorf("G(%v) = %.6f, want %.6f", set, got, want)
		}
	}
	if got := maximize(t, new(selection.Greedy), f, make([]int, 2), nil); !slices.Equal(got, []int{1, 3}) {
		t.Errorf("greedy picks %v, want [1 3]", got)
	}
	if g := must(selection.Diagnose(f)); math.Abs(g.Curvature-2.364) > 5e-4 || g.Share != 0 {
		t.Errorf("got %+v, want the curvature 2.364 and no guarantee", g)
	}
	rng := seeded()
	for range 20 {
		if got := maximize(t, &selection.SemiGradient{Warm: true}, f, []int{2, 0}, rng); !slices.Equal(got, []int{0, 2}) {
			t.Fatalf("semi-gradient leaves the optimum for %v", got)
		}
	}
}

func TestCorollaryHoldsOnlyBelowItsBandwidth(t *testing.T) {
	x := line(0, 1, 2, 4)
	c := must(selection.CheckCorollary(unit, x))
	if c.Holds() || c.Limit != 1.0/85 || math.Abs(c.Largest-math.Exp(-0.5)) > 1e-12 {
		t.Errorf("got %+v", c)
	}
	for factor, want := range map[float64]bool{0.99: true, 1.01: false} {
		if got := must(selection.CheckCorollary(kernel.Gaussian.With(factor*c.Bandwidth), x)); got.Holds() != want {
			t.Errorf("at %v of the bandwidth: %+v", factor, got)
		}
	}
}

func TestHerdingPicksByTheRunningMean(t *testing.T) {
	rng := seeded()
	x, y := dense.Generate(tensor.Float64, rng.NormFloat64, 40, 1), dense.Generate(tensor.Float64, rng.NormFloat64, 30, 1)
	f := newMMD(t, x, y, 8)
	f.Herding = true
	picks := maximize(t, new(selection.Greedy), f, make([]int, 8), nil)
	for size := range picks { // each pick brings the set so far nearest to the target
		distance := func(j int) float64 { return must(unit.MMD2(dense.Take(x, append(picks[:size:size], j)), y)) }
		for j := range 40 {
			if !slices.Contains(picks[:size], j) && distance(j) < distance(picks[size])-1e-12 {
				t.Fatalf("after %v, %d is better than %d", picks[:size], j, picks[size])
			}
		}
	}
}

func TestIdenticalPointsArePickedOnceEach(t *testing.T) {
	f := newMMD(t, line(1, 1, 1, 1, 1), line(1), 4)
	for _, name := range []string{"greedy", "lazy"} {
		if got := maximize(t, maximizers[name](), f, make([]int, 4), nil); !slices.Equal(got, []int{0, 1, 2, 3}) {
			t.Errorf("%s picks %v", name, got)
		}
	}
	if err := selectiontest.CheckSubmodular(f, seeded()); err != nil {
		t.Error(err)
	}
}

func TestMMDIsSubmodularAndMeasuresTheDiscrepancy(t *testing.T) {
	rng := seeded()
	x, y := dense.Generate(tensor.Float64, rng.NormFloat64, 230, 2), dense.Generate(tensor.Float64, rng.Float64, 9, 2)
	f := newMMD(t, x, y, 5)
	if err := selectiontest.CheckSubmodular(f, rng); err != nil {
		t.Error(err)
	}
	var totals []float64 // G(A) + MMD²(A, y) is the same for every A
	for range 5 {
		set := rng.Perm(230)[:5]
		v, err := unit.MMD2(dense.Take(x, set), y)
		if err != nil {
			t.Fatal(err)
		}
		totals = append(totals, selection.Score(f, set)+v)
	}
	if slices.Max(totals)-slices.Min(totals) > 1e-12 {
		t.Errorf("G + MMD² varies: %v", totals)
	}
}

// growing has gain·(1 + size of the set) for every item.
type growing struct{ gain, size float64 }

func (*growing) Len() int           { return 3 }
func (g *growing) Reset()           { g.size = 0 }
func (g *growing) Gain(int) float64 { return g.gain * (1 + g.size) }
func (g *growing) Add(int)          { g.size++ }

func TestBadProblemsAreRefused(t *testing.T) {
	for _, build := range maximizers {
		m := build()
		for count, gain := range map[int]float64{0: 1, 4: 1, 2: math.NaN()} {
			if m.Maximize(&growing{gain: gain}, make([]int, count), seeded()) == nil {
				t.Errorf("%T picks %d of 3 items of gain %v", m, count, gain)
			}
		}
	}
	if _, err := selection.NewMMD(unit, line(0, math.NaN()), line(1), 1); err == nil || !strings.Contains(err.Error(), "row 1") {
		t.Errorf("a NaN feature gives %v", err)
	}
	if err := new(selection.Lazy).Maximize(&growing{gain: 1}, make([]int, 2), nil); err == nil || !strings.Contains(err.Error(), "not submodular") {
		t.Errorf("lazy on a supermodular function gives %v", err)
	}
	for _, f := range []selection.Function{selection.NewFacilityLocation(nil), selection.NewGraphCut(nil, 2), selection.NewLogDet(nil, 1)} {
		if err := new(selection.Lazy).Maximize(f, make([]int, 1), nil); err == nil || !strings.Contains(err.Error(), "its similarity") {
			t.Errorf("a nil similarity gives %v", err)
		}
	}
	if _, err := selection.NewFeatureBased(line(1, -2), nil); err == nil || !strings.Contains(err.Error(), "row 1, column 0") {
		t.Errorf("a negative feature gives %v", err)
	}
	if _, err := selection.NewSum(selection.Term{Weight: 1, Function: &growing{}}, selection.Term{Weight: 1, Function: newMMD(t, line(0), line(0), 1)}); err == nil {
		t.Error("functions of different items add up")
	}
	if selectiontest.CheckSubmodular(&growing{gain: 1}, seeded()) == nil {
		t.Error("a supermodular function passes the check")
	}
}
