package op

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

// Map applies an elementwise function to operands of one shape.
func Map(f vec.Func, operands ...*Node) *Node {
	derivative := func(i int) Rule {
		if slices.Contains([]vec.Func{vec.Greater, vec.Equal, vec.Floor, vec.Ceil}, f) || f == vec.Gate && i == 1 {
			return nil
		}
		return func(in []*Node, y, g *Node) *Node { return mapGradient(f, i, in[i], in[len(in)-1-i], y, g) }
	}
	return elementwise(ir.Operation{Code: ir.Map, Func: f}, derivative, operands...)
}

// Affine is a·x + b.
func Affine(x *Node, a, b float64) *Node {
	return elementwise(ir.Operation{Code: ir.Affine, Numbers: []float64{a, b}}, First(func(_ []*Node, _, grad *Node) *Node {
		if a == 1 {
			return grad
		}
		return Affine(grad, a, 0)
	}), x)
}

// Select is yes where condition is positive, and no elsewhere. All have one shape.
func Select(condition, yes, no *Node) *Node {
	rules := [...]Rule{
		1: func(in []*Node, _, grad *Node) *Node { return Map(vec.Gate, grad, in[0]) },
		2: func(in []*Node, _, grad *Node) *Node { return Select(in[0], Filled(grad, 0, grad.Shape()), grad) },
	}
	return elementwise(ir.Operation{Code: ir.Select}, func(i int) Rule { return rules[i] }, condition, yes, no)
}

// ByType returns single if like is float32, and double otherwise.
func ByType(like *Node, single, double float64) float64 {
	if like != nil && like.Dtype() == tensor.Float32 {
		return single
	}
	return double
}

// Largest is the largest finite number in the type of like.
func Largest(like *Node) float64 { return ByType(like, math.MaxFloat32, math.MaxFloat64) }

// Finite replaces ±Inf by ±Largest, whose product with 0 is 0. NaN stays.
func Finite(x *Node) *Node { return within(x, Largest(x)) }

func within(x *Node, bound float64) *Node {
	above := Map(vec.Maximum, x, Filled(x, -bound, ShapeOf(x)))
	return Map(vec.Minimum, above, Filled(x, bound, ShapeOf(x)))
}

// Weigh is weight·x, but 0 where a weight of 0 meets an infinite x. The two have one shape.
func Weigh(weight, x *Node) *Node {
	rules := [...]Rule{
		func(in []*Node, _, grad *Node) *Node { return Weigh(grad, in[1]) },
		func(in []*Node, _, grad *Node) *Node { return mul(grad, in[0]) },
	}
	return Composite{Name: "Weigh", Derivative: func(i int) Rule { return rules[i] }}.Apply(func() *Node {
		return mul(weight, Select(isZero(weight), Finite(x), x))
	}, weight, x)
}

func isZero(x *Node) *Node { return Map(vec.Equal, x, Filled(x, 0, x.Shape())) }

// Cast converts x to a float type.
func Cast(x *Node, dtype tensor.Dtype) *Node {
	failed := Mismatch("Cast", x)
	switch {
	case failed != nil:
		return failed
	case !dense.IsFloat(dtype):
		return Fail(x, fmt.Errorf("the type is %v; want float32 or float64, and use Floor for whole numbers", dtype))
	case x.Dtype() == dtype:
		return x
	}
	back := First(func(in []*Node, _, grad *Node) *Node { return Cast(grad, in[0].Dtype()) })
	return insert(x.Graph(), primitive{Operation: ir.Operation{Code: ir.Cast}, derivative: back}, dtype, x.Shape(), []*Node{x})
}

func elementwise(o ir.Operation, derivative Derivative, operands ...*Node) *Node {
	failed := FirstFailed(operands...)
	if failed != nil {
		return failed
	}
	shape := operands[0].Shape()
	for _, n := range operands[1:] {
		if !dense.SameShape(shape, n.Shape()) {
			return Fail(n, fmt.Errorf("%s: the shapes %v and %v differ", o.Label(), shape, n.Shape()))
		}
	}
	return apply(primitive{Operation: o, derivative: derivative}, shape, operands...)
}

func mul(a, b *Node) *Node { return Map(vec.Mul, a, b) }

// mapGradient is g·∂y/∂x, where x is operand i and other is the remaining one.
func mapGradient(f vec.Func, i int, x, other, y, g *Node) *Node {
	switch f {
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
		x = within(x, 100) // the slope is 0 beyond 100, and without the clamp the second derivative would be ∞·0
		return mul(g, Affine(Map(vec.Exp, Affine(mul(x, x), -1, 0)), 2/math.SqrtPi, 0))
	case vec.Pow: // a 0 that would give 0·∞ is swapped for 1, and an infinity for a finite number
		if i == 1 {
			return mul(g, mul(y, Map(vec.Log, Finite(Map(vec.Add, other, isZero(other))))))
		}
		subnormal := Map(vec.Equal, x, within(x, ByType(x, 0x1p-126, 0x1p-1022))) // or 0: 1/x may be infinite
		zero := mul(isZero(other), subnormal)
		return mul(g, mul(Finite(other), Map(vec.Pow, x, Affine(Map(vec.Add, other, zero), 1, -1))))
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
	case vec.Maximum, vec.Minimum: // the gradient goes to the operand that was chosen; in a tie each gets half
		return Map(vec.Gate, mul(g, Affine(Map(vec.Equal, x, other), -0.5, 1)), Map(vec.Equal, x, y))
	case vec.Gate:
		return Map(vec.Gate, g, other)
	default: // Add
		return g
	}
}
