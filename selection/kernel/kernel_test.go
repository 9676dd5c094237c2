package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/selection/kernel"
)

var unit = kernel.Gaussian.With(1)

func line(items ...float64) *tensor.Dense { return dense.Wrap(items, len(items), 1) }

func TestReferenceValues(t *testing.T) {
	x, y := line(0, 1, 2, 4), line(0.5, 3)
	if got, err := unit.MMD2(x, y); err != nil || math.Abs(got-0.096031) > 5e-7 {
		t.Errorf("V = %v, %v; want 0.096031", got, err)
	}
	if got, err := unit.UnbiasedMMD2(x, y); err != nil || math.Abs(got+0.5697) > 5e-5 {
		t.Errorf("U = %v, %v; want -0.5697", got, err)
	}
	if got, err := unit.MMD2(line(0), line(1)); err != nil || math.Abs(got-0.786939) > 5e-7 {
		t.Errorf("V of single points = %v, %v; want 0.786939", got, err)
	}
}

func TestManyTilesMatchPlainLoopsFarFromTheOrigin(t *testing.T) {
	rng, k := rand.New(rand.NewPCG(1, 1)), kernel.Gaussian.With(0.5, 3)
	x := dense.Generate(tensor.Float32, func() float64 { return 1e4 + rng.NormFloat64() }, 1300, 2)
	y := dense.Generate(tensor.Float32, func() float64 { return 1e4 + 2*rng.Float64() }, 200, 2)
	mean := func(a, b []float32, skipSelf bool) (sum float64) {
		count := 0.0
		for i := 0; i < len(a); i += 2 {
			for j := 0; j < len(b); j += 2 {
				if u, v := float64(a[i]-b[j]), float64(a[i+1]-b[j+1]); !skipSelf || i != j {
					sum, count = sum+math.Exp(-(u*u+v*v))+math.Exp(-(u*u+v*v)/6), count+1
				}
			}
		}
		return sum / count
	}
	a, b := x.Float32s(), y.Float32s()
	want := mean(a, a, true) + mean(b, b, true) - 2*mean(a, b, false)
	for dtype, tolerance := range map[tensor.Dtype]float64{tensor.Float32: 1e-6, tensor.Float64: 1e-11} {
		if got, err := k.UnbiasedMMD2(dense.As(dtype, x), y); err != nil || math.Abs(got-want) > tolerance {
			t.Errorf("%v: got %v, %v; want %v", dtype, got, err, want)
		}
	}
}

func TestFamiliesMatchTheirFormulas(t *testing.T) {
	for _, c := range []struct {
		k          kernel.Kernel
		self, pair float64 // at the distances 0 and 3
	}{
		{kernel.Gaussian.With(2, 9), 2, math.Exp(-9.0/4) + math.Exp(-0.5)},
		{kernel.Laplacian.With(4, 9), 2, math.Exp(-1.5) + math.Exp(-1)},
		{kernel.InverseMultiquadric.With(3, 9), 2, 0.5 + math.Sqrt(0.5)},
		{kernel.Energy.With(), 0, -3},
	} {
		if got, err := c.k.MMD2(line(1), line(4)); err != nil || math.Abs(got-2*(c.self-c.pair)) > 1e-14 {
			t.Errorf("%v: V = %v, %v; want %v", c.k, got, err, 2*(c.self-c.pair))
		}
		if got, err := c.k.UnbiasedMMD2(line(1, 4), line(4, 1)); err != nil || math.Abs(got-(c.pair-c.self)) > 1e-14 {
			t.Errorf("%v: U = %v, %v; want %v", c.k, got, err, c.pair-c.self)
		}
	}
}

