package op

import (
	"slices"

	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

// Sum adds along axes of x, which keep length 1.
func Sum(x *Node, axes []int) *Node {
	return reduce(ir.Sum, x, axes, func(in []*Node, _, grad *Node) *Node { return Broadcast(grad, in[0].Shape()) })
}

// Max is the largest item along axes of x, which keep length 1. Ties share the gradient equally.
func Max(x *Node, axes []int) *Node {
	return reduce(ir.Max, x, axes, func(in []*Node, out, grad *Node) *Node {
		shape := in[0].Shape()
		won := Map(vec.Equal, in[0], Broadcast(out, shape))
		return Map(vec.Gate, Broadcast(Map(vec.Div, grad, Sum(won, axes)), shape), won)
	})
}

func reduce(code ir.Code, x *Node, axes []int, rule Rule) *Node {
	if failed := FirstFailed(x); failed != nil {
		return failed
	}
	shape := x.Shape()
	long := slices.DeleteFunc(slices.Sorted(slices.Values(axes)), func(axis int) bool { return shape[axis] == 1 })
	if len(long) == 0 {
		return x
	}
	for _, axis := range long {
		shape[axis] = 1
	}
	return unary(ir.Operation{Code: code, Axes: long}, shape, x, rule)
}

// CumSum is the running sum along an axis of x: from the start or, if reverse, from the end.
func CumSum(x *Node, axis int, reverse bool) *Node {
	return unary(ir.Operation{Code: ir.CumSum, Axes: []int{axis}, Reverse: reverse}, ShapeOf(x), x,
		func(_ []*Node, _, grad *Node) *Node { return CumSum(grad, axis, !reverse) })
}
