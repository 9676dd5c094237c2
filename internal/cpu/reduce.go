package cpu

import (
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/passes"
	"github.com/reef/reef/internal/vec"
)

const (
	leafRows = 128 // the most rows added in sequence; more are summed pairwise, so that rounding errors grow as log n
	fewTerms = 8   // with fewer terms, a call for each result costs too much, so each term is added to all results at once
)

// A reduction takes the sum or maximum along the middle axis of outer×n×inner items.
type reduction[T vec.Float] struct {
	dst, src           place[T]
	merge              vec.Func // Add or Maximum
	mergeRows          vec.BlockKernel[T]
	n, inner           int
	start, gap, stride int // in the operand: the first item's offset, and the distances between matrices and between rows
}

func bindReduction[T vec.Float](m *memory, g *group, s *passes.Step) rowKernel {
	x := s.Operands[0]
	r := &reduction[T]{
		dst: placeOf[T](m, s.Instruction), src: placeOf[T](m, x.Of), merge: vec.Add,
		n: x.Shape[1], inner: x.Shape[2], start: x.Offset, gap: x.Strides[0], stride: x.Strides[1],
	}
	if s.Code == ir.Max {
		r.merge = vec.Maximum
	}
	r.mergeRows = vec.MapBlock[T](r.merge, 0)
	switch {
	case s.Accumulates:
		sums := newPartials[T](m, g, s)
		return func(f frame, from, to int) { r.accumulate(f, sums.of(f), from, to) }
	case r.inner == 1:
		return r.alongRows
	case s.Rows > s.Shape[0]:
		return r.downSomeColumns
	}
	return r.downColumns
}

func (r *reduction[T]) alongRows(f frame, from, to int) {
	dst, x := r.dst.items(f, from, to-from), r.src.matrix(f, r.start+from*r.gap, to-from, r.n, r.gap)
	switch {
	case r.merge == vec.Maximum:
		vec.RowMaxima(dst, x)
	case r.n >= fewTerms:
		vec.RowSums(dst, x)
	default:
		for k := range r.n {
			moveItems(dst, x.Data[k:], 1, r.gap, len(dst), k > 0)
		}
	}
}

func (r *reduction[T]) downColumns(f frame, from, to int) {
	if r.n >= fewTerms {
		r.downSomeColumns(f, from*r.inner, to*r.inner)
		return
	}
	dst, first := r.dst.at(f, from*r.inner), r.start+from*r.gap
	sofar, stride := r.src.at(f, first), r.gap
	for k := 1; k < r.n; k++ {
		r.mergeRows(dst, sofar, r.src.at(f, first+k*r.stride), nil, r.inner, stride, r.gap, 0, to-from, r.inner)
		sofar, stride = dst, r.inner
	}
}

// downSomeColumns computes the items from ≤ item < to of the result, which need not be whole rows of it.
func (r *reduction[T]) downSomeColumns(f frame, from, to int) {
	const band = 1024 // columns whose results stay in the L1 cache
	for from < to {
		i, j := from/r.inner, from%r.inner
		cols := min(to-from, r.inner-j, band)
		r.fold(r.dst.items(f, from, cols), r.src.items(f, r.start+i*r.gap+j, (r.n-1)*r.stride+cols), r.n, r.stride)
		from += cols
	}
}

// fold sets dst to the elementwise sum or maximum of n rows of x, which start stride items apart.
func (r *reduction[T]) fold(dst, x []T, n, stride int) {
	if n > leafRows {
		lower := vec.Borrow[T](len(dst))
		defer vec.Return(lower)
		r.fold(dst, x, n/2, stride)
		r.fold(lower, x[n/2*stride:], n-n/2, stride)
		vec.Map(r.merge, dst, dst, lower)
		return
	}
	copy(dst, x)
	if n > 1 {
		r.mergeRows(&dst[0], &dst[0], &x[stride], nil, 0, 0, stride, 0, n-1, len(dst))
	}
}

func (r *reduction[T]) accumulate(f frame, sum []T, from, to int) {
	x := r.src.items(f, r.start+from*r.stride, (to-from-1)*r.stride+r.inner)
	switch {
	case r.inner == 1:
		sum[0] += T(vec.Sum(x))
	case to-from <= fewTerms:
		r.mergeRows(&sum[0], &sum[0], &x[0], nil, 0, 0, r.stride, 0, to-from, r.inner)
	default:
		part := vec.Borrow[T](r.inner)
		defer vec.Return(part)
		r.fold(part, x, to-from, r.stride)
		vec.Map(vec.Add, sum, sum, part)
	}
}

// An accumulator keeps one partial sum for each task of a group. finish adds them in a fixed order, so the result does
// not depend on the threads.
type accumulator interface {
	begin()
	finish()
}

type partials[T vec.Float] struct {
	reduction[T]
	total, all           []T
	tasks, block, spaced int
}

func newPartials[T vec.Float](m *memory, g *group, s *passes.Step) *partials[T] {
	const line = 16 // items that keep two tasks off one line of the cache
	dst := placeOf[T](m, s.Instruction)
	p := &partials[T]{total: dst.items(frame{}, 0, s.Size()), tasks: g.tasks, block: g.Block, spaced: (s.Size() + line - 1) / line * line}
	p.merge, p.mergeRows = vec.Add, vec.MapBlock[T](vec.Add, 0)
	g.sums = append(g.sums, p)
	return p
}

func (p *partials[T]) of(f frame) []T { return p.all[f.block/p.block*p.spaced:][:len(p.total)] }

func (p *partials[T]) begin() {
	p.all = p.total
	if p.tasks > 1 {
		p.all = vec.Borrow[T](p.tasks * p.spaced)
	}
	clear(p.all)
}

func (p *partials[T]) finish() {
	if p.tasks > 1 {
		p.fold(p.total, p.all, p.tasks, p.spaced)
		vec.Return(p.all)
	}
}
