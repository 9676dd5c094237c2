package op

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// Concat joins operands along an axis that the first has.
func Concat(axis int, operands ...*Node) *Node { return Apply(concatenation{axis}, operands...) }

// Slice is count items of x along an axis, from the given one on, step apart.
func Slice(x *Node, axis, from, count, step int) *Node {
	l := LayoutOf(ShapeOf(x))
	l.Offset, l.Shape[axis], l.Strides[axis] = from*l.Strides[axis], count, step*l.Strides[axis]
	return Pick(x, l)
}

type concatenation struct{ axis int }

func (concatenation) String() string { return "Concat" }

func (p concatenation) Shape(in []tensor.Shape) (tensor.Shape, error) {
	shape := in[0].Clone()
	for _, s := range in[1:] {
		if len(s) != len(shape) || !dense.SameShape(s[:p.axis], shape[:p.axis]) || !dense.SameShape(s[p.axis+1:], shape[p.axis+1:]) {
			return nil, fmt.Errorf("the shapes %v and %v differ off axis %d", in[0], s, p.axis)
		}
		shape[p.axis] += s[p.axis]
	}
	return shape, nil
}

func (p concatenation) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	outer := dense.Size(out.Shape()[:p.axis])
	return func() error {
		rest := out.Raw
		for i := range outer {
			for _, t := range in {
				size := len(t.Raw) / outer
				rest = rest[copy(rest, t.Raw[i*size:][:size]):]
			}
		}
		return nil
	}
}

func (p concatenation) Derivative(i int) Rule {
	return func(in []*Node, _, grad *Node) *Node {
		from := 0
		for _, before := range in[:i] {
			from += before.Shape()[p.axis]
		}
		return Slice(grad, p.axis, from, in[i].Shape()[p.axis], 1)
	}
}
