package graph

import (
	"cmp"
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/op"
)

// A Window says how a filter moves over N×C×H×W images, along both axes. The zero value steps by 1 without padding.
type Window struct {
	Stride   int // 0 means 1
	Padding  int // zeros on each side
	Dilation int // the distance between a filter's taps; 0 means 1
	Extra    int // rows and columns that ConvTranspose2D adds at the far sides
}

func (w Window) steps() (stride, dilation int) { return cmp.Or(w.Stride, 1), cmp.Or(w.Dilation, 1) }

// patches is the layout, within padded images, of what the filter sees: N×C×kh×kw×rows×cols.
func (w Window) patches(padded tensor.Shape, kh, kw int) op.Layout {
	stride, dilation := w.steps()
	places := func(length, taps int) int { return (length - dilation*(taps-1) - 1 + stride) / stride }
	whole, width := op.LayoutOf(padded), padded[3]
	return op.Layout{
		Shape:   tensor.Shape{padded[0], padded[1], kh, kw, places(padded[2], kh), places(width, kw)},
		Strides: []int{whole.Strides[0], whole.Strides[1], dilation * width, dilation, stride * width, stride},
	}
}

// interior is the layout of the images within their padding.
func (w Window) interior(padded tensor.Shape) op.Layout {
	l := op.LayoutOf(padded)
	l.Shape[2], l.Shape[3], l.Offset = padded[2]-2*w.Padding, padded[3]-2*w.Padding, w.Padding*(padded[3]+1)
	return l
}

func (w Window) check(x *Node) *Node {
	if failed := op.FirstFailed(x); failed != nil {
		return failed
	}
	if x.Dims() != 4 || min(w.Stride, w.Padding, w.Dilation, w.Extra) < 0 {
		return op.Fail(x, fmt.Errorf("the shape is %v and the window %+v; want images as N×C×H×W, and no negative setting", x.Shape(), w))
	}
	return nil
}

// unfold returns the patches of x.
func (w Window) unfold(x *Node, kh, kw int) *Node {
	if failed := w.check(x); failed != nil {
		return failed
	}
	padded := x.Shape()
	padded[2], padded[3] = padded[2]+2*w.Padding, padded[3]+2*w.Padding
	l := w.patches(padded, kh, kw)
	if min(kh, kw, l.Shape[4], l.Shape[5]) < 1 {
		return op.Fail(x, fmt.Errorf("a %d×%d filter with the window %+v does not fit images of %v; pad them, or use a smaller one", kh, kw, w, x.Shape()))
	}
	if w.Padding > 0 {
		x = op.Place(x, w.interior(padded), padded)
	}
	return op.Pick(x, l)
}

// checkFilters wants the channels of x along the given axis of filters.
func checkFilters(x, filters *Node, axis int, want string) *Node {
	if failed := op.FirstFailed(x, filters); failed != nil {
		return failed
	}
	if x.Dims() != 4 || filters.Dims() != 4 || filters.Shape()[axis] != x.Shape()[1] {
		return op.Fail(x, fmt.Errorf("the shapes are %v and %v; want images as N×C×H×W and filters as %s", x.Shape(), filters.Shape(), want))
	}
	return nil
}

// Conv2D correlates images (N×C×H×W) with filters (O×C×kh×kw), as PyTorch's conv2d does, giving O channels.
func Conv2D(x, filters *Node, w Window) *Node {
	if failed := checkFilters(x, filters, 1, "O×C×kh×kw"); failed != nil {
		return failed
	}
	f := filters.Shape()
	patches := w.unfold(x, f[2], f[3])
	if op.Failure(patches) != nil {
		return patches
	}
	p := patches.Shape()
	switch stride, _ := w.steps(); {
	case stride == 1 && w.Padding == 0 && f[2]*f[3] == 1: // the image is its own patches
		patches = x
	case stride == 1 && 2*f[0] < f[1]:
		return w.narrowing(x, filters, p[4], p[5])
	}
	return Reshape(MatMul(Reshape(filters, f[0], -1), Reshape(patches, p[0], -1, p[4]*p[5])), p[0], f[0], p[4], p[5])
}

// narrowing is Conv2D with stride 1 that applies each tap to the whole image, and then adds the results up, each shifted
// by its tap. Its buffers grow with the output channels, where patches would grow with the input's.
func (w Window) narrowing(x, filters *Node, rows, cols int) *Node {
	s, f := x.Shape(), filters.Shape()
	// With the filters turned by half a circle, a later tap lands further down and to the right.
	count := f[2] * f[3]
	backwards := Shift(Neg(counting(x, []int{count}, 0)), float64(count-1))
	turned := op.Gather(Transpose(Reshape(filters, f[0], f[1], count)), backwards, 1)
	taps := MatMul(Reshape(turned, -1, f[1]), Reshape(x, s[0], s[1], -1))
	_, dilation := w.steps()
	above, left := dilation*(f[2]-1), dilation*(f[3]-1)
	padded := tensor.Shape{s[0], f[0], s[2] + above + 2*w.Padding, s[3] + left + 2*w.Padding}
	scattered := w.patches(padded, f[2], f[3])
	scattered.Shape[4], scattered.Shape[5], scattered.Offset = s[2], s[3], w.Padding*(padded[3]+1)
	kept := op.LayoutOf(padded)
	kept.Shape[2], kept.Shape[3], kept.Offset = rows, cols, above*padded[3]+left
	return op.Pick(op.Place(taps, scattered, padded), kept)
}

// ConvTranspose2D is the adjoint of Conv2D, with filters as C×O×kh×kw. A length n
// becomes (n − 1)·Stride + Dilation·(k − 1) + 1 − 2·Padding + Extra: k = 4, Stride 2 and Padding 1 double it.
func ConvTranspose2D(x, filters *Node, w Window) *Node {
	if failed := cmp.Or(checkFilters(x, filters, 0, "C×O×kh×kw"), w.check(x)); failed != nil {
		return failed
	}
	s, f := x.Shape(), filters.Shape()
	stride, dilation := w.steps()
	padded := tensor.Shape{s[0], f[1], (s[2]-1)*stride + dilation*(f[2]-1) + 1 + w.Extra, (s[3]-1)*stride + dilation*(f[3]-1) + 1 + w.Extra}
	if min(padded[2], padded[3]) <= 2*w.Padding {
		return op.Fail(x, fmt.Errorf("a padding of %d leaves nothing of %v; lower it", w.Padding, padded))
	}
	patches := MatMul(Transpose(Reshape(filters, f[0], -1)), Reshape(x, s[0], s[1], -1))
	l := w.patches(padded, f[2], f[3])
	l.Shape[4], l.Shape[5] = s[2], s[3]
	return op.Pick(op.Place(patches, l, padded), w.interior(padded))
}

// MaxPool2D takes the largest item of each size×size patch of images, stride apart. Ties share the gradient.
func MaxPool2D(x *Node, size, stride int) *Node { return pool(Max, x, size, stride) }

// MeanPool2D averages each size×size patch of images, stride apart.
func MeanPool2D(x *Node, size, stride int) *Node { return pool(Mean, x, size, stride) }

func pool(reduce func(*Node, ...int) *Node, x *Node, size, stride int) *Node {
	patches := Window{Stride: stride}.unfold(x, size, size)
	if op.Failure(patches) != nil {
		return patches
	}
	p := patches.Shape()
	return Reshape(reduce(patches, 2, 3), p[0], p[1], p[4], p[5])
}
