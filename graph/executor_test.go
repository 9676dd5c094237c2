package graph_test

import (
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

func TestPassesKeepExactZerosAndTheRange(t *testing.T) {
	half := func(x node) node { return graph.Sum(graph.Slice(x, 0, 0, 1)) }
	checkValues(t, []valueCase{
		{"equal products cancel", func(x node) node {
			return graph.Sqrt(graph.Add(graph.Neg(graph.Square(graph.Slice(x, 0, 0, 2))), graph.Square(graph.Slice(x, 0, 2, 4))))
		}, []int{4}, []float64{0.1, 0.3, 0.1, 0.3}, []float64{0, 0}},
		{"halves of huge numbers add up", func(x node) node {
			return graph.Add(graph.Mul(half(x), graph.Slice(x, 0, 1, 3)), graph.Mul(half(x), graph.Slice(x, 0, 2, 4)))
		}, []int{4}, []float64{0.5, 3e38, 3e38, 3e38}, []float64{3e38, 3e38}},
		{"a zero keeps its sign", func(x node) node { return graph.Reciprocal(graph.Mul(x, graph.Scalar(x, -2))) }, []int{1}, []float64{0}, []float64{-inf}},
		{"a table is looked up twice", func(x node) node {
			first, second := graph.Gather(x, constant(x, []int{2}, 2, 0), 0), graph.Gather(x, constant(x, []int{1, 1}, 2), 0)
			return gradientOf(graph.Add(graph.Sum(graph.Square(first)), graph.Sum(second)), x)
		}, []int{3, 2}, []float64{1, 2, 3, 4, 5, 6}, []float64{2, 4, 0, 0, 11, 13}},
	})
}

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
