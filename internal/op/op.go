// Package op holds reef's primitive operations as gorgonia nodes, each with its shape rule and its derivative, and
// lowers graphs of them to the IR. A composite is a named function built from primitives, which are called its
// decomposition. An opaque operation has only a CPU kernel. A node's site is the line of the user's code that built it.
//
// Building a node never returns an error. A mistake gives a failed node instead, which passes through later operations
// and is reported when the graph is compiled.
package op

import (
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/cpu"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
)

// Node is a gorgonia node.
type Node = gorgonia.Node

// A Rule builds the gradient of an operand from grad, the gradient of the result out.
type Rule func(in []*Node, out, grad *Node) *Node

// A Derivative returns the rule for operand i, or nil if no gradient flows to it.
type Derivative func(i int) Rule

// First is the derivative of an operation whose gradient flows to its first operand alone.
func First(rule Rule) Derivative {
	return func(i int) Rule {
		if i > 0 {
			return nil
		}
		return rule
	}
}

// A primitive is an IR operation with its derivative and, if it has one, its own CPU kernel.
type primitive struct {
	ir.Operation
	derivative Derivative // nil if no gradient flows
	binder     cpu.Binder
}

// apply returns the node of p on operands of one type.
func apply(p primitive, shape []int, operands ...*Node) *Node {
	if failed := Mismatch(p.Label(), operands...); failed != nil {
		return failed
	}
	failed := checkSize(operands[0], shape)
	if failed != nil {
		return failed
	}
	return insert(operands[0].Graph(), p, operands[0].Dtype(), shape, operands)
}

// checkSize returns a failed node for a shape that no machine could hold. Its lengths may have overflowed.
func checkSize(beside *Node, shape []int) *Node {
	items := 1.0
	for _, n := range shape {
		items *= float64(n)
		if n < 1 || items > 1<<40 {
			return Fail(beside, fmt.Errorf("the result would be %v, which has over 2⁴⁰ items; check the lengths", tensor.Shape(shape)))
		}
	}
	return nil
}

// Mismatch returns a failed node unless the operands of an operation are floats of one type in one graph.
func Mismatch(name string, operands ...*Node) *Node {
	failed := FirstFailed(operands...)
	if failed != nil {
		return failed
	}
	first := operands[0]
	for _, n := range operands {
		switch {
		case n.Graph() != first.Graph():
			return Fail(first, fmt.Errorf("%s: the operands belong to different graphs; a node cannot outlive its trace", name))
		case n.Dtype() != first.Dtype():
			return Fail(first, fmt.Errorf("%s: the operands are %v and %v; give data and parameters one type, or convert one with Cast", name, first.Dtype(), n.Dtype()))
		}
	}
	if !dense.IsFloat(first.Dtype()) {
		return Fail(first, fmt.Errorf("%s: the type is %v; want float32 or float64", name, first.Dtype()))
	}
	return nil
}

// ShapeOf returns n.Shape(), or nil if n is nil. That lets an operation go on to report the nil node instead of
// panicking.
func ShapeOf(n *Node) tensor.Shape {
	if n == nil {
		return nil
	}
	return n.Shape()
}

// An Opaque operation is known to the compiler only by its kernel.
type Opaque struct {
	Name       string
	Kernel     cpu.Binder
	Derivative Derivative
}

func (o Opaque) primitive() primitive {
	return primitive{ir.Operation{Code: ir.Opaque, Name: o.Name}, o.Derivative, o.Kernel}
}

// Apply returns the node of the operation, which has the type of its operands.
func (o Opaque) Apply(shape []int, operands ...*Node) *Node {
	return apply(o.primitive(), shape, operands...)
}

// Source returns the node of an operation without operands, in the graph, type and shape of like.
func (o Opaque) Source(like *Node) *Node {
	return insert(like.Graph(), o.primitive(), like.Dtype(), like.Shape(), nil)
}

// A Composite is a named function that is made of primitives.
type Composite struct {
	Name string
	// Axes and Numbers are its attributes, for a back end that knows it by name.
	Axes    []int
	Numbers []float64
	// Kernel, if set, computes it on the CPU in place of the primitives.
	Kernel cpu.Binder
	// Derivative, if set, replaces the derivative of the primitives with a faster or more accurate one. Its rules get
	// the decomposition as an extra, last operand.
	Derivative Derivative
}

// Apply returns the node of the composite. decompose builds its value from the operands, and from no other node.
func (c Composite) Apply(decompose func() *Node, operands ...*Node) *Node {
	failed := Mismatch(c.Name, operands...)
	if failed != nil {
		return failed
	}
	g, count := operands[0].Graph(), len(operands)
	built := len(g.AllNodes())
	body := decompose()
	for _, n := range g.AllNodes()[built:] {
		if a, ok := n.Op().(*adapter); ok {
			a.inner = true
		}
	}
	derivative := func(i int) Rule {
		switch {
		case c.Derivative != nil && i < count:
			return c.Derivative(i)
		case c.Derivative == nil && i == count:
			return passOn
		}
		return nil
	}
	o := ir.Operation{Code: ir.Composite, Name: c.Name, Axes: c.Axes, Numbers: c.Numbers, Index: ir.NoKernel}
	return apply(primitive{o, derivative, c.Kernel}, ShapeOf(body), append(operands[:count:count], body)...)
}

func passOn(_ []*Node, _, grad *Node) *Node { return grad }
