package graph

import (
	"fmt"
	"slices"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
)

// Sum adds along the given axes, which keep length 1. A negative axis counts
// from the last. Without axes it adds everything and returns a scalar.
func Sum(x *Node, axes ...int) *Node { return reduce(op.Sum, x, axes) }

// Max returns the largest item along the axes, as Sum reads them. Ties share the gradient.
func Max(x *Node, axes ...int) *Node { return reduce(op.Max, x, axes) }

// Min returns the smallest item along the axes, as Sum reads them. Ties share the gradient.
func Min(x *Node, axes ...int) *Node { return Neg(Max(Neg(x), axes...)) }

// Variance returns the mean squared deviation along the axes, as Sum reads them. It divides by the count.
func Variance(x *Node, axes ...int) *Node { return Mean(Square(Sub(x, Mean(x, axes...))), axes...) }

// Std returns the root of Variance. Its gradient at 0 is 0.
func Std(x *Node, axes ...int) *Node { return safeSqrt(Variance(x, axes...)) }

// CumSum returns the running sum along an axis.
func CumSum(x *Node, axis int) *Node {
	at, failed := axisOf(x, axis)
	if failed != nil {
		return failed
	}
	return op.CumSum(x, at, false)
}

// Norm returns √Σx² along the axes, as Sum reads them. Its gradient at 0 is 0.
func Norm(x *Node, axes ...int) *Node { return safeSqrt(Sum(Square(x), axes...)) }

func safeSqrt(x *Node) *Node {
	zero := Equal(x, Scalar(x, 0))
	return Sub(Sqrt(Add(x, zero)), zero)
}

// ArgMax returns the index of the first largest item, or first NaN, along an axis, which keeps length 1. It has no gradient.
func ArgMax(x *Node, axis int) *Node {
	at, failed := axisOf(x, axis)
	if failed != nil {
		return failed
	}
	index := op.Iota(x, x.Shape(), at)
	return Min(Where(Add(Equal(x, Max(x, at)), Not(Equal(x, x))), index, Scalar(x, float64(x.Shape()[at]))), at)
}

// Mean averages along the axes, as Sum reads them.
func Mean(x *Node, axes ...int) *Node {
	sum := Sum(x, axes...)
	return Scale(sum, float64(dense.Size(sum.Shape()))/float64(dense.Size(op.ShapeOf(x))))
}

func reduce(f func(*Node, []int) *Node, x *Node, axes []int) *Node {
	if failed := op.FirstFailed(x); failed != nil {
		return failed
	}
	if len(axes) == 0 {
		return Reshape(f(x, op.AllAxes(x)))
	}
	var along []int
	for _, axis := range axes {
		at, failed := axisOf(x, axis)
		if failed != nil {
			return failed
		}
		if slices.Contains(along, at) {
			return op.Fail(x, fmt.Errorf("the axes %v name one twice", axes))
		}
		along = append(along, at)
	}
	return op.Distinct(f(x, along), x)
}
