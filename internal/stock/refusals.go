package stock

import (
	"errors"
	"fmt"
	"strings"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
)

// Check refuses a node that cannot give the right value or gradient, and names what to use in its place.
// training says whether the graph trains or evaluates.
func Check(n *op.Node, training bool) error {
	name := Of(n).Name
	switch {
	case !dense.IsFloat(n.Dtype()):
		return fmt.Errorf("the node %s holds %v; reef computes in floats, so use graph's comparisons and graph.Gather", n.Name(), n.Dtype())
	case n.Op() == nil && strings.HasPrefix(n.Name(), "%!"):
		return errors.New("an input has no name, and gorgonia merges such inputs; use a graph.Param or graph.Constant")
	case name == "randomOp":
		return errors.New("gorgonia's random nodes cannot be seeded, and equal ones merge; use graph.Normal or graph.Uniform")
	case name == "dropoutOp":
		return errors.New("gorgonia's Dropout cannot be seeded and has a wrong gradient; use graph.Dropout")
	case name == "avgPoolOp":
		return errors.New("gorgonia's AveragePool2D has a wrong gradient; use graph.MeanPool2D")
	case name == "BatchNormOp" && !training:
		return errors.New("gorgonia's BatchNorm keeps its running statistics in one trace, so it cannot evaluate; use layers.BatchNorm")
	case name == "ln" && isLogSumExp(n):
		return errors.New("gorgonia's LogSumExp gives a wrong value; use graph.LogSumExp")
	}
	return nil
}

// CheckSize refuses a node whose shape has a different number of items than the correct shape, right.
func CheckSize(n *op.Node, right tensor.Shape) error {
	if dense.Size(right) != dense.Size(n.Shape()) {
		return fmt.Errorf("gorgonia gives its %v the shape %v, but the right one is %v; use graph's operation, such as graph.Slice and graph.Every", n.Op(), n.Shape(), right)
	}
	return nil
}

// maxConstant is the size up to which gorgonia prints all of a constant. It merges those that print alike.
const maxConstant = 10

// Constant returns the value of a stock constant, and refuses one that may have merged with another.
func Constant(n *op.Node) (*tensor.Dense, error) {
	t, err := op.Tensor(n.Value())
	if err == nil && dense.Size(t.Shape()) > maxConstant {
		return nil, fmt.Errorf("gorgonia merges constants of over %d items that begin and end alike; use graph.Constant", maxConstant)
	}
	return t, err
}
