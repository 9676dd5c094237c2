package graph

import (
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
	return op.Reshape(x, shape)
}

// Broadcast repeats a scalar, or the axes of x that have length 1, to fill shape.
func Broadcast(x *Node, shape ...int) *Node { return op.Broadcast(x, slices.Clone(shape)) }

// Transpose exchanges the axes of a matrix. Inside MatMul it costs nothing.
func Transpose(x *Node) *Node { return op.Transpose(x) }
