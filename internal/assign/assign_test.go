package assign

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/combin"
)

func TestCheapestMatchesBruteForce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		n := 1 + rng.IntN(6)
		costs := make([]float64, n*n)
		for i := range costs {
			costs[i] = float64(rng.IntN(9) - 2)
		}
		total := func(columns []int) (sum float64) {
			for row, column := range columns {
				sum += costs[row*n+column]
			}
			return sum
		}
		least := math.Inf(1)
		for _, columns := range combin.Permutations(n, n) {
			least = min(least, total(columns))
		}
		got := Cheapest(n, func(row, column int) float64 { return costs[row*n+column] })
		if total(got) != least || len(slices.Compact(slices.Sorted(slices.Values(got)))) != n {
			t.Fatalf("costs %v: %v totals %v, want %v", costs, got, total(got), least)
		}
	}
}
