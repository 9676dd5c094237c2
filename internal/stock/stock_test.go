package stock_test

import (
	"slices"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/stock"
)

type node = *gorgonia.Node

var must = gorgonia.Must

// input is a named input of a new graph.
func input(shape ...int) node {
	return gorgonia.NewTensor(gorgonia.NewGraph(), tensor.Float64, len(shape), gorgonia.WithShape(shape...), gorgonia.WithName("x"))
}

func TestOfNamesOperations(t *testing.T) {
	x := input(2, 3)
	for n, want := range map[node]string{
		x:                        "",
		op.Affine(x, 2, 1):       "",
		gorgonia.NewConstant(1.): "constant",
		must(gorgonia.Log(x)):    "ln",
		must(gorgonia.Add(x, x)): "+",
		must(gorgonia.Sum(x)):    "sumOp",
	} {
		got := stock.Of(n).Name
		if got != want {
			t.Errorf("%v is named %q, want %q", n.Op(), got, want)
		}
	}
}

func TestOfReadsPrivateFields(t *testing.T) {
	x := input(2, 3, 4)
	axes := stock.Of(must(gorgonia.Sum(x, 0, 2))).Ints("along")
	if !slices.Equal(axes, []int{0, 2}) {
		t.Errorf("the sum is along %v", axes)
	}
	softmax := stock.Of(must(gorgonia.SoftMax(x, 1)))
	if softmax.Int("axis") != 1 || softmax.Bool("isLog") {
		t.Errorf("the softmax has the axis %d and isLog %v", softmax.Int("axis"), softmax.Bool("isLog"))
	}
	bounds := stock.Of(must(gorgonia.Slice(input(5), gorgonia.S(1, 3)))).Slice()
	if bounds.Start() != 1 || bounds.End() != 3 {
		t.Errorf("the slice is %v", bounds)
	}
	v := input(3)
	outer := must(gorgonia.OuterProd(v, v))
	for n, want := range map[node]int{must(gorgonia.Mul(outer, v)): stock.MatrixVector, must(gorgonia.Mul(v, v)): stock.Inner, outer: stock.Outer} {
		if stock.Of(n).Product() != want {
			t.Errorf("%v is product %d, want %d", n.Op(), stock.Of(n).Product(), want)
		}
	}
}
