package graph_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/internal/dense"
)

type node = *graph.Node

var (
	engines = []graph.Engine{graph.Native, graph.Tape}
	dtypes  = []tensor.Dtype{tensor.Float32, tensor.Float64}
	inf     = math.Inf(1)
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(3, 4)) }

func positive(x node) node { return graph.Shift(graph.Square(x), 0.5) }

// gradientOf is the gradient of Σ y.
func gradientOf(y, x node) node { return graph.Gradients(graph.Sum(y), x)[0] }

var unary = map[string]func(x node) node{
	"Scale":        func(x node) node { return graph.Scale(x, -2.5) },
	"Shift":        func(x node) node { return graph.Shift(x, 2) },
	"Neg":          graph.Neg,
	"Square":       graph.Square,
	"Sqrt":         func(x node) node { return graph.Sqrt(positive(x)) },
	"Exp":          graph.Exp,
	"Log":          func(x node) node { return graph.Log(positive(x)) },
	"ReLU":         graph.ReLU,
	"Sigmoid":      graph.Sigmoid,
	"Softplus":     graph.Softplus,
	"Tanh":         graph.Tanh,
	"Reshape":      func(x node) node { return graph.Reshape(x, 1, -1) },
	"Sum of all":   func(x node) node { return graph.Sum(x) },
	"Max of all":   func(x node) node { return graph.Max(x) },
	"Mean of all":  func(x node) node { return graph.Mean(x) },
	"LogSumExp":    func(x node) node { return graph.LogSumExp(x) },
	"shared value": func(x node) node { h := graph.Tanh(x); return graph.Mul(graph.Exp(h), graph.Add(h, x)) },
}

var binary = map[string]func(a, b node) node{
	"Add": graph.Add, "Sub": graph.Sub, "Mul": graph.Mul, "Maximum": graph.Maximum, "Minimum": graph.Minimum,
	"Div": func(a, b node) node { return graph.Div(a, positive(b)) },
}

// checkTwice checks the gradients of f, and then those of its gradient.
func checkTwice(t *testing.T, name string, f func(in []node) node, shapes ...[]int) {
	t.Helper()
	rng := seeded()
	var params []*graph.Param
	for _, shape := range shapes {
		params = append(params, graphtest.Normal("x", rng, shape...))
	}
	first := func(g *graph.Graph) node { return f(graph.Nodes(g, params)) }
	second := func(g *graph.Graph) node { return gradientOf(graph.Tanh(first(g)), params[0].Node(g)) }
	for order, formula := range []func(*graph.Graph) node{first, second} {
		if err := graphtest.CheckGradients(formula, params...); err != nil {
			t.Errorf("%s on %v, derivative %d: %v", name, shapes, order+1, err)
		}
	}
}

func TestElementwiseGradients(t *testing.T) {
	for name, f := range unary {
		for _, shape := range [][]int{{}, {1}, {5}, {3, 1}, {2, 1, 3, 2}} {
			checkTwice(t, name, func(in []node) node { return f(in[0]) }, shape)
		}
	}
	for name, f := range binary {
		for _, pair := range [][2][]int{
			{{}, {}}, {{4}, {4}}, {{}, {2, 3}}, {{2, 3}, {}}, {{1, 1}, {}},
			{{3, 1}, {1, 4}}, {{2, 3, 4, 2}, {2, 3, 1, 2}}, {{1, 3, 1, 2}, {2, 1, 2, 2}},
		} {
			checkTwice(t, name, func(in []node) node { return f(in[0], in[1]) }, pair[0], pair[1])
		}
	}
}

