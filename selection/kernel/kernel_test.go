package kernel_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/selection/kernel"
)

var unit = kernel.Gaussian{Bandwidths: []float64{1}}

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
	rng, k := rand.New(rand.NewPCG(1, 1)), kernel.Gaussian{Bandwidths: []float64{0.5, 3}}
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

func TestLadder(t *testing.T) {
	k, err := kernel.Ladder(line(0, 1, 10)) // squared distances 1, 81, 100
	if want := []float64{1.62, 4.05, 8.1, 16.2, 32.4, 64.8}; err != nil || !floats.EqualApprox(k.Bandwidths, want, 1e-12) {
		t.Errorf("got %v, %v; want %v", k, err, want)
	}
	for _, x := range []*tensor.Dense{line(3), line(3, 3, 3)} {
		if _, err := kernel.Ladder(x); err == nil {
			t.Errorf("%v gives a ladder", x.Float64s())
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for want, c := range map[string]struct {
		k    kernel.Gaussian
		x, y *tensor.Dense
	}{
		"2 rows or more":  {unit, line(0), line(1)},
		"row 1, column 0": {unit, line(0, math.NaN()), line(1, 2)},
		"1 and 2 columns": {unit, line(0, 1), dense.New(tensor.Float64, 2, 2)},
		"positive":        {kernel.Gaussian{Bandwidths: []float64{0}}, line(0, 1), line(1, 2)},
		"nil":             {unit, line(0, 1), nil},
	} {
		if _, err := c.k.UnbiasedMMD2(c.x, c.y); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
