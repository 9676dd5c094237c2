package graph

import (
	"fmt"

	"github.com/reef/reef/internal/op"
)

// These functions see the last two axes as matrices, and any axes before them as a batch.

// MatMul returns the products of m×k and k×n matrices. The batches must be equal, or one operand a single matrix.
func MatMul(a, b *Node) *Node {
	if s, t := op.ShapeOf(a), op.ShapeOf(b); len(s) > 2 && len(t) == 2 && s[len(s)-1] == t[0] { // one tall product is faster
		return Reshape(op.MatMul(Reshape(a, -1, t[0]), b), append(s[:len(s)-1], t[1])...)
	}
	return op.MatMul(a, b)
}

// LogDet returns log |det x| of square matrices, without their two axes: −Inf for a singular one.
func LogDet(x *Node) *Node { return op.Apply(op.LogDet, x) }

// Solve returns a⁻¹·b, for a of n×n and b of n×k. A singular a fails the run.
func Solve(a, b *Node) *Node { return op.Apply(op.Solve, a, b) }

// SolveLower is Solve that reads only the lower triangle of a.
func SolveLower(a, b *Node) *Node { return op.Apply(op.SolveLower, a, b) }

// SolveUpper is Solve that reads only the upper triangle of a.
func SolveUpper(a, b *Node) *Node { return op.Apply(op.SolveUpper, a, b) }

// Inverse returns x⁻¹. A singular x fails the run.
func Inverse(x *Node) *Node { return Solve(x, Identity(x)) }

// Cholesky returns the lower triangular L with L·Lᵀ = (x + xᵀ)/2. If that is not positive definite, the run fails.
func Cholesky(x *Node) *Node { return op.Apply(op.Cholesky, x) }

// Identity returns identity matrices in the shape and type of like.
func Identity(like *Node) *Node { return op.Triangles(like, 0, 1, 0) }

// Lower returns x with zeros above the diagonal.
func Lower(x *Node) *Node { return Where(op.Triangles(x, 1, 1, 0), x, Scalar(x, 0)) }

// Upper returns x with zeros below the diagonal.
func Upper(x *Node) *Node { return Where(op.Triangles(x, 0, 1, 1), x, Scalar(x, 0)) }

// Diagonal returns the diagonals of matrices, in one axis.
func Diagonal(x *Node) *Node {
	l := op.LayoutOf(op.ShapeOf(x))
	last := len(l.Shape) - 1
	if last < 1 {
		return op.Fail(x, fmt.Errorf("the shape is %v; want matrices in the last two axes", l.Shape))
	}
	l.Shape[last-1], l.Strides[last-1] = min(l.Shape[last-1], l.Shape[last]), l.Strides[last-1]+1
	return op.Pick(x, op.Layout{Shape: l.Shape[:last], Strides: l.Strides[:last]})
}