func TestReductionGradients(t *testing.T) {
	for name, f := range map[string]func(node, ...int) node{
		"Sum": graph.Sum, "Mean": graph.Mean, "Max": graph.Max, "LogSumExp": graph.LogSumExp,
		"Softmax":    func(x node, axes ...int) node { return graph.Softmax(x, axes[0]) },
		"LogSoftmax": func(x node, axes ...int) node { return graph.LogSoftmax(x, axes[0]) },
	} {
		for _, axes := range [][]int{{0}, {1}, {2}, {-1}, {2, 3}, {0, 2}, {3, 1, 0}} {
			checkTwice(t, name, func(in []node) node { return f(in[0], axes...) }, []int{2, 1, 3, 2})
		}
	}
}

func TestMatrixGradients(t *testing.T) {
	tr := graph.Transpose
	checkTwice(t, "a·b", func(in []node) node { return graph.MatMul(in[0], in[1]) }, []int{2, 3}, []int{3, 4})
	checkTwice(t, "aᵀ·b", func(in []node) node { return graph.MatMul(tr(in[0]), in[1]) }, []int{3, 2}, []int{3, 1})
	checkTwice(t, "a·bᵀ", func(in []node) node { return graph.MatMul(in[0], tr(in[1])) }, []int{1, 3}, []int{4, 3})
	checkTwice(t, "aᵀ·bᵀ", func(in []node) node { return graph.MatMul(tr(in[0]), tr(in[1])) }, []int{3, 2}, []int{4, 3})
	checkTwice(t, "a·a", func(in []node) node { return graph.MatMul(in[0], in[0]) }, []int{3, 3})
	checkTwice(t, "Transpose", func(in []node) node { return tr(in[0]) }, []int{2, 3})
	checkTwice(t, "Broadcast", func(in []node) node { return graph.Broadcast(in[0], 2, 3, 2) }, []int{1, 3, 1})
	checkTwice(t, "LogDet", func(in []node) node { return graph.LogDet(in[0]) }, []int{3, 3})
	checkTwice(t, "Inverse", func(in []node) node { return graph.Inverse(in[0]) }, []int{3, 3})
}

func TestCheckGradientsCatchesAWrongOne(t *testing.T) {
	p := graphtest.Normal("x", seeded(), 3)
	if graphtest.CheckGradients(func(g *graph.Graph) node { return graph.Mul(p.Node(g), graph.StopGradient(p.Node(g))) }, p) == nil {
		t.Error("half of the gradient of x² passes")
	}
}

func evaluate(engine graph.Engine, f func(x node) node, x *tensor.Dense) ([]float64, error) {
	out, err := graph.NewFunction(engine, func(_ *graph.Graph, in []node) []node { return []node{f(in[0])} }).Run(x)
	if err != nil {
		return nil, err
	}
	return dense.Float64s(out[0]), nil
}

func alike(got, want []float64, tolerance float64) bool {
	return slices.EqualFunc(got, want, func(a, b float64) bool {
		return a == b || math.IsNaN(a) && math.IsNaN(b) || !math.IsInf(b, 0) && math.Abs(a-b) <= tolerance*max(1, math.Abs(b))
	})
}

