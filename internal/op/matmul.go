package op

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

// MatMul is the matrix product a·b. A Transpose of either operand costs nothing.
func MatMul(a, b *Node) *Node {
	if failed := FirstFailed(a, b); failed != nil {
		return failed
	}
	var p matMul
	a, p.transposed[0] = untransposed(a)
	b, p.transposed[1] = untransposed(b)
	return Apply(p, a, b)
}

// Transpose exchanges the axes of a matrix.
func Transpose(x *Node) *Node {
	if x != nil {
		if inner, ok := untransposed(x); ok {
			return inner
		}
	}
	return Apply(transpose{}, x)
}

func untransposed(x *Node) (*Node, bool) {
	if _, ok := Of(x).(transpose); ok {
		return Operands(x)[0], true
	}
	return x, false
}

type matMul struct{ transposed [2]bool }

func (matMul) String() string { return "MatMul" }

func (p matMul) Shape(in []tensor.Shape) (tensor.Shape, error) {
	var factors [2]tensor.Shape
	for i, s := range in {
		if factors[i] = s; p.transposed[i] {
			factors[i] = tensor.Shape{s[1], s[0]}
		}
	}
	a, b := factors[0], factors[1]
	if len(a) != 2 || len(b) != 2 || a[1] != b[0] {
		return nil, fmt.Errorf("the shapes are %v and %v; want (m, k) and (k, n)", a, b)
	}
	return tensor.Shape{a[0], b[1]}, nil
}

func (p matMul) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	return bindAs(p, out, in, bindMatMul[float32], bindMatMul[float64])
}

func bindMatMul[T vec.Float](p matMul, out *tensor.Dense, in []*tensor.Dense) Kernel {
	c := dense.Matrix[T](out)
	var factors [2]vec.Matrix[T]
	for i, t := range in {
		if factors[i] = dense.Matrix[T](t); p.transposed[i] {
			factors[i] = factors[i].T()
		}
	}
	return func() error {
		vec.Product(c, 1, factors[0], factors[1])
		return nil
	}
}

// Derivative: for C = A·B the gradients are G·Bᵀ and Aᵀ·G, transposed for a transposed operand.
func (p matMul) Derivative(i int) Rule {
	return func(in []*Node, _, g *Node) *Node {
		product := func(a, b *Node, aT, bT bool) *Node { return Apply(matMul{[2]bool{aT, bT}}, a, b) }
		a, b, aT, bT := in[0], in[1], p.transposed[0], p.transposed[1]
		switch {
		case i == 0 && aT:
			return product(b, g, bT, true)
		case i == 0:
			return product(g, b, false, !bT)
		case bT:
			return product(g, a, true, aT)
		}
		return product(a, g, !aT, false)
	}
}

type transpose struct{}

func (transpose) String() string { return "Transpose" }

func (transpose) Shape(in []tensor.Shape) (tensor.Shape, error) {
	if len(in[0]) != 2 {
		return nil, fmt.Errorf("the shape is %v; want a matrix", in[0])
	}
	return tensor.Shape{in[0][1], in[0][0]}, nil
}

func (p transpose) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	return bindAs(p, out, in, bindTranspose[float32], bindTranspose[float64])
}

func bindTranspose[T vec.Float](_ transpose, out *tensor.Dense, in []*tensor.Dense) Kernel {
	dst, src := dense.Matrix[T](out), dense.Matrix[T](in[0]).T()
	return func() error {
		vec.Copy(dst, src)
		return nil
	}
}

func (transpose) Derivative(int) Rule {
	return func(_ []*Node, _, grad *Node) *Node { return Transpose(grad) }
}
