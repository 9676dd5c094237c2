package op

import (
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// MatMul multiplies the matrices in the last two axes. The axes before them must
// be equal, unless one operand is a single matrix.
func MatMul(a, b *Node) *Node { return Apply(matMul{}, a, b) }

// Absorb returns a product that reads operand i transposed, if p is a product and operand swaps the last two axes.
func Absorb(p, operand Primitive, i int) (Primitive, bool) {
	product, isProduct := p.(matMul)
	swap, isSwap := operand.(permutation)
	if !isProduct || !isSwap || !slices.Equal(swap.axes, lastTwoSwapped(len(swap.axes))) {
		return p, false
	}
	product.transposed[i] = !product.transposed[i]
	return product, true
}

// The flags of a matMul are set only by Absorb, after differentiation.
type matMul struct{ transposed [2]bool }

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

func (p matMul) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	return bindAs(p, out, in, bindMatMul[float32], bindMatMul[float64])
}

// matrices returns a function that gives matrix i of t. A single matrix serves every i.
func matrices[T vec.Float](t *tensor.Dense, transposed bool) func(i int) vec.Matrix[T] {
	shape, items := t.Shape(), dense.Data[T](t)
	rows, cols := shape[len(shape)-2], shape[len(shape)-1]
	return func(i int) vec.Matrix[T] {
		m := vec.NewMatrix(rows, cols, items[i*rows*cols%len(items):])
		if transposed {
			return m.T()
		}
		return m
	}
}

const productGrain = 1 << 19 // multiply-adds that are worth a thread

func bindMatMul[T vec.Float](p matMul, out *tensor.Dense, in []*tensor.Dense) Kernel {
	a, b, c := matrices[T](in[0], p.transposed[0]), matrices[T](in[1], p.transposed[1]), matrices[T](out, false)
	count, grain := dense.Size(out.Shape()[:out.Dims()-2]), max(1, productGrain/(len(c(0).Data)*a(0).Cols))
	task := parallel.Func(func(part int) {
		for i, end := parallel.Span(part, count, grain); i < end; i++ {
			vec.Product(c(i), 1, a(i), b(i))
		}
	})
	return spreading(parallel.Parts(count, grain), task)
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
