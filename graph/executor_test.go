package graph_test

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/alloctest"
	"github.com/reef/reef/internal/dense"
)

// randomFormula grows a graph of matrices in which every axis is n or 1, with
// shared and repeated nodes, and returns some of them and the gradients of their sum.
func randomFormula(seed uint64, n int) graph.Formula {
	return func(_ *graph.Graph, in []node) []node {
		rng := rand.New(rand.NewPCG(seed, 0))
		nodes := slices.Clone(in)
		pick := func() node { return nodes[len(nodes)-1-rng.IntN(min(len(nodes), 6))] }
		pairs := slices.Sorted(maps.Keys(binary))
		grow := []func(x node) node{
			graph.Sigmoid, graph.Softplus, graph.Neg, graph.Square, graph.StopGradient,
			func(x node) node { return graph.Transpose(x) },
			func(x node) node { return graph.Reshape(x, x.Shape()[1], x.Shape()[0]) },
			func(x node) node { return graph.Broadcast(x, n, n) },
			func(x node) node { return graph.Mean(x, rng.IntN(2)) },
			func(x node) node { return graph.LogSoftmax(x, rng.IntN(2)) },
			func(x node) node {
				return graph.Scale(graph.MatMul(graph.Broadcast(x, n, n), graph.Broadcast(pick(), n, n)), 1/float64(n))
			},
		}
		for range 25 {
			if rng.IntN(2) == 0 {
				nodes = append(nodes, grow[rng.IntN(len(grow))](pick()))
			} else {
				nodes = append(nodes, graph.Tanh(binary[pairs[rng.IntN(len(pairs))]](pick(), pick())))
			}
		}
		out := []node{pick(), pick(), nodes[rng.IntN(len(nodes))]}
		return append(out, graph.Gradients(graph.Add(graph.Sum(out[0]), graph.Sum(out[1])), in...)...)
	}
}

func randomInputs(dtype tensor.Dtype, n int) []*tensor.Dense {
	next := seeded().NormFloat64
	return []*tensor.Dense{dense.Generate(dtype, next, n, n), dense.Generate(dtype, next, 1, n), dense.Generate(dtype, next, n, 1)}
}

func sameOutputs(a, b []*tensor.Dense) bool {
	return slices.EqualFunc(a, b, func(x, y *tensor.Dense) bool { return slices.Equal(dense.Float64s(x), dense.Float64s(y)) })
}

func nearOutputs(a, b []*tensor.Dense) bool {
	return slices.EqualFunc(a, b, func(x, y *tensor.Dense) bool {
		return alike(dense.Float64s(x), dense.Float64s(y), dense.Pick(x, 1e-4, 1e-12))
	})
}

// The passes reorder sums and fuse products into them, so the engines agree to rounding.
func TestExecutorMatchesTheTapeMachine(t *testing.T) {
	for seed := range uint64(80) {
		n := []int{1, 3, 37, 5}[seed%4] // 37² spans several tiles, and splits rows between them
		inputs := randomInputs(dtypes[seed/4%2], n)
		want, err := graph.NewFunction(graph.Options{Engine: graph.Tape}, randomFormula(seed, n)).Run(inputs...)
		if err != nil {
			t.Fatal(err)
		}
		f := graph.NewFunction(graph.Options{}, randomFormula(seed, n))
		for run := range 2 {
			if got, err := f.Run(inputs...); err != nil || !nearOutputs(got, want) {
				t.Fatalf("graph %d, run %d: the engines differ (%v)", seed, run, err)
			}
		}
	}
}

func TestBitsIgnoreThreadsAndWarmRunsAllocateNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	const n = 270 // enough to be cut between threads
	inputs := randomInputs(tensor.Float32, n)
	for seed := range uint64(3) {
		var results [][]*tensor.Dense
		for _, threads := range []int{4, 1} {
			runtime.GOMAXPROCS(threads)
			f := graph.NewFunction(graph.Options{}, randomFormula(seed, n))
			out, err := f.Run(inputs...)
			if err != nil {
				t.Fatal(err)
			}
			if results = append(results, out); !sameOutputs(out, results[0]) {
				t.Errorf("graph %d: %d threads change the result", seed, runtime.GOMAXPROCS(0))
			}
			if len(results) == 2 {
				if allocations := alloctest.Warm(func() { _, _ = f.Run(inputs...) }); allocations > 0 {
					t.Errorf("graph %d: a warm run allocates %v times", seed, allocations)
				}
			}
		}
	}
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