// Many of these are inputs on which the stock operation of the same name is wrong.
func TestValues(t *testing.T) {
	count := []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}
	for _, c := range []struct {
		name    string
		f       func(x node) node
		shape   []int
		x, want []float64
	}{
		{"Sum of an inner axis", func(x node) node { return graph.Sum(x, 2) }, []int{1, 2, 3, 2}, count, []float64{6, 9, 24, 27}},
		{"Sum of the last two axes", func(x node) node { return graph.Sum(x, 2, 3) }, []int{1, 2, 3, 2}, count, []float64{15, 51}},
		{"Sum of an axis of length 1", func(x node) node { return graph.Sum(x, 2) }, []int{2, 3, 1, 2}, count, count},
		{"Mean", func(x node) node { return graph.Mean(x, 0) }, []int{6, 2}, count, []float64{5, 6}},
		{"Max", func(x node) node { return graph.Max(x, 0, 2) }, []int{2, 3, 2}, count, []float64{7, 9, 11}},
		{"LogSumExp", func(x node) node { return graph.LogSumExp(x) }, []int{3}, []float64{1, 2, 3}, []float64{3.4076059644}},
		{"LogSumExp far out", func(x node) node { return graph.LogSumExp(x, 1) }, []int{3, 2}, []float64{1000, 1000, -inf, -inf, inf, 0}, []float64{1000 + math.Ln2, -inf, inf}},
		{"Softmax", func(x node) node { return graph.Softmax(x, 1) }, []int{2, 2}, []float64{0, 0, -110, -110}, []float64{0.5, 0.5, 0.5, 0.5}},
		{"LogSoftmax", func(x node) node { return graph.LogSoftmax(x, 1) }, []int{2, 2}, []float64{0, 0, -110, -110}, slices.Repeat([]float64{-math.Ln2}, 4)},
		{"Div by zero", func(x node) node { return graph.Div(x, graph.Scalar(x, 0)) }, []int{3}, []float64{-1, 0, 1}, []float64{-inf, math.NaN(), inf}},
		{"ReLU", graph.ReLU, []int{3}, []float64{-inf, 2, math.NaN()}, []float64{0, 2, math.NaN()}},
		{"Exp", graph.Exp, []int{2}, []float64{1e10, -1e10}, []float64{inf, 0}},
		{"Transpose", graph.Transpose, []int{2, 3}, count[:6], []float64{0, 3, 1, 4, 2, 5}},
		{"MatMul", func(x node) node { return graph.MatMul(x, graph.Transpose(x)) }, []int{2, 3}, count[:6], []float64{5, 14, 14, 50}},
		{"LogDet", graph.LogDet, []int{2, 2}, []float64{0, 2, 3, 1}, []float64{math.Log(6)}},
		{"LogDet, singular", graph.LogDet, []int{2, 2}, []float64{1, 2, 2, 4}, []float64{-inf}},
		{"Inverse", graph.Inverse, []int{2, 2}, []float64{1, 2, 3, 4}, []float64{-2, 1, 1.5, -0.5}},
		{"gradient of Max with ties", func(x node) node { return gradientOf(graph.Max(x), x) }, []int{3}, []float64{1, 0, 1}, []float64{0.5, 0, 0.5}},
		{"gradient of Maximum with a tie", func(x node) node { return gradientOf(graph.Maximum(x, graph.Scalar(x, 1)), x) }, []int{3}, count[:3], []float64{0, 0.5, 1}},
		{"gradient of what the loss ignores", func(x node) node { return gradientOf(graph.StopGradient(x), x) }, []int{2}, count[:2], []float64{0, 0}},
		{"gradient through a reshape that is used again", func(x node) node {
			h := graph.Tanh(x)
			return gradientOf(graph.Add(graph.Reshape(graph.Exp(graph.Reshape(h, 1, 2)), 2), h), x)
		}, []int{2}, count[:2], []float64{2, 1.3194285397}},
		{"gradient of a second loss", func(x node) node {
			h := graph.Square(x)
			gradientOf(h, x)
			return gradientOf(graph.Square(h), x)
		}, []int{2}, count[1:3], []float64{4, 32}},
		{"second derivative", func(x node) node { return gradientOf(gradientOf(graph.Mul(x, graph.Square(x)), x), x) }, []int{2}, count[1:3], []float64{6, 12}},
		{"stock operation after a reshape", func(x node) node {
			return graph.Add(graph.Reshape(gorgonia.Must(gorgonia.Square(graph.Reshape(x, 1, 2))), 2), x)
		}, []int{2}, count[2:4], []float64{6, 12}},
	} {
		for _, engine := range engines {
			for _, dtype := range dtypes {
				got, err := evaluate(engine, c.f, dense.From(dtype, c.x, c.shape...))
				if err != nil || !alike(got, c.want, 1e-6) {
					t.Errorf("%s, %s, %v: got %v, %v; want %v", c.name, engine, dtype, got, err, c.want)
				}
			}
		}
	}
}
