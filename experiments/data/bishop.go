package data

import (
	"math"
	"math/rand/v2"

	"github.com/reef/reef/internal/dense"
)

// bishop is the inverse problem of Bishop (1994): y is uniform on (0, 1), and x is y + 0.3·sin 2πy with
// noise uniform on ±0.1. Near x = 0.5, three values of y fit.
func bishop(n int, rng *rand.Rand) (*table, error) {
	var rows []float64
	for range n {
		y := rng.Float64()
		rows = append(rows, y+0.3*math.Sin(2*math.Pi*y)+0.2*rng.Float64()-0.1, y)
	}
	t, err := fromTensor(dense.Wrap(rows, n, 2), Config{}.features)
	if err == nil {
		t.Columns = []string{"x", "y"}
	}
	return t, err
}
