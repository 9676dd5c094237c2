package op

import (
	"cmp"
	"slices"

	"github.com/reef/reef/internal/ir"
)

// Indices are whole numbers stored as floats. Their float type need not be that of the tensor that they point into.

// Gather replaces an axis of x by the axes of indices, taking the slices that they name.
func Gather(x, indices *Node, axis int) *Node {
	whole := ShapeOf(x)
	return indexing(ir.Gather, ir.Scatter, slices.Concat(whole[:axis], ShapeOf(indices), whole[axis+1:]), x, indices, axis)
}

// Take gives, for each index, the item of x that it names along an axis. x and indices have equal lengths along the
// other axes.
func Take(x, indices *Node, axis int) *Node {
	return indexing(ir.Take, ir.Put, ShapeOf(indices), x, indices, axis)
}

// Put is the adjoint of Take: zeros of the given shape, with each item of x added where its index says.
func Put(x, indices *Node, axis int, shape []int) *Node {
	return indexing(ir.Put, ir.Take, shape, x, indices, axis)
}

func indexing(code, adjoint ir.Code, shape []int, x, indices *Node, axis int) *Node {
	failed := cmp.Or(Mismatch(code.String(), x), Mismatch(code.String(), indices))
	if failed != nil {
		return failed
	}
	if x.Graph() != indices.Graph() {
		return Mismatch(code.String(), x, indices)
	}
	back := First(func(in []*Node, _, grad *Node) *Node {
		return indexing(adjoint, code, in[0].Shape(), grad, in[1], axis)
	})
	return insert(x.Graph(), primitive{Operation: ir.Operation{Code: code, Axes: []int{axis}}, derivative: back}, x.Dtype(), shape, []*Node{x, indices})
}

// ArgSort gives the indices that sort x along one of its axes. Ties keep their order, and NaN counts as the largest.
func ArgSort(x *Node, axis int, descending bool) *Node {
	failed := checkCount(x, x.Shape()[axis])
	if failed != nil {
		return failed
	}
	return unary(ir.Operation{Code: ir.ArgSort, Axes: []int{axis}, Reverse: descending}, x.Shape(), x, nil)
}
