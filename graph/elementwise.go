package graph

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/vec"
)

// Add returns a + b.
func Add(a, b *Node) *Node { return binary(vec.Add, a, b) }

// Sub returns a − b.
func Sub(a, b *Node) *Node { return binary(vec.Sub, a, b) }

// Mul returns a·b, item by item.
func Mul(a, b *Node) *Node { return binary(vec.Mul, a, b) }

// Div returns a/b, item by item.
func Div(a, b *Node) *Node { return binary(vec.Div, a, b) }

// Maximum returns the larger of a and b, item by item. In a tie each gets half the gradient.
func Maximum(a, b *Node) *Node { return binary(vec.Maximum, a, b) }

// Minimum returns the smaller of a and b, item by item. In a tie each gets half the gradient.
func Minimum(a, b *Node) *Node { return binary(vec.Minimum, a, b) }

// Scale returns c·x.
func Scale(x *Node, c float64) *Node { return op.Affine(x, c, 0) }

// Shift returns x + c.
func Shift(x *Node, c float64) *Node { return op.Affine(x, 1, c) }

// Neg returns −x.
func Neg(x *Node) *Node { return Scale(x, -1) }

// Square returns x².
func Square(x *Node) *Node { return Mul(x, x) }

// Sqrt returns √x. Its gradient at 0 is infinite: take Maximum with a small Scalar first.
func Sqrt(x *Node) *Node { return op.Map(vec.Sqrt, x) }

// Exp returns eˣ. Results near or below the smallest normal number are 0.
func Exp(x *Node) *Node { return op.Map(vec.Exp, x) }

// Log returns the natural logarithm.
func Log(x *Node) *Node { return op.Map(vec.Log, x) }

// Log1p returns log(1 + x), accurately near 0.
func Log1p(x *Node) *Node { return op.Map(vec.Log1p, x) }

// Expm1 returns eˣ − 1, accurately near 0.
func Expm1(x *Node) *Node { return op.Map(vec.Expm1, x) }

// Pow returns aᵇ, item by item. For a square, Square is much faster.
func Pow(a, b *Node) *Node { return binary(vec.Pow, a, b) }

// Reciprocal returns 1/x.
func Reciprocal(x *Node) *Node { return Div(Scalar(x, 1), x) }

// Abs returns |x|. Its gradient at 0 is 0.
func Abs(x *Node) *Node { return Maximum(x, Neg(x)) }

// Sin returns the sine.
func Sin(x *Node) *Node { return op.Map(vec.Sin, x) }

// Cos returns the cosine.
func Cos(x *Node) *Node { return op.Map(vec.Cos, x) }

// Erf returns the error function.
func Erf(x *Node) *Node { return op.Map(vec.Erf, x) }

// Floor rounds down. It has no gradient.
func Floor(x *Node) *Node { return op.Map(vec.Floor, x) }

// Ceil rounds up. It has no gradient.
func Ceil(x *Node) *Node { return op.Map(vec.Ceil, x) }

// StopGradient returns x as a constant: no gradient flows back through it.
func StopGradient(x *Node) *Node { return op.Detach(x) }

// Cast converts x to float32 or float64. Its gradient is converted back.
func Cast(x *Node, dtype tensor.Dtype) *Node { return op.Distinct(op.Cast(x, dtype), x) }

func binary(f vec.Func, a, b *Node) *Node {
	in, failed := stretch(f.String(), a, b)
	if failed != nil {
		return failed
	}
	return op.Map(f, in...)
}

// stretch broadcasts the operands of an elementwise operation to one shape.
func stretch(name string, operands ...*Node) (stretched []*Node, failed *Node) {
	if failed := op.FirstFailed(operands...); failed != nil {
		return nil, failed
	}
	var shape tensor.Shape
	for _, n := range operands {
		joint, ok := op.JointShape(shape, n.Shape())
		if !ok {
			return nil, op.Fail(n, fmt.Errorf("%s: the shapes %v and %v do not match; Reshape one so that the ranks agree and each axis is equal or 1", name, shape, n.Shape()))
		}
		shape = joint
	}
	for _, n := range operands {
		stretched = append(stretched, op.Broadcast(n, shape))
	}
	return stretched, nil
}
