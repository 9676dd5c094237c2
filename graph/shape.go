package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
)

// Reshape gives the items of x, in row order, another shape. One length may be
// −1, for whatever is left. No shape makes a scalar.
func Reshape(x *Node, shape ...int) *Node {
	shape = slices.Clone(shape)
	size, known := dense.Size(op.ShapeOf(x)), -dense.Size(shape)
	if free := slices.Index(shape, -1); free >= 0 && known > 0 && size%known == 0 {
		shape[free] = size / known
	}
	return op.Distinct(op.Reshape(x, shape), x)
}

// Broadcast repeats a scalar, or the axes of x that have length 1, to fill shape.
func Broadcast(x *Node, shape ...int) *Node {
	return op.Distinct(op.Broadcast(x, slices.Clone(shape)), x)
}

// Transpose reorders the axes: axis i of the result is axes[i] of x. Without axes it
// exchanges the last two, which inside MatMul costs nothing.
func Transpose(x *Node, axes ...int) *Node {
	rank := len(op.ShapeOf(x))
	if len(axes) == 0 && rank >= 2 {
		return op.Transpose(x)
	}
	sorted := slices.Compact(slices.Sorted(slices.Values(axes)))
	if len(axes) == 0 || len(axes) != rank || len(sorted) != rank || sorted[0] != 0 || sorted[rank-1] != rank-1 {
		return op.Fail(x, fmt.Errorf("the shape is %v and the axes are %v; want a matrix, or each axis once, from 0", op.ShapeOf(x), axes))
	}
	return op.Permute(x, slices.Clone(axes))
}

// Slice returns x[from:to] along an axis, which stays even at length 1.
func Slice(x *Node, axis, from, to int) *Node {
	at, failed := axisOf(x, axis)
	if failed != nil {
		return failed
	}
	if from < 0 || from >= to || to > x.Shape()[at] {
		return op.Fail(x, fmt.Errorf("%d:%d is not within axis %d of %v; want 0 ≤ from < to ≤ %d", from, to, axis, x.Shape(), x.Shape()[at]))
	}
	return op.Slice(x, at, from, to-from, 1)
}

// Every returns items 0, step, 2·step, … along an axis.
func Every(x *Node, axis, step int) *Node {
	at, failed := axisOf(x, axis)
	if failed != nil {
		return failed
	}
	if step < 1 {
		return op.Fail(x, fmt.Errorf("the step is %d; want 1 or more", step))
	}
	return op.Slice(x, at, 0, (x.Shape()[at]-1)/step+1, step)
}

// Pad adds zeros before and after x along an axis.
func Pad(x *Node, axis, before, after int) *Node {
	at, failed := axisOf(x, axis)
	if failed != nil {
		return failed
	}
	if before < 0 || after < 0 {
		return op.Fail(x, fmt.Errorf("the padding is %d and %d; want 0 or more, and use Slice to crop", before, after))
	}
	padded := x.Shape()
	padded[at] += before + after
	inside := op.LayoutOf(padded)
	inside.Shape, inside.Offset = x.Shape(), before*inside.Strides[at]
	return op.Place(x, inside, padded)
}

// Concat joins nodes along an axis. Their other axes must be equal.
func Concat(axis int, nodes ...*Node) *Node {
	if len(nodes) == 0 {
		return op.FailIn(nil, errors.New("there is nothing to join"))
	}
	at, failed := axisOf(nodes[0], axis)
	if failed != nil {
		return failed
	}
	return op.Concat(at, nodes...)
}

// Gather takes the slices of x that indices name along an axis, and puts the axes of indices
// in that one's place. Indices are whole numbers in the type of x; one out of range fails the run.
func Gather(x, indices *Node, axis int) *Node {
	at, failed := axisOf(x, axis)
	if failed != nil {
		return failed
	}
	return op.Gather(x, indices, at)
}

// OneHot adds a last axis of n items that is 1 at each index and 0 elsewhere. An index out of range fails the run.
func OneHot(indices *Node, n int) *Node {
	if failed := op.FirstFailed(indices); failed != nil {
		return failed
	}
	if n < 1 {
		return op.Fail(indices, fmt.Errorf("the number of classes is %d; want 1 or more", n))
	}
	checked := Gather(counting(indices, []int{n}, 0), indices, 0)
	shape := append(indices.Shape(), n)
	return Equal(Reshape(checked, append(indices.Shape(), 1)...), counting(indices, shape, len(shape)-1))
}

// counting is 0, 1, 2, … along one axis of shape, with length 1 in the others.
func counting(like *Node, shape []int, axis int) *Node {
	lengths, next := slices.Repeat([]int{1}, len(shape)), -1.0
	lengths[axis] = shape[axis]
	if !dense.IsFloat(like.Dtype()) {
		return Scalar(like, 0) // reports the type
	}
	return op.Constant(like.Graph(), dense.Generate(like.Dtype(), func() float64 { next++; return next }, lengths...))
}

// axisOf counts a negative axis from the last. It returns a failed node if x has no such axis.
func axisOf(x *Node, axis int) (at int, failed *Node) {
	if failed := op.FirstFailed(x); failed != nil {
		return 0, failed
	}
	if rank := x.Dims(); -rank <= axis && axis < rank {
		return (axis + rank) % rank, nil
	}
	return 0, op.Fail(x, fmt.Errorf("the shape %v has no axis %d", x.Shape(), axis))
}

// ReshapeLike gives the items of x the shape of like.
func ReshapeLike(x, like *Node) *Node {
	if failed := op.FirstFailed(x, like); failed != nil {
		return failed
	}
	return Reshape(x, like.Shape()...)
}

// Length is that of an axis of x, counted from the last if negative. Unlike x.Shape()[axis] it never panics:
// after a mistake, which compilation reports, it returns 1.
func Length(x *Node, axis int) int {
	if op.FirstFailed(x) != nil {
		return 1
	}
	shape := op.ShapeOf(x)
	if axis < -len(shape) || axis >= len(shape) {
		op.Fail(x, fmt.Errorf("the shape %v has no axis %d", shape, axis))
		return 1
	}
	return shape[(axis+len(shape))%len(shape)]
}
