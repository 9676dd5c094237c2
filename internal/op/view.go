package op

import (
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// Reshape gives the items of x, in row order, another shape.
func Reshape(x *Node, shape tensor.Shape) *Node {
	if x != nil && dense.SameShape(x.Shape(), shape) {
		return x
	}
	return Apply(view{shape: shape}, x)
}

// Distinct returns result or, if that is just x, a new view of it. A caller who takes a
// gradient in the result must not get that of the other uses of x too.
func Distinct(result, x *Node) *Node {
	if result != x {
		return result
	}
	return Apply(view{shape: ShapeOf(x)}, x)
}

// Detach is x without a gradient.
func Detach(x *Node) *Node { return Apply(view{shape: ShapeOf(x), detached: true}, x) }

// IsView reports whether the result of p may share the memory of its operand.
func IsView(p Primitive) bool {
	_, ok := p.(view)
	return ok
}

type view struct {
	shape    tensor.Shape
	detached bool
}

func (p view) String() string {
	if p.detached {
		return "StopGradient"
	}
	return "Reshape"
}

func (p view) Shape(in []tensor.Shape) (tensor.Shape, error) {
	if dense.Size(in[0]) != dense.Size(p.shape) || slices.ContainsFunc(p.shape, func(n int) bool { return n < 1 }) {
		return nil, fmt.Errorf("%v has %d items, which do not make %v", in[0], dense.Size(in[0]), p.shape)
	}
	return p.shape, nil
}

// Bind copies: the TapeMachine lets later operations overwrite their operands.
func (view) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel { return Copying(out, in[0]) }

// Copying returns the kernel that copies src to dst.
func Copying(dst, src *tensor.Dense) Kernel {
	return func() error {
		dense.Copy(dst, src)
		return nil
	}
}

func (p view) Derivative(int) Rule {
	if p.detached {
		return nil
	}
	return func(in []*Node, _, grad *Node) *Node { return Reshape(grad, in[0].Shape()) }
}
