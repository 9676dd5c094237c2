package graph_test

import (
	"math"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

func evaluate(engine graph.Engine, f func(x node) node, x *tensor.Dense) ([]float64, error) {
	out, err := graph.NewFunction(graph.Options{Engine: engine}, func(_ *graph.Graph, in []node) []node { return []node{f(in[0])} }).Run(x)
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

// A valueCase is f at x, which has the given shape.
type valueCase struct {
	name    string
	f       func(x node) node
	shape   []int
	x, want []float64
}

func checkValues(t *testing.T, cases []valueCase) {
	t.Helper()
	for _, c := range cases {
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

// Many of these are inputs on which the stock operation of the same name is wrong.
func TestValues(t *testing.T) {
	count := []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}
	checkValues(t, []valueCase{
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
		{"Transpose", func(x node) node { return graph.Transpose(x) }, []int{2, 3}, count[:6], []float64{0, 3, 1, 4, 2, 5}},
		{"MatMul", func(x node) node { return graph.MatMul(x, graph.Transpose(x)) }, []int{2, 3}, count[:6], []float64{5, 14, 14, 50}},
		{"LogDet", graph.LogDet, []int{2, 2}, []float64{0, 2, 3, 1}, []float64{math.Log(6)}},
		{"LogDet, singular", graph.LogDet, []int{2, 2}, []float64{1, 2, 2, 4}, []float64{-inf}},
		{"Inverse", graph.Inverse, []int{2, 2}, []float64{1, 2, 3, 4}, []float64{-2, 1, 1.5, -0.5}},
		{"Cholesky", graph.Cholesky, []int{2, 2}, []float64{4, 2, 2, 10}, []float64{2, 0, 1, 3}},
		{"SolveLower", func(x node) node { return graph.SolveLower(x, constant(x, []int{2, 1}, 2, 7)) }, []int{2, 2}, []float64{2, 99, 1, 3}, []float64{1, 2}},
		{"SolveUpper", func(x node) node { return graph.SolveUpper(x, constant(x, []int{2, 1}, 4, 6)) }, []int{2, 2}, []float64{2, 1, 99, 3}, []float64{1, 2}},
		{"LogDet of a batch", graph.LogDet, []int{3, 2, 2}, count, slices.Repeat([]float64{math.Ln2}, 3)},
		{"Diagonal", graph.Diagonal, []int{2, 2, 3}, count, []float64{0, 4, 6, 10}},
		{"Lower", graph.Lower, []int{2, 3}, count[1:7], []float64{1, 0, 0, 4, 5, 0}},
		{"Every", func(x node) node { return graph.Every(x, 0, 2) }, []int{5, 2}, count[:10], []float64{0, 1, 4, 5, 8, 9}},
		{"Slice to one item", func(x node) node { return graph.Slice(x, 1, 1, 2) }, []int{1, 4}, count[:4], []float64{1}},
		{"Pad", func(x node) node { return graph.Pad(x, 1, 1, 2) }, []int{2, 1}, count[1:3], []float64{0, 1, 0, 0, 0, 2, 0, 0}},
		{"Gather", func(x node) node { return graph.Gather(x, constant(x, []int{3}, 2, 0, 2), 1) }, []int{2, 3}, count[:6], []float64{2, 0, 2, 5, 3, 5}},
		{"OneHot", func(x node) node { return graph.OneHot(x, 3) }, []int{2}, []float64{2, 0}, []float64{0, 0, 1, 1, 0, 0}},
		{"ArgMax", func(x node) node { return graph.ArgMax(x, -1) }, []int{2, 3}, []float64{1, 5, 5, 7, 0, 2}, []float64{1, 0}},
		{"Variance", func(x node) node { return graph.Variance(x) }, []int{4}, count[:4], []float64{1.25}},
		{"Clamp", func(x node) node { return graph.Clamp(x, 0, 1) }, []int{4}, []float64{-inf, 0.5, 2, math.NaN()}, []float64{0, 0.5, 1, math.NaN()}},
		{"Where beside NaN", func(x node) node { return graph.Where(x, graph.Sqrt(x), x) }, []int{2}, []float64{-1, 4}, []float64{-1, 2}},
		{"comparisons", func(x node) node {
			one := graph.Scalar(x, 1)
			return graph.Concat(0, graph.Less(x, one), graph.LessEqual(x, one), graph.GreaterEqual(x, one), graph.Not(x))
		}, []int{3}, count[:3], []float64{1, 0, 0, 1, 1, 0, 0, 1, 1, 1, 0, 0}},
		{"activations", func(x node) node {
			return graph.Concat(0, graph.GELU(x), graph.SiLU(x), graph.ELU(x), graph.LeakyReLU(x, 0.1))
		}, []int{2}, []float64{-1, 200}, []float64{-0.15865525, 200, -0.26894142, 200, -0.63212056, 200, -0.1, 200}},
		{"entropy of a softmax", func(x node) node { p := graph.Softmax(x, 0); return graph.Concat(0, graph.Log(p), p) }, []int{2}, []float64{0, 0}, []float64{-math.Ln2, -math.Ln2, 0.5, 0.5}},
		{"gradient of 1/√x", func(x node) node { return gradientOf(graph.Reciprocal(graph.Sqrt(x)), x) }, []int{1}, []float64{4}, []float64{-0.0625}},
		{"gradient of LogSoftplus", func(x node) node { return gradientOf(graph.LogSoftplus(x), x) }, []int{2}, []float64{-90, -1000}, []float64{1, 1}},
		{"gradient of Norm at zero", func(x node) node { return gradientOf(graph.Norm(x), x) }, []int{2}, []float64{0, 0}, []float64{0, 0}},
		{"gradient of Pow at zero", func(x node) node { return gradientOf(graph.Pow(x, constant(x, []int{3}, 0, 1, 2)), x) }, []int{3}, []float64{0, 0, 0}, []float64{0, 1, 0}},
		{"gradient of Clamp at its ends", func(x node) node { return gradientOf(graph.Clamp(x, 1, 2), x) }, []int{4}, count[:4], []float64{0, 1, 1, 0}},
		{"gradient in a transposed operand", func(x node) node {
			xT := graph.Transpose(x)
			return gradientOf(graph.MatMul(graph.StopGradient(x), xT), xT)
		}, []int{1, 2}, count[1:3], []float64{1, 2}},
		{"ArgMax with NaN", func(x node) node { return graph.ArgMax(x, 0) }, []int{3}, []float64{1, math.NaN(), 2}, []float64{1}},
		{"gradient in a sum over one item", func(x node) node {
			h := graph.Sum(x, 1)
			return gradientOf(graph.Add(h, graph.Square(x)), h)
		}, []int{2, 1}, count[1:3], []float64{1, 1}},
		{"mixed derivative of Pow at exponent 0", func(x node) node {
			a, b := graph.Slice(x, 0, 0, 1), graph.Slice(x, 0, 1, 2)
			return gradientOf(gradientOf(graph.Pow(a, b), a), b)
		}, []int{2}, []float64{2, 0}, []float64{0.5}},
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
	})
}
