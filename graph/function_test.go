package graph_test

import (
	"math"
	"regexp"
	"slices"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

func TestMistakesNameTheirCauseAndLine(t *testing.T) {
	var stale node
	if _, err := evaluate(graph.Native, func(x node) node { stale = x; return x }, dense.New(tensor.Float64, 2, 3)); err != nil {
		t.Fatal(err)
	}
	single := &graph.Param{Name: "w", Value: dense.New(tensor.Float32, 2, 3)}
	for want, f := range map[string]func(x node) node{
		`graph.MatMul: .*\(2, 3\) and \(2, 3\)`:    func(x node) node { return graph.Sum(graph.Exp(graph.MatMul(x, x))) },
		`graph.Add: .*\(2, 3\) and \(6\)`:          func(x node) node { return graph.Add(x, graph.Reshape(x, 6)) },
		`graph.LogSumExp: .*no axis 2`:             func(x node) node { return graph.LogSumExp(x, 2) },
		`graph.Sum: the axes \[1 -1\]`:             func(x node) node { return graph.Sum(x, 1, -1) },
		`graph.Reshape: .*6 items.*\(4, -1\)`:      func(x node) node { return graph.Reshape(x, 4, -1) },
		`graph.Broadcast: .*\(2, 3\).*\(2, 6\)`:    func(x node) node { return graph.Broadcast(x, 2, 6) },
		`graph.LogDet: .*square`:                   func(x node) node { return graph.Neg(graph.LogDet(x)) },
		`graph.Mul: .*float64 and float32`:         func(x node) node { return graph.Mul(x, single.Node(x.Graph())) },
		`graph.Sub: .*different graphs`:            func(x node) node { return graph.Sub(x, stale) },
		`graph.Mean: a node is nil`:                func(node) node { return graph.Mean(nil) },
		`graph.Gradients: the loss has shape`:      func(x node) node { return graph.Gradients(x, x)[0] },
		`graph.Inverse: matrix 1 of 1 is singular`: func(x node) node { return graph.Inverse(graph.MatMul(x, graph.Transpose(x))) },
		`graph.Slice: 2:4 is not within`:           func(x node) node { return graph.Slice(x, 1, 2, 4) },
		`graph.Concat: .*\(2, 3\) and \(3, 2\)`:    func(x node) node { return graph.Concat(0, x, graph.Transpose(x)) },
		`graph.OneHot: index 0 is 0.5`:             func(x node) node { return graph.OneHot(graph.Shift(x, 0.5), 3) },
		`graph.Conv2D: .*want images`:              func(x node) node { return graph.Conv2D(x, x, graph.Window{}) },
		`graph.MaxPool2D: a 3×3 filter`:            func(x node) node { return graph.MaxPool2D(graph.Reshape(x, 1, 1, 2, 3), 3, 2) },
		`graph.Cholesky: .*not positive definite`:  func(x node) node { return graph.Cholesky(graph.Slice(x, 1, 0, 2)) },
		`graph.Pad: .*over 2⁴⁰ items`:              func(x node) node { return graph.Pad(x, 0, math.MaxInt, 1) },
		`graph.Split: .*equal parts`:               func(x node) node { return graph.Split(x, 0, 1<<33)[1] },
		`graph.Dropout: the probability is 1`:      func(x node) node { return graph.Dropout(x, 1) },
		`graph.Assign: the parameter is float32`:   func(x node) node { graph.Assign(single, x); return x },
		`panic: .*index out of range`:              func(x node) node { return graph.Sum(x, x.Shape()[5]) },
		`graph.Transpose: .*\(6\).*want a matri`:   func(x node) node { return graph.Sum(x, graph.Transpose(graph.Reshape(x, 6)).Shape()[1]) },
	} {
		for _, engine := range engines {
			_, err := evaluate(engine, f, dense.New(tensor.Float64, 2, 3))
			if err == nil || !regexp.MustCompile(`function_test\.go:\d+: `+want).MatchString(err.Error()) {
				t.Errorf("%s: got %v; want %s", engine, err, want)
			}
		}
	}
}

func TestBadInputsAreRefused(t *testing.T) {
	for name, x := range map[string]*tensor.Dense{"nil": nil, "text": tensor.New(tensor.WithBacking([]string{"1"})), "a huge integer": tensor.New(tensor.WithBacking([]int64{1<<53 + 1}))} {
		if _, err := evaluate(graph.Native, graph.Exp, x); err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
	if _, err := evaluate("gpu", graph.Exp, dense.New(tensor.Float64, 2)); err == nil {
		t.Error("an unknown engine is accepted")
	}
}

func TestStridedViewsAreReadRight(t *testing.T) {
	whole := func() *tensor.Dense { return dense.Wrap([]float64{0, 1, 2, 3, 4, 5, 6, 7}, 2, 4) }
	columns, _ := whole().Slice(nil, gorgonia.S(0, 2))
	column, _ := whole().Slice(nil, gorgonia.S(1))
	transposed := whole()
	if err := transposed.T(); err != nil {
		t.Fatal(err)
	}
	for view, want := range map[tensor.Tensor][]float64{columns: {0, 1, 4, 5}, column: {1, 5}, transposed: {0, 4, 1, 5, 2, 6, 3, 7}} {
		if got, err := evaluate(graph.Native, graph.ReLU, view.(*tensor.Dense)); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestFunctionTracesOncePerShapeAndSeesParameters(t *testing.T) {
	for _, engine := range engines {
		w, traces := &graph.Param{Name: "w", Value: dense.Wrap([]float64{0})}, 0
		f := graph.NewFunction(graph.Options{Engine: engine}, func(g *graph.Graph, in []node) []node {
			traces++
			return []node{graph.Sum(graph.Mul(in[0], w.Node(g)))}
		})
		for i, n := range []int{3, 2, 3, 2} {
			w.Value.Float64s()[0] = float64(i)
			out, err := f.Run(dense.Wrap(slices.Repeat([]float64{1}, n), n))
			if err != nil || dense.At(out[0], 0) != float64(i*n) {
				t.Fatalf("%s, run %d: got %v, %v; want %d", engine, i, out, err, i*n)
			}
		}
		if traces != 2 {
			t.Errorf("%s: %d traces for two shapes", engine, traces)
		}
	}
}

// gorgonia merges inputs of one name, and those whose 32-bit hashes collide, as the second pair's do.
func TestParametersNeverMerge(t *testing.T) {
	for _, names := range [][2]string{{"w", "w"}, {"layer148991.w", "layer1711330.w"}} {
		a := &graph.Param{Name: names[0], Value: dense.Wrap([]float64{5, 7}, 2)}
		b := &graph.Param{Name: names[1], Value: dense.Wrap([]float64{1, 2}, 2)}
		for _, engine := range engines {
			got, err := evaluate(engine, func(x node) node { return graph.Sub(a.Node(x.Graph()), b.Node(x.Graph())) }, a.Value)
			if err != nil || !slices.Equal(got, []float64{4, 5}) {
				t.Errorf("%s, %v: got %v, %v", engine, names, got, err)
			}
		}
	}
}
