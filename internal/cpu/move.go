package cpu

import (
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/passes"
	"github.com/reef/reef/internal/vec"
)

// Copying returns the kernel that copies src to dst.
func Copying(dst, src *tensor.Dense) Kernel {
	return func() error {
		dense.Copy(dst, src)
		return nil
	}
}

// A mover copies, or adds, the items of one layout to those of another.
type mover[T vec.Float] struct {
	*sweep
	dst, src place[T]
	items    int // in one of the step's rows
	adding   bool
}

func newMover[T vec.Float](m *memory, s *passes.Step, target ir.Layout, x ir.Operand, adding bool) *mover[T] {
	return &mover[T]{newSweep(target, x.Layout), placeOf[T](m, s.Instruction), placeOf[T](m, x.Of), x.Size() / s.Rows, adding}
}

func bindCopy[T vec.Float](m *memory, s *passes.Step) rowKernel {
	return newMover[T](m, s, s.Whole().Layout, s.Operands[0], false).run
}

func bindPlace[T vec.Float](m *memory, s *passes.Step) rowKernel {
	dst, items, covered := placeOf[T](m, s.Instruction), s.Size()/s.Rows, covers(s)
	pieces := make([]*mover[T], len(s.Operands))
	for i, target := range s.Layouts {
		pieces[i] = newMover[T](m, s, target, s.Operands[i], !covered && (i > 0 || !target.Distinct()))
	}
	if covered && s.Rows == 1 && len(pieces) > 1 && s.Bytes() >= sharedBytes {
		return (&joining[T]{pieces: pieces}).run
	}
	return func(f frame, from, to int) {
		if !covered {
			clear(dst.items(f, from*items, (to-from)*items))
		}
		for _, piece := range pieces {
			piece.run(f, from, to)
		}
	}
}

// sharedBytes is the size from which a copy is worth splitting among threads.
const sharedBytes = 1 << 18

// A joining copies the pieces of a Place in parallel, one task for each. The Place has a single row, in which the
// pieces lie end to end.
type joining[T vec.Float] struct {
	pieces []*mover[T]
	frame  frame
}

func (j *joining[T]) run(f frame, _, _ int) {
	j.frame = f
	parallel.For(len(j.pieces), j)
}

func (j *joining[T]) Do(piece int) { j.pieces[piece].run(j.frame, 0, 1) }

// covers reports whether the pieces of a Place lie end to end in each of its rows, and fill it.
func covers(s *passes.Step) bool {
	end := 0
	for _, l := range slices.SortedFunc(slices.Values(s.Layouts), func(a, b ir.Layout) int { return a.Offset - b.Offset }) {
		length := l.Size() / s.Rows
		if row, ok := l.Then(ir.Contiguous([]int{length})); !ok || !row.IsContiguous() || l.Offset != end {
			return false
		}
		end += length
	}
	return end == s.Size()/s.Rows
}

func (v *mover[T]) run(f frame, from, to int) {
	var at [maxSwept]int
	for from, to = from*v.items, to*v.items; from < to; {
		rows, cols := v.piece(from, to, &at)
		planes := 1
		if rows == v.rows && cols == v.cols && len(v.outer) > 0 {
			planes = min((to-from)/(rows*cols), v.outer[0]-from/(rows*cols)%v.outer[0])
		}
		v.movePlanes(f, at[0], at[1], planes, rows, cols)
		from += planes * rows * cols
	}
}

// movePlanes moves several consecutive matrices. They may be small, so it uses a single kernel call where it can.
func (v *mover[T]) movePlanes(f frame, to, from, planes, rows, cols int) {
	var gaps [maxSwept]int
	if planes > 1 {
		gaps = v.outerStrides[0]
	}
	if v.adding || v.colStride[0] != 1 || v.colStride[1] != 1 {
		for i := range planes {
			v.move(f, to+i*gaps[0], from+i*gaps[1], rows, cols)
		}
		return
	}
	view := func(p *place[T], first, side int) vec.Planes[T] {
		reach := (planes-1)*gaps[side] + (rows-1)*v.rowStride[side] + cols
		return vec.Planes[T]{Data: p.items(f, first, reach), Gap: gaps[side], Stride: v.rowStride[side]}
	}
	vec.CopyPlanes(view(&v.dst, to, 0), view(&v.src, from, 1), planes, rows, cols)
}

// move moves one matrix in the cases that vec.CopyPlanes cannot handle: adding, broadcasting, transposing and strided
// rows.
func (v *mover[T]) move(f frame, to, from, rows, cols int) {
	const shortRow = 4 // a kernel spends longer on the end of such a row than a plain loop on all of it
	down, across := &v.rowStride, &v.colStride
	vector := across[0] == 1 && cols > shortRow
	switch {
	case vector && across[1] == 1:
		vec.AddRows(v.dst.matrix(f, to, rows, cols, down[0]), v.src.matrix(f, from, rows, cols, down[1]))
	case vector && across[1] == 0 && !v.adding:
		vec.FillRows(v.dst.matrix(f, to, rows, cols, down[0]), v.src.items(f, from, (rows-1)*down[1]+1), down[1])
	case vector && down[1] == 1 && !v.adding:
		vec.Copy(v.dst.matrix(f, to, rows, cols, down[0]), v.src.matrix(f, from, cols, rows, across[1]).T())
	default:
		dst := v.dst.items(f, to, (rows-1)*down[0]+(cols-1)*across[0]+1)
		src := v.src.items(f, from, (rows-1)*down[1]+(cols-1)*across[1]+1)
		if rows > cols && cols <= shortRow && across[0] > 0 && down[0] >= cols*across[0] {
			rows, cols, down, across = cols, rows, across, down
		}
		for i := range rows {
			moveItems(dst[i*down[0]:], src[i*down[1]:], across[0], across[1], cols, v.adding)
		}
	}
}

func moveItems[T vec.Float](dst, src []T, dstStep, srcStep, n int, adding bool) {
	if adding {
		for i := range n {
			dst[i*dstStep] += src[i*srcStep]
		}
		return
	}
	for i := range n {
		dst[i*dstStep] = src[i*srcStep]
	}
}
