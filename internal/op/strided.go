package op

import (
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// A Layout picks items out of a tensor: index (i, j, …) of Shape is item Offset + i·Strides[0] + j·Strides[1] + ….
// Slices, diagonals, padding and the windows of a convolution are all layouts.
type Layout struct {
	Shape   tensor.Shape
	Strides []int
	Offset  int
}

// LayoutOf is the layout that picks all of shape, in order.
func LayoutOf(shape tensor.Shape) Layout {
	l := Layout{Shape: shape.Clone(), Strides: make([]int, len(shape))}
	for axis := range shape {
		l.Strides[axis] = dense.Size(shape[axis+1:])
	}
	return l
}

// Pick returns the items of x that l names. It must stay within x.
func Pick(x *Node, l Layout) *Node { return Apply(picking{l}, x) }

// Place is the adjoint of Pick: zeros of the given shape, with each item of x added where l names it.
func Place(x *Node, l Layout, shape tensor.Shape) *Node { return Apply(placing{l, shape}, x) }

// Permute reorders the axes: axis i of the result is axes[i] of x.
func Permute(x *Node, axes []int) *Node { return Apply(permutation{axes}, x) }

// Transpose exchanges the last two axes, which x must have.
func Transpose(x *Node) *Node { return Permute(x, lastTwoSwapped(len(ShapeOf(x)))) }

func lastTwoSwapped(rank int) []int {
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = i
	}
	slices.Reverse(axes[max(0, rank-2):])
	return axes
}

type picking struct{ layout Layout }

func (picking) String() string                               { return "Pick" }
func (p picking) Shape([]tensor.Shape) (tensor.Shape, error) { return p.layout.Shape, nil }

func (p picking) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	return dense.Pick(out, bindLayout[float32], bindLayout[float64])(p.layout, out, in[0], false)
}

func (p picking) Derivative(int) Rule {
	return func(in []*Node, _, grad *Node) *Node { return Place(grad, p.layout, in[0].Shape()) }
}

type placing struct {
	layout Layout
	shape  tensor.Shape
}

func (placing) String() string                               { return "Place" }
func (p placing) Shape([]tensor.Shape) (tensor.Shape, error) { return p.shape, nil }

func (p placing) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	add := dense.Pick(out, bindLayout[float32], bindLayout[float64])(p.layout, in[0], out, true)
	return func() error {
		dense.Clear(out)
		return add()
	}
}

func (p placing) Derivative(int) Rule {
	return func(in []*Node, _, grad *Node) *Node { return Reshape(Pick(grad, p.layout), in[0].Shape()) }
}

type permutation struct{ axes []int }

func (permutation) String() string { return "Transpose" }

func (p permutation) layout(from tensor.Shape) (l Layout) {
	whole := LayoutOf(from)
	for _, axis := range p.axes {
		l.Shape, l.Strides = append(l.Shape, from[axis]), append(l.Strides, whole.Strides[axis])
	}
	return l
}

func (p permutation) Shape(in []tensor.Shape) (tensor.Shape, error) {
	return p.layout(in[0]).Shape, nil
}

func (p permutation) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	return picking{p.layout(in[0].Shape())}.Bind(out, in)
}

func (p permutation) Derivative(int) Rule {
	inverse := make([]int, len(p.axes))
	for i, axis := range p.axes {
		inverse[axis] = i
	}
	return func(_ []*Node, _, grad *Node) *Node { return Permute(grad, inverse) }
}

// merged drops axes of length 1 and joins neighbours that step as one. At least one axis stays.
func (l Layout) merged() (shape, strides []int) {
	for axis, n := range l.Shape {
		if last := len(shape) - 1; last >= 0 && strides[last] == n*l.Strides[axis] {
			shape[last], strides[last] = shape[last]*n, l.Strides[axis]
		} else if n > 1 {
			shape, strides = append(shape, n), append(strides, l.Strides[axis])
		}
	}
	if len(shape) == 0 {
		return []int{1}, []int{1}
	}
	return shape, strides
}

// reach is the length of the stretch that some axes of a layout pick from.
func reach(shape, strides []int) int {
	length := 1
	for axis, n := range shape {
		length += (n - 1) * strides[axis]
	}
	return length
}

const layoutGrain = 1 << 15 // items that are worth a thread

// bindLayout copies from whole to packed or, if adding, adds packed to whole.
func bindLayout[T vec.Float](l Layout, packed, whole *tensor.Dense, adding bool) Kernel {
	shape, strides := l.merged()
	inner := dense.Size(shape[1:])
	grain := max(8, layoutGrain/inner)
	if adding && reach(shape[1:], strides[1:]) > strides[0] { // the parts would overlap
		grain = shape[0]
	}
	p, w := dense.Data[T](packed), dense.Data[T](whole)[l.Offset:]
	return spreading(parallel.Parts(shape[0], grain), parallel.Func(func(part int) {
		from, to := parallel.Span(part, shape[0], grain)
		move(p[from*inner:to*inner], w[from*strides[0]:], to-from, shape[1:], strides, adding)
	}))
}

// move handles n steps of strides[0], each over the axes in rest.
func move[T vec.Float](packed, whole []T, n int, rest, strides []int, adding bool) {
	switch stride := strides[0]; {
	case len(rest) == 1 && stride == 1 && !adding:
		vec.Copy(vec.NewMatrix(n, rest[0], packed), vec.Spaced(rest[0], n, strides[1], whole).T())
	case len(rest) == 1 && strides[1] == 1 && !adding:
		vec.Copy(vec.NewMatrix(n, rest[0], packed), vec.Spaced(n, rest[0], stride, whole))
	case len(rest) == 1 && strides[1] == 1:
		vec.AddRows(vec.Spaced(n, rest[0], stride, whole), vec.NewMatrix(n, rest[0], packed))
	case len(rest) > 0:
		size := len(packed) / n
		for i := range n {
			move(packed[i*size:][:size], whole[i*stride:], rest[0], rest[1:], strides[1:], adding)
		}
	case stride == 1 && !adding:
		copy(packed, whole)
	case stride == 1:
		vec.Map(vec.Add, whole[:n], whole[:n], packed)
	case adding:
		for i, v := range packed {
			whole[i*stride] += v
		}
	default:
		for i := range packed {
			packed[i] = whole[i*stride]
		}
	}
}
