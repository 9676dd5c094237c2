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

var unit = kernel.Gaussian{Bandwidths: []float64{1}}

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
	rng := seeded()
	for range 20 {
		if got := maximize(t, &selection.SemiGradient{Warm: true}, f, []int{2, 0}, rng); !slices.Equal(got, []int{0, 2}) {
			t.Fatalf("semi-gradient leaves the optimum for %v", got)
		}
	}
}

func TestIdenticalPointsArePickedOnceEach(t *testing.T) {
	f := newMMD(t, line(1, 1, 1, 1, 1), line(1), 4)
	if got := maximize(t, new(selection.Greedy), f, make([]int, 4), nil); !slices.Equal(got, []int{0, 1, 2, 3}) {
		t.Errorf("greedy picks %v", got)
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

func TestSemiGradientNeverLowersTheScore(t *testing.T) {
	rng, rises := seeded(), 0
	for range 40 {
		f := newMMD(t, dense.Generate(tensor.Float64, rng.NormFloat64, 30, 2), dense.Generate(tensor.Float64, rng.Float64, 9, 2), 6)
		picks := rng.Perm(30)[:6]
		before := selection.Score(f, picks)
		after := selection.Score(f, maximize(t, &selection.SemiGradient{Warm: true, Rounds: 1}, f, picks, rng))
		if after < before-1e-12 || len(slices.Compact(picks)) != 6 {
			t.Fatalf("the score goes from %g to %g with picks %v", before, after, picks)
		}
		if after > before+1e-6 {
			rises++
		}
	}
	if rises == 0 {
		t.Error("no round improved anything")
	}
}

// growing has gain·(1 + size of the set) for every item.
type growing struct{ gain, size float64 }

func (*growing) Len() int           { return 3 }
func (g *growing) Reset()           { g.size = 0 }
func (g *growing) Gain(int) float64 { return g.gain * (1 + g.size) }
func (g *growing) Add(int)          { g.size++ }

func TestBadProblemsAreRefused(t *testing.T) {
	for _, m := range []selection.Maximizer{new(selection.Greedy), new(selection.SemiGradient)} {
		for count, gain := range map[int]float64{0: 1, 4: 1, 2: math.NaN()} {
			if m.Maximize(&growing{gain: gain}, make([]int, count), seeded()) == nil {
				t.Errorf("%T picks %d of 3 items of gain %v", m, count, gain)
			}
		}
	}
	if _, err := selection.NewMMD(unit, line(0, math.NaN()), line(1), 1); err == nil || !strings.Contains(err.Error(), "row 1") {
		t.Errorf("a NaN feature gives %v", err)
	}
	if selectiontest.CheckSubmodular(&growing{gain: 1}, seeded()) == nil {
		t.Error("a supermodular function passes the check")
	}
}
