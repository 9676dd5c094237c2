package graph_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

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
	"Scale":      func(x node) node { return graph.Scale(x, -2.5) },
	"Shift":      func(x node) node { return graph.Shift(x, 2) },
	"Neg":        graph.Neg,
	"Square":     graph.Square,
	"Sqrt":       func(x node) node { return graph.Sqrt(positive(x)) },
	"Exp":        graph.Exp,
	"Log":        func(x node) node { return graph.Log(positive(x)) },
	"ReLU":       graph.ReLU,
	"Sigmoid":    graph.Sigmoid,
	"Softplus":   graph.Softplus,
	"Tanh":       graph.Tanh,
	"Log1p":      func(x node) node { return graph.Log1p(positive(x)) },
	"Expm1":      graph.Expm1,
	"Reciprocal": func(x node) node { return graph.Reciprocal(positive(x)) },
	"Abs":        graph.Abs,
	"Sin":        graph.Sin,
	"Cos":        graph.Cos,
	"Erf":        graph.Erf,
	"steps": func(x node) node {
		return graph.Mul(x, graph.Add(graph.Add(graph.Floor(x), graph.Ceil(x)), graph.Sign(x)))
	},
	"LeakyReLU":    func(x node) node { return graph.LeakyReLU(x, 0.2) },
	"ELU":          graph.ELU,
	"SiLU":         graph.SiLU,
	"GELU":         graph.GELU,
	"LogSigmoid":   graph.LogSigmoid,
	"LogSoftplus":  graph.LogSoftplus,
	"Clamp":        func(x node) node { return graph.Clamp(x, -0.5, 0.7) },
	"Dropout":      func(x node) node { return graph.Dropout(x, 0.4) },
	"noise":        func(x node) node { return graph.Mul(x, graph.Add(graph.Normal(x), graph.Uniform(x))) },
	"Reshape":      func(x node) node { return graph.Reshape(x, 1, -1) },
	"Sum of all":   func(x node) node { return graph.Sum(x) },
	"Max of all":   func(x node) node { return graph.Max(x) },
	"Mean of all":  func(x node) node { return graph.Mean(x) },
	"LogSumExp":    func(x node) node { return graph.LogSumExp(x) },
	"shared value": func(x node) node { h := graph.Tanh(x); return graph.Mul(graph.Exp(h), graph.Add(h, x)) },
}

var binary = map[string]func(a, b node) node{
	"Add": graph.Add, "Sub": graph.Sub, "Mul": graph.Mul, "Maximum": graph.Maximum, "Minimum": graph.Minimum,
	"Div":   func(a, b node) node { return graph.Div(a, positive(b)) },
	"Pow":   func(a, b node) node { return graph.Pow(positive(a), b) },
	"Where": func(a, b node) node { return graph.Where(graph.LessEqual(a, b), graph.Sin(a), b) },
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
		"Min": graph.Min, "Variance": graph.Variance, "Norm": graph.Norm,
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

func TestBatchedMatrixGradients(t *testing.T) {
	product := func(in []node) node { return graph.MatMul(in[0], in[1]) }
	checkTwice(t, "batches", product, []int{2, 2, 1, 3}, []int{2, 2, 3, 2})
	checkTwice(t, "batch by matrix", product, []int{2, 4, 3}, []int{3, 2})
	checkTwice(t, "matrix by batch", product, []int{4, 3}, []int{2, 3, 2})
	heavy := func(a node) node { return graph.Add(a, graph.Scale(graph.Identity(a), 5)) } // well conditioned, and positive definite
	for _, batch := range [][]int{{}, {2}} {
		square, sides := slices.Concat(batch, []int{3, 3}), slices.Concat(batch, []int{3, 2})
		for name, f := range map[string]func(a, b node) node{"Solve": graph.Solve, "SolveLower": graph.SolveLower, "SolveUpper": graph.SolveUpper} {
			checkTwice(t, name, func(in []node) node { return f(heavy(in[0]), in[1]) }, square, sides)
		}
		for name, f := range map[string]func(node) node{
			"LogDet": graph.LogDet, "Inverse": graph.Inverse, "Cholesky": graph.Cholesky, "Diagonal": graph.Diagonal, "Lower": graph.Lower, "Upper": graph.Upper,
		} {
			checkTwice(t, name, func(in []node) node { return f(heavy(in[0])) }, square)
		}
	}
}

func constant(like node, shape []int, items ...float64) node {
	return graph.Constant(like.Graph(), dense.From(like.Dtype(), items, shape...))
}

func TestShapeGradients(t *testing.T) {
	for name, f := range map[string]func(x node) node{
		"Transpose": func(x node) node { return graph.Transpose(x, 2, 0, 1) },
		"Slice":     func(x node) node { return graph.Slice(graph.Slice(x, 1, 1, 2), -1, 1, 4) },
		"Every":     func(x node) node { return graph.Every(x, 2, 3) },
		"Pad":       func(x node) node { return graph.Pad(x, 1, 2, 1) },
		"Concat":    func(x node) node { return graph.Concat(1, x, graph.Exp(graph.Slice(x, 1, 0, 1)), x) },
		"Gather":    func(x node) node { return graph.Gather(x, constant(x, []int{2, 2}, 2, 0, 2, 2), 1) },
	} {
		checkTwice(t, name, func(in []node) node { return f(in[0]) }, []int{2, 3, 4})
	}
}

func TestCheckGradientsCatchesAWrongOne(t *testing.T) {
	p := graphtest.Normal("x", seeded(), 3)
	if graphtest.CheckGradients(func(g *graph.Graph) node { return graph.Mul(p.Node(g), graph.StopGradient(p.Node(g))) }, p) == nil {
		t.Error("half of the gradient of x² passes")
	}
}
