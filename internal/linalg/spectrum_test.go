package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const n, k = 90, 20 // the size of a matrix, and the vectors wanted

// withValues returns a symmetric matrix with the given eigenvalues, and random eigenvectors.
func withValues(value func(i float64) float64) *mat.SymDense {
	rng, values := rand.New(rand.NewPCG(1, 2)), make([]float64, n)
	random := mat.NewDense(n, n, nil)
	random.Apply(func(int, int, float64) float64 { return rng.NormFloat64() }, random)
	var qr mat.QR
	qr.Factorize(random)
	qr.QTo(random)
	for i := range values {
		values[i] = value(float64(i))
	}
	return mat.NewSymDense(n, Sym(Mul(ScaleColumns(random, values), random.T())).RawMatrix().Data)
}

func TestSpectrumMatchesTheFullDecomposition(t *testing.T) {
	for name, a := range map[string]*mat.SymDense{
		"falling":     withValues(func(i float64) float64 { return 1 / (1 + i) }),
		"steep":       withValues(func(i float64) float64 { return math.Exp(-i) }),
		"nearly flat": withValues(func(i float64) float64 { return 1 + 1e-9*i }),
		"flat":        withValues(func(float64) float64 { return 3 }),
		"repeated":    withValues(func(i float64) float64 { return math.Floor(i / 10) }),
		"low rank":    withValues(func(i float64) float64 { return max(0, 5-i) }),
		"indefinite":  withValues(func(i float64) float64 { return i - 44.5 }),
		"huge":        withValues(func(i float64) float64 { return 1e200 * i }),
		"tiny":        withValues(func(i float64) float64 { return 1e-200 * i }),
		"ones":        mat.NewSymDense(n, slices.Repeat([]float64{1}, n*n)),
		"identity":    mat.NewSymDense(n, Identity(n).RawMatrix().Data),
		"zero":        mat.NewSymDense(n, nil),
	} {
		var full mat.EigenSym
		s, ok := NewSpectrum(a)
		if !ok || !full.Factorize(a, true) {
			t.Fatalf("%s: no decomposition", name)
		}
		values, got, want := full.Values(nil), s.Vectors(k), mat.DenseCopyOf(full.RawQ())
		slices.Reverse(values)
		rounding := 1e-13 * values[0]
		if off := floats.Distance(s.Values, values, math.Inf(1)); !(off <= rounding) {
			t.Errorf("%s: the values are off by %g", name, off)
		}
		if off := mat.Norm(Mix(1, Mul(a, got), -1, ScaleColumns(got, values[:k])), math.Inf(1)); !(off <= rounding) {
			t.Errorf("%s: A·V − V·Λ has the size %g", name, off)
		}
		if !mat.EqualApprox(Mul(got.T(), got), Identity(k), 1e-13) || !mat.Equal(got, s.Vectors(n).Slice(0, n, 0, k)) {
			t.Errorf("%s: the vectors are not orthonormal, or depend on their number", name)
		}
		// Rounding moves a vector by about its own size over the gap to the next value.
		for j := range k {
			gap := values[j] - values[j+1]
			if j > 0 {
				gap = min(gap, values[j-1]-values[j])
			}
			column := mat.Col(nil, n-1-j, want)
			if slices.Max(column) < -slices.Min(column) {
				floats.Scale(-1, column)
			}
			if off := floats.Distance(mat.Col(nil, j, got), column, 2); off*gap > rounding {
				t.Errorf("%s: vector %d is off by %g", name, j, off)
			}
		}
	}
}

func TestSpectrumOfOneItemAndOfNaN(t *testing.T) {
	if s, ok := NewSpectrum(mat.NewSymDense(1, []float64{4})); !ok || s.Values[0] != 4 || s.Vectors(1).At(0, 0) != 1 {
		t.Errorf("got %v", s)
	}
	if _, ok := NewSpectrum(mat.NewSymDense(2, []float64{1, math.NaN(), math.NaN(), 1})); ok {
		t.Error("NaN passes")
	}
}
