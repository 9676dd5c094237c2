package onnx

import (
	"slices"

	"github.com/reef/reef/internal/ir"
)

// A box is a slice along each axis: from ≤ i < to, step apart.
type box struct{ from, to, step []int }

// boxOf returns the box that a layout picks from a tensor of the given shape, if it is one.
func boxOf(l ir.Layout, shape []int) (b box, ok bool) {
	if len(l.Shape) != len(shape) {
		return b, false
	}
	for axis, stride := range ir.Contiguous(shape).Strides {
		from, step := l.Offset/stride%shape[axis], 1
		if l.Shape[axis] > 1 {
			step = l.Strides[axis] / stride
		}
		to := from + (l.Shape[axis]-1)*step + 1
		if step < 1 || to > shape[axis] || l.Shape[axis] > 1 && l.Strides[axis]%stride != 0 {
			return b, false
		}
		b = box{append(b.from, from), append(b.to, to), append(b.step, step)}
	}
	return b, true
}

// pick builds the items that l picks from x. It uses a Slice where it can, and a Gather for other layouts, such as
// windows and diagonals.
func (b *builder) pick(x *node, shape []int, l ir.Layout) *node {
	if s, ok := boxOf(l, shape); ok {
		return b.apply("Slice", x, b.integers(s.from...), b.integers(s.to...), b.count(len(shape)), b.integers(s.step...))
	}
	kept, places := b.places(l, shape)
	return b.apply("Gather", b.reshape(x, append(shape[:kept:kept], -1)...), places).with("axis", kept)
}

// places returns the number of leading axes that l keeps whole, and a node with the flat index, within the remaining
// axes, of each item that l picks.
func (b *builder) places(l ir.Layout, shape []int) (kept int, places *node) {
	strides := ir.Contiguous(shape).Strides
	for kept < min(len(shape), len(l.Shape)) && l.Shape[kept] == shape[kept] && (shape[kept] == 1 || l.Strides[kept] == strides[kept]) {
		kept++
	}
	places = b.integer(l.Offset)
	for axis := kept; axis < len(l.Shape); axis++ {
		places = b.apply("Add", b.apply("Unsqueeze", places, b.integers(-1)), b.apply("Mul", b.count(l.Shape[axis]), b.integer(l.Strides[axis])))
	}
	return kept, places
}

// place translates an ir.Place. It uses a Concat where it can, and otherwise pads each piece with zeros and adds them
// up.
func (b *builder) place(in *ir.Instruction, pieces []*node) *node {
	if axis, ok := concatenates(in); ok {
		return b.apply("Concat", pieces...).with("axis", axis)
	}
	sum := b.amongZeros(pieces[0], typeOf(in), in.Shape, in.Layouts[0])
	for i, piece := range pieces[1:] {
		sum = b.apply("Add", sum, b.amongZeros(piece, typeOf(in), in.Shape, in.Layouts[i+1]))
	}
	return sum
}

// concatenates finds the axis along which the pieces of a Place follow each other and fill it.
func concatenates(in *ir.Instruction) (axis int, ok bool) {
	whole := ir.Contiguous(in.Shape)
	for axis, length := range in.Shape {
		from, follow := 0, true
		for _, l := range in.Layouts {
			follow = follow && len(l.Shape) == len(in.Shape) && l.Equal(whole.Slice(axis, from, l.Shape[axis], 1))
			if follow {
				from += l.Shape[axis]
			}
		}
		if follow && from == length {
			return axis, true
		}
	}
	return 0, false
}

// amongZeros builds zeros of the given shape, with x added at the items that l picks. It is the adjoint of pick.
func (b *builder) amongZeros(x *node, dtype dataType, shape []int, l ir.Layout) *node {
	if s, ok := boxOf(l, shape); ok && slices.Max(s.step) == 1 {
		pads := s.from
		for axis, to := range s.to {
			pads = append(pads, shape[axis]-to)
		}
		return b.apply("Pad", x, b.integers(pads...))
	}
	kept, places := b.places(l, shape)
	flat := slices.Concat(shape[:kept], []int{ir.Size(shape[kept:])})
	return b.reshape(b.scatter(x, places, dtype, flat, kept, ir.Size(l.Shape[kept:])), shape...)
}

// scatter builds zeros of the given shape, and adds one slice of x along an axis at each of count indices.
func (b *builder) scatter(x, indices *node, dtype dataType, shape []int, axis, count int) *node {
	slabs, line := slices.Clone(shape), slices.Repeat([]int{1}, len(shape))
	slabs[axis], line[axis] = count, count
	return b.put(b.reshape(x, slabs...), b.expand(b.reshape(indices, line...), slabs), dtype, shape, axis)
}

// put builds zeros of the given shape, and adds each item of x at its index along an axis.
func (b *builder) put(x, indices *node, dtype dataType, shape []int, axis int) *node {
	return b.apply("ScatterElements", b.zeros(dtype, shape), indices, x).with("axis", axis).withText("reduction", "add")
}