func TestPValueMatchesTheExactTest(t *testing.T) {
	pooled := line(0, 0.4, 1, 1, 2.5, 1.2, 3) // a repeated row makes ties
	for _, k := range []kernel.Kernel{unit, kernel.Energy.With()} {
		statistic := func(first []int) float64 {
			rest := slices.DeleteFunc([]int{0, 1, 2, 3, 4, 5, 6}, func(i int) bool { return slices.Contains(first, i) })
			v, _ := k.MMD2(dense.Take(pooled, first), dense.Take(pooled, rest))
			return v
		}
		exact := 0.0
		for _, first := range combin.Combinations(7, 3) {
			if statistic(first) >= statistic([]int{0, 1, 2})-1e-12 {
				exact += 1.0 / 35
			}
		}
		got, err := k.PValue(dense.Strip(pooled, 0, 3), dense.Strip(pooled, 3, 7), 40_000, rand.New(rand.NewPCG(1, 1)))
		if err != nil || math.Abs(got-exact) > 0.007 {
			t.Errorf("%v: got %v, %v; want %v", k, got, err, exact)
		}
	}
}

func TestPValuesAreUniformUnlessTheDistributionsDiffer(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	test := func(scale float64) float64 {
		x, y := dense.Generate(tensor.Float32, rng.NormFloat64, 1060, 2), dense.Generate(tensor.Float32, rng.NormFloat64, 150, 2) // over two tiles
		dense.Scale(y, y, scale)
		p, err := unit.PValue(x, y, 99, rng)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	var null []float64
	for range 600 {
		null = append(null, test(1))
	}
	slices.Sort(null)
	for i, p := range null {
		if math.Abs(p-float64(i)/600) > 0.067+0.01 { // Kolmogorov's bound at the level 0.01, and the step between p-values
			t.Fatalf("p-value %d of 600 is %v", i, p)
		}
	}
	if p := test(1.6); p != 0.01 {
		t.Errorf("a wider distribution has the p-value %v", p)
	}
}

func TestPrecomputedMustBeSymmetric(t *testing.T) {
	s, err := kernel.Precomputed(dense.Wrap([]float32{2, 1, 1, 3}, 2, 2))
	if err != nil || s.Self(1) != 3 || !slices.Equal(s.Row(0), []float64{2, 1}) {
		t.Errorf("got %v, %v", s, err)
	}
	for _, bad := range []*tensor.Dense{line(1, 2), dense.Wrap([]float32{2, 1, 0, 3}, 2, 2)} {
		if _, err := kernel.Precomputed(bad); err == nil {
			t.Errorf("%v is accepted", bad)
		}
	}
}

func TestLadder(t *testing.T) {
	k, err := kernel.Gaussian.Ladder(line(0, 1, 10)) // squared distances 1, 81, 100
	if want := []float64{1.62, 4.05, 8.1, 16.2, 32.4, 64.8}; err != nil || !floats.EqualApprox(k.Bandwidths, want, 1e-12) {
		t.Errorf("got %v, %v; want %v", k, err, want)
	}
	for _, x := range []*tensor.Dense{line(3), line(3, 3, 3)} {
		if _, err := kernel.Gaussian.Ladder(x); err == nil {
			t.Errorf("%v gives a ladder", x.Float64s())
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for want, c := range map[string]struct {
		k    kernel.Kernel
		x, y *tensor.Dense
	}{
		"2 rows or more":  {unit, line(0), line(1)},
		"row 1, column 0": {unit, line(0, math.NaN()), line(1, 2)},
		"1 and 2 columns": {unit, line(0, 1), dense.New(tensor.Float64, 2, 2)},
		"positive":        {kernel.Gaussian.With(0), line(0, 1), line(1, 2)},
		"no bandwidths":   {kernel.Energy.With(1), line(0, 1), line(1, 2)},
		"choose one of":   {kernel.Kernel{}, line(0, 1), line(1, 2)},
		"scale the data":  {unit, line(0, 1e200), line(1, 2)},
		"nil":             {unit, line(0, 1), nil},
	} {
		if _, err := c.k.UnbiasedMMD2(c.x, c.y); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
