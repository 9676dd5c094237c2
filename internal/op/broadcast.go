package op

import (
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

// Broadcast repeats a scalar, or the axes of x that have length 1, to fill shape.
func Broadcast(x *Node, shape tensor.Shape) *Node {
	if dense.Size(ShapeOf(x)) == dense.Size(shape) && stretches(ShapeOf(x), shape) {
		return Reshape(x, shape)
	}
	return Apply(broadcast{shape}, x)
}

// IsBroadcast reports whether p is a Broadcast, which the executor reads through.
func IsBroadcast(p Primitive) bool {
	_, ok := p.(broadcast)
	return ok
}

func stretches(from, to tensor.Shape) bool {
	if len(from) != 0 && len(from) != len(to) {
		return false
	}
	for axis, n := range to {
		if n < 1 || len(from) > 0 && from[axis] != 1 && from[axis] != n {
			return false
		}
	}
	return true
}

type broadcast struct{ shape tensor.Shape }

func (broadcast) String() string { return "Broadcast" }

func (p broadcast) Shape(in []tensor.Shape) (tensor.Shape, error) {
	if !stretches(in[0], p.shape) {
		return nil, fmt.Errorf("%v does not stretch to %v; only a scalar or an axis of length 1 does", in[0], p.shape)
	}
	return p.shape, nil
}

func (p broadcast) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	return bindAs(p, out, in, bindBroadcast[float32], bindBroadcast[float64])
}

func bindBroadcast[T vec.Float](p broadcast, out *tensor.Dense, in []*tensor.Dense) Kernel {
	expand, dst := Expander[T](in[0], p.shape), dense.Data[T](out)
	return func() error {
		expand(dst, 0)
		return nil
	}
}

func (p broadcast) Derivative(int) Rule {
	return func(in []*Node, _, grad *Node) *Node {
		from, stretched := in[0].Shape(), make([]bool, len(p.shape))
		for axis := range stretched {
			stretched[axis] = len(from) == 0 || from[axis] == 1
		}
		return Reshape(Sum(grad, stretched), from)
	}
}

// Expander returns a function that fills dst with the items of src, broadcast to shape, from offset on.
func Expander[T vec.Float](src *tensor.Dense, shape tensor.Shape) func(dst []T, offset int) {
	// Merge neighbouring axes that are both stretched or both kept, innermost first.
	type run struct{ length, stride int }
	var runs []run
	from, stride := src.Shape(), 1
	for axis, s := range slices.Backward(shape) {
		r := run{length: s}
		if len(from) > 0 && from[axis] > 1 {
			r.stride, stride = stride, stride*r.length
		}
		if last := len(runs) - 1; last >= 0 && (runs[last].stride == 0) == (r.stride == 0) {
			runs[last].length *= r.length
		} else if r.length > 1 {
			runs = append(runs, r)
		}
	}
	runs = append(runs, run{length: 1}) // so that there are two
	items, inner, outer := dense.Data[T](src), runs[0], runs[1:]
	return func(dst []T, offset int) {
		for len(dst) > 0 {
			line, start := offset/inner.length, offset%inner.length
			at, rest := start*inner.stride, line
			for _, r := range outer {
				at, rest = at+rest%r.length*r.stride, rest/r.length
			}
			rows, cols := 1, min(len(dst), inner.length-start)
			if cols == inner.length {
				rows = min(len(dst)/cols, outer[0].length-line%outer[0].length)
			}
			if block := vec.NewMatrix(rows, cols, dst); inner.stride == 0 {
				vec.FillRows(block, items[at:], outer[0].stride)
			} else {
				vec.Copy(block, vec.Spaced(rows, cols, 0, items[at:]))
			}
			dst, offset = dst[rows*cols:], offset+rows*cols
		}
	}
}

// Period is the number of items after which from, broadcast to shape, repeats itself.
func Period(from, shape tensor.Shape) int {
	for axis, n := range from {
		if n > 1 {
			return dense.Size(shape[axis:])
		}
	}
	return 1
}
