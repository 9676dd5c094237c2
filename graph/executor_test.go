package graph_test

import (
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

func TestLargeReductionsMatchPlainLoops(t *testing.T) {
	const outer, n, inner = 3, 300, 530 // several bands, and halved rows
	x := dense.Generate(tensor.Float64, seeded().NormFloat64, outer, n, inner)
	sums, peaks := make([]float64, outer*inner), slices.Repeat([]float64{-inf}, outer*inner)
	for at, v := range x.Float64s() {
		to := at/(n*inner)*inner + at%inner
		sums[to], peaks[to] = sums[to]+v, max(peaks[to], v)
	}
	if got, err := evaluate(graph.Native, func(x node) node { return graph.Sum(x, 1) }, x); err != nil || !alike(got, sums, 1e-12) {
		t.Errorf("Sum differs (%v)", err)
	}
	if got, err := evaluate(graph.Native, func(x node) node { return graph.Max(x, 1) }, x); err != nil || !slices.Equal(got, peaks) {
		t.Errorf("Max differs (%v)", err)
	}
}
