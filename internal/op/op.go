// Package op holds reef's primitive operations, each with its shape rule, its
// kernel and its derivative, and turns them into gorgonia nodes.
//
// Building a node never fails. A mistake gives a failed node instead, which
// passes through later operations and is reported when the graph is compiled.
package op

import (
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
)

// Node is a gorgonia node.
type Node = gorgonia.Node

// A Primitive is an operation on float tensors of one type. Two primitives that
// print alike with %#v compute the same, so the executor may share their results.
type Primitive interface {
	fmt.Stringer

	// Shape returns the shape of the result, or says why the operands do not fit.
	Shape(in []tensor.Shape) (tensor.Shape, error)

	// Bind returns the kernel that computes out from in. The tensors keep their
	// addresses, and out overlaps no operand. The kernel does not allocate.
	Bind(out *tensor.Dense, in []*tensor.Dense) Kernel

	// Derivative returns the rule for operand i, or nil if no gradient flows to it.
	Derivative(i int) Rule
}

// A Kernel runs one bound operation.
type Kernel func() error

// A Rule builds the gradient of an operand from grad, the gradient of the result out.
type Rule func(in []*Node, out, grad *Node) *Node

// Apply returns the node p(operands…).
func Apply(p Primitive, operands ...*Node) *Node {
	if failed := FirstFailed(operands...); failed != nil {
		return failed
	}
	first := operands[0]
	shapes := make([]tensor.Shape, len(operands))
	for i, n := range operands {
		switch shapes[i] = n.Shape(); {
		case n.Graph() != first.Graph():
			return Fail(first, fmt.Errorf("%v: the operands belong to different graphs; a node cannot outlive its trace", p))
		case n.Dtype() != first.Dtype():
			return Fail(first, fmt.Errorf("%v: the operands are %v and %v; give data and parameters one type", p, first.Dtype(), n.Dtype()))
		}
	}
	return build(first.Graph(), first.Dtype(), p, operands, shapes)
}

// Source returns the node of a primitive without operands.
func Source(g *gorgonia.ExprGraph, dtype tensor.Dtype, p Primitive) *Node {
	return build(g, dtype, p, nil, nil)
}

func build(g *gorgonia.ExprGraph, dtype tensor.Dtype, p Primitive, operands []*Node, shapes []tensor.Shape) *Node {
	if !dense.IsFloat(dtype) {
		return FailIn(g, fmt.Errorf("%v: the type is %v; want float32 or float64", p, dtype))
	}
	shape, err := p.Shape(shapes)
	if err != nil {
		return FailIn(g, fmt.Errorf("%v: %w", p, err))
	}
	return insert(g, p, dtype, shape, operands)
}

// Of returns the primitive of n, or nil for an input or a stock gorgonia operation.
func Of(n *Node) Primitive {
	if a, ok := n.Op().(*adapter); ok {
		return a.Primitive
	}
	return nil
}

// ShapeOf is n.Shape that forgives nil, so that Apply can report it.
func ShapeOf(n *Node) tensor.Shape {
	if n == nil {
		return nil
	}
	return n.Shape()
}

// bindAs calls the instance of a generic binder that suits the type of out.
func bindAs[P Primitive](p P, out *tensor.Dense, in []*tensor.Dense, single, double func(P, *tensor.Dense, []*tensor.Dense) Kernel) Kernel {
	return dense.Pick(out, single, double)(p, out, in)
}

// spreading returns the kernel that runs the parts of task on the pool.
func spreading(parts int, task parallel.Task) Kernel {
	return func() error {
		parallel.For(parts, task)
		return nil
	}
}
