package stock_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/stock"
)

func TestForeignRunsAnOperationAndItsGradientOnOtherOperands(t *testing.T) {
	y := op.Input(gorgonia.NewGraph(), "y", tensor.Float64, tensor.Shape{2}, nil)
	n := stock.Foreign(must(gorgonia.Exp(input(2))), []node{y}, true)
	operand := dense.Wrap([]float64{0, 1}, 2)
	value, err := n.Op().Do(operand)
	if err != nil {
		t.Fatal(err)
	}
	if !floats.EqualApprox(value.Data().([]float64), []float64{1, math.E}, 1e-15) || dense.At(operand, 0) != 0 {
		t.Errorf("got %v, and the operand is %v", value, operand)
	}
	grads, err := op.SymDiff(n, y, func(node) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	if stock.Of(grads[0]).Name != "⊙" || op.Operands(grads[0])[0] != n {
		t.Errorf("the gradient is %s, want exp(y) ⊙ y", grads[0].Name())
	}
}

func TestForeignRefusesAResultOfAnotherSize(t *testing.T) {
	y := op.Input(gorgonia.NewGraph(), "y", tensor.Float64, tensor.Shape{3}, nil)
	n := stock.Foreign(must(gorgonia.Exp(input(2))), []node{y}, true)
	if _, err := n.Op().Do(dense.New(tensor.Float64, 3)); err == nil || !strings.Contains(err.Error(), "the graph promised") {
		t.Errorf("got %v", err)
	}
}
