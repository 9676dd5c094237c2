package graph

import (
	"fmt"
	"math"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
)

// Sum adds along the given axes, which keep length 1. A negative axis counts
// from the last. Without axes it adds everything and returns a scalar.
func Sum(x *Node, axes ...int) *Node { return reduce(op.Sum, x, axes) }

// Max returns the largest item along the axes, as Sum reads them. Ties share the gradient.
func Max(x *Node, axes ...int) *Node { return reduce(op.Max, x, axes) }

// Mean averages along the axes, as Sum reads them.
func Mean(x *Node, axes ...int) *Node {
	sum := Sum(x, axes...)
	return Scale(sum, float64(dense.Size(sum.Shape()))/float64(dense.Size(op.ShapeOf(x))))
}

// LogSumExp returns log Σ eˣ along the axes, as Sum reads them, without overflow.
func LogSumExp(x *Node, axes ...int) *Node {
	peak := finitePeak(x, axes)
	return Add(Log(Sum(Exp(Sub(x, peak)), axes...)), peak)
}

// LogSoftmax returns x − log Σ eˣ along an axis.
func LogSoftmax(x *Node, axis int) *Node {
	shifted := Sub(x, finitePeak(x, []int{axis}))
	return Sub(shifted, Log(Sum(Exp(shifted), axis)))
}

// Softmax returns eˣ / Σ eˣ along an axis.
func Softmax(x *Node, axis int) *Node {
	e := Exp(Sub(x, finitePeak(x, []int{axis})))
	return Div(e, Sum(e, axis))
}

// finitePeak is the maximum to subtract before Exp. It is clamped, because ∞ − ∞ is NaN.
func finitePeak(x *Node, axes []int) *Node {
	peak, largest := StopGradient(Max(x, axes...)), math.MaxFloat64
	if peak.Dtype() == tensor.Float32 {
		largest = math.MaxFloat32
	}
	return Minimum(Maximum(peak, Scalar(peak, -largest)), Scalar(peak, largest))
}

func reduce(f func(*Node, []bool) *Node, x *Node, axes []int) *Node {
	if failed := op.FirstFailed(x); failed != nil {
		return failed
	}
	if len(axes) == 0 {
		return Reshape(f(Reshape(x, -1), []bool{true}))
	}
	along := make([]bool, x.Dims())
	for _, axis := range axes {
		at := axis
		if at < 0 {
			at += len(along)
		}
		if at < 0 || at >= len(along) || along[at] {
			return op.Fail(x, fmt.Errorf("the axes %v do not suit the shape %v; name each once, from 0 to %d", axes, x.Shape(), len(along)-1))
		}
		along[at] = true
	}
	return f(x, along)
}
