package op

import (
	"errors"
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// Constant is a fixed tensor, which it keeps. It is an input, because gorgonia.Grad
// deletes any other node that nothing reads, and then confuses the rest.
func Constant(g *gorgonia.ExprGraph, t *tensor.Dense) *Node {
	if g == nil {
		return FailIn(nil, errors.New("the graph is nil"))
	}
	return Input(g, "constant", t.Dtype(), t.Shape(), t)
}

// Filled is a constant of the given shape, in the graph and type of like, with every item v.
func Filled(like *Node, v float64, shape tensor.Shape) *Node {
	if failed := FirstFailed(like); failed != nil {
		return failed
	}
	dtype := like.Dtype()
	if !dense.IsFloat(dtype) {
		return Fail(like, fmt.Errorf("the type is %v; want float32 or float64", dtype))
	}
	return Broadcast(Constant(like.Graph(), dense.From(dtype, []float64{v})), shape)
}
