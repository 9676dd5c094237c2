package op

import (
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/ir"
)

// MatMul multiplies the matrices in the last two axes. The batch axes before them broadcast as in an elementwise
// operation, where a single matrix plays the part of a scalar.
func MatMul(a, b *Node) *Node {
	failed := FirstFailed(a, b)
	if failed != nil {
		return failed
	}
	s, t := a.Shape(), b.Shape()
	if len(s) < 2 || len(t) < 2 || s[len(s)-1] != t[len(t)-2] {
		return Fail(a, fmt.Errorf("MatMul: the shapes are %v and %v; want (m, k) and (k, n)", s, t))
	}
	batch, ok := JointShape(s[:len(s)-2], t[:len(t)-2])
	if !ok {
		return Fail(a, fmt.Errorf("MatMul: the shapes %v and %v differ before their last two axes; Reshape one so that the ranks agree and each of those is equal or 1", s, t))
	}
	rules := [...]Rule{ // for C = A·B the gradients are G·Bᵀ and Aᵀ·G
		func(in []*Node, _, g *Node) *Node { return MatMul(g, Transpose(in[1])) },
		func(in []*Node, _, g *Node) *Node { return MatMul(Transpose(in[0]), g) },
	}
	p := primitive{Operation: ir.Operation{Code: ir.MatMul}, derivative: func(i int) Rule { return rules[i] }}
	return apply(p, slices.Concat(batch, []int{s[len(s)-2], t[len(t)-1]}), BroadcastBatch(a, batch), BroadcastBatch(b, batch))
}

// BroadcastBatch broadcasts the axes of x before its last two to the shape batch.
func BroadcastBatch(x *Node, batch []int) *Node {
	shape := x.Shape()
	matrix := shape[len(shape)-2:]
	if len(shape) == 2 {
		x = Reshape(x, slices.Concat(slices.Repeat([]int{1}, len(batch)), matrix))
	}
	return Broadcast(x, slices.Concat(batch, matrix))
}

// JointShape returns the shape to which both a and b broadcast, if there is one.
func JointShape(a, b tensor.Shape) (tensor.Shape, bool) {
	switch {
	case len(a) == 0:
		return b, true
	case len(b) == 0:
		return a, true
	case len(a) != len(b):
		return nil, false
	}
	joint := make(tensor.Shape, len(a))
	for axis := range joint {
		if a[axis] != b[axis] && min(a[axis], b[axis]) != 1 {
			return nil, false
		}
		joint[axis] = max(a[axis], b[axis])
	}
	return joint, true
}
