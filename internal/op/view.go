package op

import (
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
)

// Reshape gives the items of x, in row order, another shape.
func Reshape(x *Node, shape tensor.Shape) *Node {
	from := ShapeOf(x)
	switch {
	case x != nil && dense.SameShape(from, shape):
		return x
	case dense.Size(from) != dense.Size(shape) || slices.ContainsFunc(shape, func(n int) bool { return n < 1 }):
		return Fail(x, fmt.Errorf("Reshape: %v has %d items, which do not make %v", from, dense.Size(from), shape))
	}
	return reshape(x, shape)
}

func reshape(x *Node, shape tensor.Shape) *Node {
	return unary(ir.Operation{Code: ir.Reshape}, shape, x, func(in []*Node, _, grad *Node) *Node { return Reshape(grad, in[0].Shape()) })
}

func unary(o ir.Operation, shape []int, x *Node, rule Rule) *Node {
	return apply(primitive{Operation: o, derivative: First(rule)}, shape, x)
}

// Distinct returns result, or a new view of x if result is x itself. Without a node of its own, a gradient with respect
// to the result would also include the other uses of x.
func Distinct(result, x *Node) *Node {
	if result != x {
		return result
	}
	return reshape(x, ShapeOf(x))
}

// Detach is x without a gradient.
func Detach(x *Node) *Node {
	return unary(ir.Operation{Code: ir.Reshape, Name: "StopGradient"}, ShapeOf(x), x, nil)
}

// Broadcast repeats a scalar, or the axes of x that have length 1, to fill shape.
func Broadcast(x *Node, shape tensor.Shape) *Node {
	from := ShapeOf(x)
	switch {
	case !stretches(from, shape):
		return Fail(x, fmt.Errorf("Broadcast: %v does not stretch to %v; only a scalar or an axis of length 1 does", from, shape))
	case dense.Size(from) == dense.Size(shape):
		return Reshape(x, shape)
	}
	var stretched []int
	for axis := range shape {
		if len(from) == 0 || from[axis] == 1 {
			stretched = append(stretched, axis)
		}
	}
	return unary(ir.Operation{Code: ir.Broadcast}, shape, x, func(_ []*Node, _, grad *Node) *Node { return Reshape(Sum(grad, stretched), from) })
}

func stretches(from, to tensor.Shape) bool {
	if len(from) != 0 && len(from) != len(to) {
		return false
	}
	for axis, n := range to {
		if n < 1 || len(from) > 0 && from[axis] != 1 && from[axis] != n {
			return false
		}
	}
	return true
}

// Permute reorders the axes: axis i of the result is axes[i] of x.
func Permute(x *Node, axes []int) *Node {
	inverse := make([]int, len(axes))
	for i, axis := range axes {
		inverse[axis] = i
	}
	shape := ir.Contiguous(ShapeOf(x)).Transpose(axes).Shape
	return unary(ir.Operation{Code: ir.Transpose, Axes: axes}, shape, x, func(_ []*Node, _, grad *Node) *Node { return Permute(grad, inverse) })
}

// Transpose exchanges the last two axes, which x must have.
func Transpose(x *Node) *Node {
	axes := AllAxes(x)
	slices.Reverse(axes[max(0, len(axes)-2):])
	return Permute(x, axes)
}

// AllAxes returns 0, 1, …, rank − 1 for the rank of x.
func AllAxes(x *Node) []int {
	axes := make([]int, len(ShapeOf(x)))
	for i := range axes {
		axes[i] = i
	}
	return axes
}

// Pick returns the items of x that l names. It must stay within x.
func Pick(x *Node, l ir.Layout) *Node {
	return unary(ir.Operation{Code: ir.Pick, Layouts: []ir.Layout{l}}, l.Shape, x, func(in []*Node, _, grad *Node) *Node { return Place(grad, l, in[0].Shape()) })
}

// Slice is count items of x along an axis, from the given one on, step apart.
func Slice(x *Node, axis, from, count, step int) *Node {
	failed := FirstFailed(x)
	if failed != nil {
		return failed
	}
	return Pick(x, ir.Contiguous(x.Shape()).Slice(axis, from, count, step))
}

// Place is the adjoint of Pick: zeros of the given shape, with each item of x added where l names it.
func Place(x *Node, l ir.Layout, shape tensor.Shape) *Node {
	return place(shape, []ir.Layout{l}, Reshape(x, l.Shape))
}

func place(shape []int, layouts []ir.Layout, pieces ...*Node) *Node {
	derivative := func(i int) Rule {
		return func(_ []*Node, _, grad *Node) *Node { return Pick(grad, layouts[i]) }
	}
	return apply(primitive{Operation: ir.Operation{Code: ir.Place, Layouts: layouts}, derivative: derivative}, shape, pieces...)
}

// Concat joins operands along an axis that the first has.
func Concat(axis int, operands ...*Node) *Node {
	failed := FirstFailed(operands...)
	if failed != nil {
		return failed
	}
	first, shape := operands[0].Shape(), operands[0].Shape()
	for _, n := range operands[1:] {
		s := n.Shape()
		if len(s) != len(shape) || !dense.SameShape(s[:axis], shape[:axis]) || !dense.SameShape(s[axis+1:], shape[axis+1:]) {
			return Fail(n, fmt.Errorf("Concat: the shapes %v and %v differ off axis %d", first, s, axis))
		}
		shape[axis] += s[axis]
	}
	layouts, whole, from := make([]ir.Layout, len(operands)), ir.Contiguous(shape), 0
	for i, n := range operands {
		layouts[i] = whole.Slice(axis, from, n.Shape()[axis], 1)
		from += n.Shape()[axis]
	}
	return place(shape, layouts, operands...)
}
