// Package attention holds the CPU's kernels for softmax(scale·Q·Kᵀ)·V and its gradients.
//
// The kernels take a block of queries at a time, and the gradient recomputes the attention weights instead of storing
// them, so memory grows only linearly with the sequence length. A "head" here is one index of the batch axes: it has
// one matrix each of queries, keys and values.
package attention

import (
	"math"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/cpu"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

const block = 48 // queries

// Forward computes attention. Its operands are the queries, keys and values, which have equal batch axes, and then a
// mask if Masked is set. The mask has the same rank, and its axes of length 1 are broadcast.
type Forward struct {
	Scale          float64
	Causal, Masked bool
}

// Gradient takes the operands of Forward, and then the gradient of its result.
// It gives the gradients of the queries, the keys and the values, end to end in one vector.
type Gradient struct{ Forward }

// Bind implements cpu.Binder.
func (f Forward) Bind(out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
	return dense.ByType(out, bindForward[float32], bindForward[float64])(f, out, in)
}

// Bind implements cpu.Binder.
func (g Gradient) Bind(out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
	return dense.ByType(out, bindGradient[float32], bindGradient[float64])(g.Forward, out, in)
}

// heads holds the operands. Each of q, k and v has one matrix for each head, one after the other.
type heads[T vec.Float] struct {
	Forward
	count, queries, keys, width, valueWidth int
	q, k, v, mask                           []T
	maskRows                                ir.Layout
	hide                                    vec.BlockKernel[T]
	hidden                                  T
}

func newHeads[T vec.Float](f Forward, in []*tensor.Dense) *heads[T] {
	q, v := in[0].Shape(), in[2].Shape()
	last := len(q) - 1
	h := &heads[T]{
		Forward: f, count: ir.Size(q[:last-1]), queries: q[last-1], keys: v[last-1], width: q[last], valueWidth: v[last],
		q: dense.Data[T](in[0]), k: dense.Data[T](in[1]), v: dense.Data[T](in[2]), hidden: T(math.Inf(-1)),
	}
	if f.Masked {
		l := ir.Contiguous(in[3].Shape()).Broadcast(append(q[:last:last], h.keys))
		h.mask, h.maskRows = dense.Data[T](in[3]), l.Axes(0, last)
		h.hide = vec.SelectBlock[T](vec.Columns(4 | (1 - l.Strides[last]))) // −Inf is always broadcast along a row, and the mask may be
	}
	return h
}

func matrix[T vec.Float](items []T, head, rows, cols int) vec.Matrix[T] {
	return vec.NewMatrix(rows, cols, items[head*rows*cols:])
}

// visible returns how many keys a query may see before the mask is applied. The last query sees all keys.
func (h *heads[T]) visible(query int) int {
	if !h.Causal {
		return h.keys
	}
	return max(0, query+1+h.keys-h.queries)
}

// weights computes, in space, the attention weights of the queries from ≤ query < to of one head. It has a column for
// each key that the last of those queries sees. packed holds Kᵀ as vec.Pack writes it.
func (h *heads[T]) weights(space, packed []T, head, from, to int) vec.Matrix[T] {
	w := vec.NewMatrix(to-from, max(1, h.visible(to-1)), space)
	vec.Product(w, T(h.Scale), matrix(h.q, head, h.queries, h.width).Strip(from, to), vec.Packed(h.width, w.Cols, packed))
	for query := from; query < to; query++ {
		row := w.Row(query - from)
		clear(row[h.visible(query):])
		row = row[:h.visible(query)]
		if h.Masked && len(row) > 0 {
			h.hide(&row[0], &h.mask[h.maskRows.At(head*h.queries+query)], &row[0], &h.hidden, 0, 0, 0, 0, 1, len(row))
		}
		softmax(row)
	}
	return w
}

// softmax works in place. It gives zeros if all scores are −Inf. If some are +Inf, they share the weight equally.
func softmax[T vec.Float](row []T) {
	peak := vec.Max(row)
	switch {
	case math.IsInf(float64(peak), -1):
		clear(row)
		return
	case math.IsInf(float64(peak), 1):
		for i, score := range row {
			row[i] = 0
			if score == peak {
				row[i] = 1
			}
		}
	default:
		vec.Affine(row, row, 1, -peak)
		vec.Map(vec.Exp, row, row, nil)
	}
	vec.Affine(row, row, T(1/vec.Sum(row)), 0)
}

// packedTranspose returns scratch that holds the transpose of m, packed.
func packedTranspose[T vec.Float](m vec.Matrix[T]) []T {
	packed := vec.Borrow[T](vec.PackedSize(m.Cols, m.Rows))
	vec.Pack(packed, m.T())
	return packed
}

func run(tasks int, task parallel.Func) cpu.Kernel {
	return func() error {
		parallel.For(tasks, task)
		return nil
	}
}

func bindForward[T vec.Float](f Forward, out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
	const stretch = 8 * block // queries in a task
	h, results := newHeads[T](f, in), dense.Data[T](out)
	stretches := parallel.Parts(h.queries, stretch)
	return run(h.count*stretches, func(task int) {
		head := task / stretches
		keys, space := packedTranspose(matrix(h.k, head, h.keys, h.width)), vec.Borrow[T](block*h.keys)
		defer vec.Return(keys)
		defer vec.Return(space)
		values, result := matrix(h.v, head, h.keys, h.valueWidth), matrix(results, head, h.queries, h.valueWidth)
		for from, end := parallel.Span(task%stretches, h.queries, stretch); from < end; from += block {
			to := min(from+block, end)
			w := h.weights(space, keys, head, from, to)
			vec.Product(result.Strip(from, to), 1, w, values.Strip(0, w.Cols))
		}
	})
}

// bindGradient returns the kernel of the gradients. With the weights W and the result's gradient G, let D = G·Vᵀ and
// S = scale·W∘(D − Σ W∘D), where the sum runs along each row. The gradients of Q, K and V are S·K, Sᵀ·Q and Wᵀ·G.
func bindGradient[T vec.Float](f Forward, out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
	h, grads, all := newHeads[T](f, in), dense.Data[T](in[len(in)-1]), dense.Data[T](out)
	return run(h.count, func(head int) {
		q, k, v := matrix(h.q, head, h.queries, h.width), matrix(h.k, head, h.keys, h.width), matrix(h.v, head, h.keys, h.valueWidth)
		gradQ, gradK, gradV := matrix(all, head, q.Rows, q.Cols), matrix(all[len(h.q):], head, k.Rows, k.Cols), matrix(all[len(h.q)+len(h.k):], head, v.Rows, v.Cols)
		keys, values, space := packedTranspose(k), packedTranspose(v), vec.Borrow[T](2*block*h.keys)
		defer vec.Return(keys)
		defer vec.Return(values)
		defer vec.Return(space)
		clear(gradK.Data)
		clear(gradV.Data)
		for from := 0; from < h.queries; from += block {
			to := min(from+block, h.queries)
			w, g := h.weights(space, keys, head, from, to), matrix(grads, head, h.queries, h.valueWidth).Strip(from, to)
			s := vec.NewMatrix(w.Rows, w.Cols, space[block*h.keys:])
			vec.Product(s, 1, g, vec.Packed(v.Cols, w.Cols, values))
			for i := range s.Rows {
				vec.Affine(s.Row(i), s.Row(i), 1, T(-vec.Dot(w.Row(i), s.Row(i))))
			}
			vec.Map(vec.Mul, s.Data, s.Data, w.Data)
			vec.Product(gradQ.Strip(from, to), T(h.Scale), s, k.Strip(0, w.Cols))
			vec.AddProduct(gradK.Strip(0, w.Cols), T(h.Scale), s.T(), q.Strip(from, to))
			vec.AddProduct(gradV.Strip(0, w.Cols), 1, w.T(), g)
		}
	})
}
