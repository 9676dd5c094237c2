package op

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// MatMul multiplies the matrices in the last two axes. The axes before them must
// be equal, unless one operand is a single matrix.
func MatMul(a, b *Node) *Node { return Apply(matMul{}, a, b) }

type matMul struct{ accesses [3]access } // of the two operands, and the result

func (matMul) String() string { return "MatMul" }

func (matMul) Shape(in []tensor.Shape) (tensor.Shape, error) {
	a, b := in[0], in[1]
	if len(a) < 2 || len(b) < 2 || a[len(a)-1] != b[len(b)-2] {
		return nil, fmt.Errorf("the shapes are %v and %v; want (m, k) and (k, n)", a, b)
	}
	batch := a[:len(a)-2]
	if len(a) == 2 {
		batch = b[:len(b)-2]
	} else if len(b) > 2 && !dense.SameShape(batch, b[:len(b)-2]) {
		return nil, fmt.Errorf("the shapes %v and %v differ before their last two axes; Broadcast one", a, b)
	}
	return append(batch.Clone(), a[len(a)-2], b[len(b)-1]), nil
}

// Derivative: for C = A·B the gradients are G·Bᵀ and Aᵀ·G, summed over the batch for a single matrix.
func (matMul) Derivative(i int) Rule {
	return func(in []*Node, _, g *Node) *Node {
		var grad *Node
		if i == 0 {
			grad = MatMul(g, Transpose(in[1]))
		} else {
			grad = MatMul(Transpose(in[0]), g)
		}
		along := make([]bool, grad.Dims())
		for axis := range grad.Dims() - in[i].Dims() {
			along[axis] = true
		}
		return Reshape(Sum(grad, along), in[i].Shape())
	}
}
