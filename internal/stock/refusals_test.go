package stock_test

import (
	"strings"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/stock"
)

// firstRefusal checks n and all that it depends on.
func firstRefusal(n node, training bool) error {
	for _, each := range op.Order(n) {
		if err := stock.Check(each, training); err != nil {
			return err
		}
	}
	return nil
}

func TestCheckNamesWhatToUseInstead(t *testing.T) {
	x, image := input(4), input(1, 1, 2, 2)
	for want, n := range map[string]node{
		"graph's comparisons": must(gorgonia.Gt(x, x, false)),
		"graph.Param":         gorgonia.NewVector(x.Graph(), tensor.Float64, gorgonia.WithShape(3)),
		"graph.Normal":        gorgonia.GaussianRandomNode(x.Graph(), tensor.Float64, 0, 1, 4),
		"graph.Dropout":       must(gorgonia.Dropout(x, 0.2)),
		"graph.MeanPool2D":    must(gorgonia.AveragePool2D(image, tensor.Shape{2, 2}, []int{0, 0}, []int{2, 2})),
		"graph.LogSumExp":     must(gorgonia.LogSumExp(x, 0)),
	} {
		if err := firstRefusal(n, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := firstRefusal(must(gorgonia.Log(must(gorgonia.Mean(x)))), false); err != nil {
		t.Errorf("a sound formula is refused: %v", err)
	}
}

func TestBatchNormOnlyTrains(t *testing.T) {
	n, _, _, _, err := gorgonia.BatchNorm(input(5, 2), nil, nil, 0.9, 1e-5)
	if err != nil {
		t.Fatal(err)
	}
	if err := firstRefusal(n, true); err != nil {
		t.Errorf("in training: %v", err)
	}
	if err := firstRefusal(n, false); err == nil || !strings.Contains(err.Error(), "layers.BatchNorm") {
		t.Errorf("in evaluation: got %v", err)
	}
}

func TestCheckSizeCountsItems(t *testing.T) {
	n := must(gorgonia.Neg(input(3)))
	if err := stock.CheckSize(n, tensor.Shape{3, 1}); err != nil {
		t.Errorf("a column of the same items is refused: %v", err)
	}
	if err := stock.CheckSize(n, tensor.Shape{4}); err == nil || !strings.Contains(err.Error(), "the shape (3), but the right one is (4)") {
		t.Errorf("got %v", err)
	}
}

func TestConstantRefusesOnesThatMayMerge(t *testing.T) {
	value, err := stock.Constant(gorgonia.NewConstant(dense.New(tensor.Float64, 10)))
	if err != nil || dense.Size(value.Shape()) != 10 {
		t.Errorf("10 items: got %v, %v", value, err)
	}
	if _, err := stock.Constant(gorgonia.NewConstant(dense.New(tensor.Float64, 11))); err == nil || !strings.Contains(err.Error(), "graph.Constant") {
		t.Errorf("11 items: got %v", err)
	}
}
