package op

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

// Map applies an elementwise function to operands of one shape.
func Map(f vec.Func, operands ...*Node) *Node { return Apply(mapping{f}, operands...) }

// Affine is a·x + b.
func Affine(x *Node, a, b float64) *Node { return Apply(affine{a, b}, x) }

// Tile returns an elementwise primitive as a function of slices, which the
// executor chains. For any other primitive it returns nil.
func Tile[T vec.Float](p Primitive) func(dst, x, y []T) {
	switch p := p.(type) {
	case mapping:
		return vec.Kernel[T](p.f)
	case affine:
		return func(dst, x, _ []T) { vec.Affine(dst, x, T(p.a), T(p.b)) }
	}
	return nil
}

func bindTile[T vec.Float](p Primitive, out *tensor.Dense, in []*tensor.Dense) Kernel {
	f, dst, x, y := Tile[T](p), dense.Data[T](out), dense.Data[T](in[0]), dense.Data[T](in[len(in)-1])
	return func() error {
		f(dst, x, y)
		return nil
	}
}

type affine struct{ a, b float64 }

func (p affine) String() string                              { return "Affine" }
func (affine) Shape(in []tensor.Shape) (tensor.Shape, error) { return in[0], nil }

func (p affine) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	return bindAs[Primitive](p, out, in, bindTile[float32], bindTile[float64])
}

func (p affine) Derivative(int) Rule {
	return func(_ []*Node, _, grad *Node) *Node {
		if p.a == 1 {
			return grad
		}
		return Affine(grad, p.a, 0)
	}
}

type mapping struct{ f vec.Func }

func (p mapping) String() string { return p.f.String() }

func (mapping) Shape(in []tensor.Shape) (tensor.Shape, error) {
	if last := in[len(in)-1]; !dense.SameShape(in[0], last) {
		return nil, fmt.Errorf("the shapes %v and %v differ", in[0], last)
	}
	return in[0], nil
}

func (p mapping) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	return bindAs[Primitive](p, out, in, bindTile[float32], bindTile[float64])
}

func (p mapping) Derivative(i int) Rule {
	if slices.Contains([]vec.Func{vec.Greater, vec.Equal, vec.Floor, vec.Ceil}, p.f) || p.f == vec.Gate && i == 1 {
		return nil
	}
	return func(in []*Node, y, g *Node) *Node { return p.derivative(i, in[i], in[len(in)-1-i], y, g) }
}

// derivative is g·∂y/∂x, where x is operand i and other is the remaining one.
func (p mapping) derivative(i int, x, other, y, g *Node) *Node {
	mul := func(a, b *Node) *Node { return Map(vec.Mul, a, b) }
	switch p.f {
	case vec.Exp:
		return mul(g, y)
	case vec.Log:
		return Map(vec.Div, g, x)
	case vec.Sqrt:
		return Map(vec.Div, g, Affine(y, 2, 0))
	case vec.ReLU:
		return Map(vec.Gate, g, y)
	case vec.Sigmoid:
		return mul(g, mul(y, Affine(y, -1, 1)))
	case vec.Softplus:
		return mul(g, Map(vec.Sigmoid, x))
	case vec.Tanh:
		return mul(g, Affine(mul(y, y), -1, 1))
	case vec.Log1p:
		return Map(vec.Div, g, Affine(x, 1, 1))
	case vec.Expm1:
		return mul(g, Map(vec.Exp, x))
	case vec.Sin:
		return mul(g, Map(vec.Cos, x))
	case vec.Cos:
		return mul(g, Affine(Map(vec.Sin, x), -1, 0))
	case vec.Erf:
		return mul(g, Affine(Map(vec.Exp, Affine(mul(x, x), -1, 0)), 2/math.SqrtPi, 0))
	case vec.Pow: // a 0 that would give 0·∞ is swapped for 1
		zero := Map(vec.Equal, other, Filled(other, 0, other.Shape()))
		if i == 1 {
			return mul(g, mul(y, Map(vec.Log, Map(vec.Add, other, zero))))
		}
		zero = mul(zero, Map(vec.Equal, x, other))
		return mul(g, mul(other, Map(vec.Pow, x, Affine(Map(vec.Add, other, zero), 1, -1))))
	case vec.Sub:
		if i == 1 {
			return Affine(g, -1, 0)
		}
		return g
	case vec.Mul:
		return mul(g, other)
	case vec.Div:
		if i == 1 {
			return Affine(mul(Map(vec.Div, g, x), y), -1, 0)
		}
		return Map(vec.Div, g, other)
	case vec.Maximum, vec.Minimum: // to the operand that won; half each in a tie
		return Map(vec.Gate, mul(g, Affine(Map(vec.Equal, x, other), -0.5, 1)), Map(vec.Equal, x, y))
	case vec.Gate:
		return Map(vec.Gate, g, other)
	default: // Add
		return g
	}
}
