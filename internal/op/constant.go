package op

import (
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// Constant is a fixed tensor, which it keeps.
func Constant(g *gorgonia.ExprGraph, t *tensor.Dense) *Node { return Source(g, t.Dtype(), constant{t}) }

// Filled is a constant of the given shape, in the graph and type of like, with every item v.
func Filled(like *Node, v float64, shape tensor.Shape) *Node {
	if failed := FirstFailed(like); failed != nil {
		return failed
	}
	dtype := like.Dtype()
	if !dense.IsFloat(dtype) {
		return Source(like.Graph(), dtype, constant{}) // reports the type
	}
	return Broadcast(Constant(like.Graph(), dense.From(dtype, []float64{v})), shape)
}

// ValueOf returns the tensor of a Constant, and nil for any other primitive.
func ValueOf(p Primitive) *tensor.Dense {
	c, _ := p.(constant)
	return c.value
}

type constant struct{ value *tensor.Dense }

func (constant) String() string                               { return "Constant" }
func (p constant) Shape([]tensor.Shape) (tensor.Shape, error) { return p.value.Shape().Clone(), nil }
func (constant) Derivative(int) Rule                          { return nil }

func (p constant) Bind(out *tensor.Dense, _ []*tensor.Dense) Kernel { return Copying(out, p.value) }
