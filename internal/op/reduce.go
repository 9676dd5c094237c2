package op

import (
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// Sum adds along the marked axes, which keep length 1.
func Sum(x *Node, along []bool) *Node { return reduceRuns(vec.Add, x, along) }

// Max is the largest item along the marked axes, which keep length 1.
func Max(x *Node, along []bool) *Node { return reduceRuns(vec.Maximum, x, along) }

// reduceRuns reduces each run of neighbouring axes at once.
func reduceRuns(merge vec.Func, x *Node, along []bool) *Node {
	shape := ShapeOf(x)
	for to := len(shape); to > 0; to-- {
		from := to
		for from > 0 && along[from-1] {
			from--
		}
		if dense.Size(shape[from:to]) > 1 {
			x = Apply(reduction{merge, from, to}, x)
		}
		to = from
	}
	return x
}

// A reduction merges the axes from ≤ axis < to.
type reduction struct {
	merge    vec.Func // Add or Maximum
	from, to int
}

func (p reduction) String() string {
	if p.merge == vec.Add {
		return "Sum"
	}
	return "Max"
}

func (p reduction) Shape(in []tensor.Shape) (tensor.Shape, error) {
	shape := in[0].Clone()
	for axis := p.from; axis < p.to; axis++ {
		shape[axis] = 1
	}
	return shape, nil
}

func (p reduction) Derivative(int) Rule {
	return func(in []*Node, out, grad *Node) *Node {
		shape := in[0].Shape()
		if p.merge == vec.Add {
			return Broadcast(grad, shape)
		}
		// Ties share the gradient.
		won := Map(vec.Equal, in[0], Broadcast(out, shape))
		share := Map(vec.Div, grad, Apply(reduction{vec.Add, p.from, p.to}, won))
		return Map(vec.Gate, Broadcast(share, shape), won)
	}
}

func (p reduction) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	return bindAs(p, out, in, bindReduction[float32], bindReduction[float64])
}

const (
	reduceGrain = 1 << 16 // items that are worth a thread
	bandWidth   = 512     // columns reduced together
	leafRows    = 128     // rows added in sequence; more are halved, so that rounding errors grow as log n
)

// bindReduction sees the operand as outer×n×inner. A unit of work is one band of columns of one n×inner matrix.
func bindReduction[T vec.Float](p reduction, out *tensor.Dense, in []*tensor.Dense) Kernel {
	shape, dst, src := in[0].Shape(), dense.Data[T](out), dense.Data[T](in[0])
	n, inner := dense.Size(shape[p.from:p.to]), dense.Size(shape[p.to:])
	bands := parallel.Parts(inner, bandWidth)
	units, grain := len(dst)/inner*bands, max(1, reduceGrain/(n*min(inner, bandWidth)))

	task := parallel.Func(func(part int) {
		first, end := parallel.Span(part, units, grain)
		switch {
		case inner > 1:
			for unit := first; unit < end; unit++ {
				i := unit / bands
				j0, j1 := parallel.Span(unit%bands, inner, bandWidth)
				mergeRows(p.merge, dst[i*inner:][j0:j1], vec.NewMatrix(n, inner, src[i*n*inner:]).Block(0, n, j0, j1))
			}
		case p.merge == vec.Add:
			vec.RowSums(dst[first:end], vec.NewMatrix(end-first, n, src[first*n:]))
		default:
			vec.RowMaxima(dst[first:end], vec.NewMatrix(end-first, n, src[first*n:]))
		}
	})
	return spreading(parallel.Parts(units, grain), task)
}

func mergeRows[T vec.Float](merge vec.Func, dst []T, m vec.Matrix[T]) {
	if m.Rows > leafRows {
		lower := vec.Borrow[T](len(dst))
		defer vec.Return(lower)
		mergeRows(merge, dst, m.Strip(0, m.Rows/2))
		mergeRows(merge, lower, m.Strip(m.Rows/2, m.Rows))
		vec.Map(merge, dst, dst, lower)
		return
	}
	if copy(dst, m.Row(0)); merge == vec.Add && m.Rows > 1 {
		vec.AddRows(vec.Spaced(m.Rows-1, m.Cols, 0, dst), m.Strip(1, m.Rows))
		return
	}
	for i := 1; i < m.Rows; i++ {
		vec.Map(merge, dst, dst, m.Row(i))
	}
}
