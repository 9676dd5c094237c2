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
func SiLU(x *Node) *Node { return Mul(x, Sigmoid(x)) }

// GELU returns x·Φ(x), where Φ is the normal distribution function.
func GELU(x *Node) *Node { return Mul(x, op.Affine(Erf(Scale(x, 1/math.Sqrt2)), 0.5, 0.5)) }

// LogSigmoid returns log Sigmoid(x), without underflow.
func LogSigmoid(x *Node) *Node { return Neg(Softplus(Neg(x))) }

// LogSoftplus returns log Softplus(x), without underflow: far below 0 that is x to rounding.
func LogSoftplus(x *Node) *Node {
	edge := Scalar(x, -40)
	return Where(Greater(x, edge), Log(Softplus(Maximum(x, edge))), x)
}
