package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

func TestUnstoredNearnessMatchesPlainLoops(t *testing.T) {
	const n, d = 2100, 5 // several blocks and strips, the last of each short
	rng := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func() float64{
		"far from 0": func() float64 { return 1e6 + rng.NormFloat64() },
		"skewed":     rng.ExpFloat64,
		"corners":    func() float64 { return float64(rng.IntN(2)) }, // no pair can be skipped
		"equal":      func() float64 { return 1 },
	} {
		x := dense.Generate(tensor.Float64, draw, n, d)
		items := x.Float64s()
		squared := func(i, j int) (sum float64) {
			for k := range d {
				sum += (items[i*d+k] - items[j*d+k]) * (items[i*d+k] - items[j*d+k])
			}
			return sum
		}
		largest := 0.0
		for i := range n {
			for j := range i {
				largest = max(largest, squared(i, j))
			}
		}
		s, some := newNearness(x), dense.Spaced(n, 100)
		sweep := func(items ...int) [][]float64 {
			rows := make([][]float64, len(items))
			s.Sweep(items, func(at, from int, piece []float64) { rows[at] = append(rows[at][:from], piece...) })
			return rows
		}
		swept := sweep(some...)
		for at, j := range some {
			row := make([]float64, n)
			for i := range row {
				row[i] = largest - squared(i, j)
			}
			if !floats.EqualApprox(s.Row(j), row, 1e-11) || !floats.EqualApprox(swept[at], row, 1e-11) || math.Abs(s.RowSum(j)-floats.Sum(row)) > 1e-7 {
				t.Fatalf("%s: row %d has the sum %v, and %v when swept; want %v", name, j, s.RowSum(j), floats.Sum(swept[at]), floats.Sum(row))
			}
			if !slices.Equal(sweep(j)[0], swept[at]) {
				t.Fatalf("%s: row %d differs when it is swept alone", name, j)
			}
		}
	}
}
