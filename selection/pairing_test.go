package selection_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/alloctest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/selection"
)

// On a line, the optimal pairs are those of sorting.
func TestOptimalTransportSortsWithinEachClass(t *testing.T) {
	const n = 60
	rng, pairing := rand.New(rand.NewPCG(1, 2)), new(selection.OptimalTransport)
	for _, count := range []int{1, 3, n} {
		rows, noise := dense.Generate(tensor.Float32, rng.NormFloat64, n, 1), dense.Generate(tensor.Float32, rng.NormFloat64, n, 1)
		classes, drawn := dense.Generate(tensor.Float32, func() float64 { return float64(rng.IntN(count)) }, n), dense.Float64s(noise)
		if allocations := alloctest.Warm(func() {
			if err := pairing.Pair(noise, rows, classes); err != nil {
				t.Fatal(err)
			}
		}); allocations > 0 {
			t.Errorf("%v allocations", allocations)
		}
		for i := range n {
			from := slices.Index(drawn, dense.At(noise, i))
			if from < 0 || dense.At(classes, from) != dense.At(classes, i) {
				t.Fatalf("%d classes: row %d has noise of another class", count, i)
			}
			for j := range i {
				if dense.At(classes, i) == dense.At(classes, j) && (dense.At(rows, i)-dense.At(rows, j))*(dense.At(noise, i)-dense.At(noise, j)) <= 0 {
					t.Fatalf("%d classes: the paths of rows %d and %d cross", count, i, j)
				}
			}
		}
	}
}
