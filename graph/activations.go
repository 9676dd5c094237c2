package graph

import (
	"math"

	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/vec"
)

// ReLU returns max(x, 0). Its gradient at 0 is 0.
func ReLU(x *Node) *Node { return op.Map(vec.ReLU, x) }

// Sigmoid returns 1/(1 + e⁻ˣ).
func Sigmoid(x *Node) *Node { return op.Map(vec.Sigmoid, x) }

// Softplus returns log(1 + eˣ), without overflow.
func Softplus(x *Node) *Node { return op.Map(vec.Softplus, x) }

// Tanh returns the hyperbolic tangent.
func Tanh(x *Node) *Node { return op.Map(vec.Tanh, x) }

// LeakyReLU returns x where it is positive, and slope·x elsewhere.
func LeakyReLU(x *Node, slope float64) *Node { return Where(x, x, Scale(x, slope)) }

// ELU returns x where it is positive, and eˣ − 1 elsewhere.
func ELU(x *Node) *Node { return Where(x, x, Expm1(Sub(x, ReLU(x)))) }

// SiLU returns x·Sigmoid(x).
func SiLU(x *Node) *Node {
	return withSlope("SiLU", x, func() *Node { return Mul(x, Sigmoid(x)) }, func(x, y *Node) *Node {
		s := Sigmoid(x)
		return Add(s, Mul(y, op.Affine(s, -1, 1)))
	})
}

// GELU returns x·Φ(x), where Φ is the normal distribution function.
func GELU(x *Node) *Node {
	below := func(x *Node) *Node { return op.Affine(Erf(Scale(x, 1/math.Sqrt2)), 0.5, 0.5) }
	return withSlope("GELU", x, func() *Node { return Mul(x, below(x)) }, func(x, _ *Node) *Node {
		density := Exp(op.Affine(Square(x), -0.5, -math.Log(2*math.Pi)/2))
		return Add(below(x), Mul(x, density))
	})
}

// withSlope is an elementwise composite y whose gradient is a slope times that of y. The compiler
// finds the slope beside the value, and so keeps one tensor for the gradient in place of the formula's parts.
func withSlope(name string, x *Node, value func() *Node, slope func(x, y *Node) *Node) *Node {
	rule := func(in []*Node, y, grad *Node) *Node { return Mul(grad, slope(in[0], y)) }
	return op.Composite{Name: name, Derivative: op.First(rule)}.Apply(value, x)
}

// LogSigmoid returns log Sigmoid(x), without underflow.
func LogSigmoid(x *Node) *Node { return Neg(Softplus(Neg(x))) }

// LogSoftplus returns log Softplus(x), without underflow: far below 0 that is x to rounding.
func LogSoftplus(x *Node) *Node {
	edge := Scalar(x, -40)
	return Where(Greater(x, edge), Log(Softplus(Maximum(x, edge))), x)
}
