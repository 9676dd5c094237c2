package stock_test

import (
	"slices"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/stock"
)

func TestRecognizeFindsFormulas(t *testing.T) {
	x := input(2, 3, 4)
	for _, c := range []struct {
		n        node
		function stock.Function
		axes     []int
	}{
		{must(gorgonia.Log(must(gorgonia.Sigmoid(x)))), stock.LogSigmoid, nil},
		{must(gorgonia.Log(must(gorgonia.Softplus(x)))), stock.LogSoftplus, nil},
		{must(gorgonia.Log(must(gorgonia.SoftMax(x, 1)))), stock.LogSoftmax, []int{1}},
		{must(gorgonia.Log1p(must(gorgonia.Exp(x)))), stock.Softplus, nil},
		{must(gorgonia.Norm(x, 2, 2)), stock.Norm, []int{2}},
		{must(gorgonia.Mean(x, 1, 2)), stock.Mean, []int{1, 2}},
		{must(gorgonia.Rectify(x)), stock.ReLU, nil},
	} {
		f, ok := stock.Recognize(c.n)
		if !ok || f.Function != c.function || f.X != x || !slices.Equal(f.Axes, c.axes) {
			t.Errorf("%s: got %+v, want function %d of x along %v", c.n.Name(), f, c.function, c.axes)
		}
		if c.function != stock.ReLU && f.Inner != op.Operands(c.n)[0] {
			t.Errorf("%s: the inner node is %v", c.n.Name(), f.Inner)
		}
	}
}

func TestRecognizePassesOverNearMisses(t *testing.T) {
	x := input(2, 3)
	masked := func(compared node, bound float64) node {
		return must(gorgonia.HadamardProd(x, must(gorgonia.Gte(compared, gorgonia.NewConstant(bound), true))))
	}
	for name, n := range map[string]node{
		"an input":                  x,
		"a plain logarithm":         must(gorgonia.Log(x)),
		"the root of a plain sum":   must(gorgonia.Sqrt(must(gorgonia.Sum(x)))),
		"a sum over a constant":     must(gorgonia.HadamardDiv(must(gorgonia.Sum(x)), gorgonia.NewConstant(6.))),
		"a sum over another length": must(gorgonia.HadamardDiv(must(gorgonia.Sum(x, 1)), must(gorgonia.SizeOf(0, x)))),
		"a mask from 1":             masked(x, 1),
		"a mask of another node":    masked(must(gorgonia.Neg(x)), 0),
	} {
		if f, ok := stock.Recognize(n); ok {
			t.Errorf("%s is taken for function %d", name, f.Function)
		}
	}
}

func TestProductOfLengths(t *testing.T) {
	x := input(2, 3)
	rows, columns := must(gorgonia.SizeOf(0, x)), must(gorgonia.SizeOf(1, x))
	for n, want := range map[node]int{columns: 3, must(gorgonia.HadamardProd(rows, columns)): 6, must(gorgonia.Add(rows, columns)): 0, x: 0} {
		if stock.ProductOfLengths(n) != want {
			t.Errorf("%s gives %d, want %d", n.Name(), stock.ProductOfLengths(n), want)
		}
	}
}
