package cpu

import (
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/passes"
	"github.com/reef/reef/internal/vec"
)

// matrices views the last two axes of an operand as a batch of matrices.
type matrices[T vec.Float] struct {
	place[T]
	batch                ir.Layout
	rows, cols           int
	rowStride, colStride int
	packed               bool
}

func matricesOf[T vec.Float](m *memory, o ir.Operand) *matrices[T] {
	rank := len(o.Shape)
	return &matrices[T]{placeOf[T](m, o.Of), o.Axes(0, rank-2).Merged(), o.Shape[rank-2], o.Shape[rank-1], o.Strides[rank-2], o.Strides[rank-1], false}
}

// strip returns the rows from ≤ row < to of matrix i.
func (x *matrices[T]) strip(f frame, i, from, to int) vec.Matrix[T] {
	first := x.batch.At(i) + from*x.rowStride
	switch {
	case x.packed:
		return vec.Packed(x.rows, x.cols, x.items(f, first, vec.PackedSize(x.rows, x.cols)))
	case x.colStride == 1 || x.cols == 1:
		return x.matrix(f, first, to-from, x.cols, x.rowStride)
	}
	return x.matrix(f, first, x.cols, to-from, x.colStride).T()
}

func bindProduct[T vec.Float](m *memory, g *group, s *passes.Step) rowKernel {
	a, c := matricesOf[T](m, s.Operands[0]), matricesOf[T](m, s.Whole())
	b := &matrices[T]{place: placeOf[T](m, s.Operands[1].Of), rows: a.cols, cols: c.cols, packed: true}
	if s.Operands[1].Of.Code != ir.Pack {
		b = matricesOf[T](m, s.Operands[1])
	}
	if s.Accumulates {
		sums := newPartials[T](m, g, s)
		return func(f frame, from, to int) {
			for i := from; i < to; i++ {
				vec.AddProduct(vec.NewMatrix(c.rows, c.cols, sums.of(f)), 1, a.strip(f, i, 0, a.rows), b.strip(f, i, 0, b.rows))
			}
		}
	}
	per := s.Size() / c.cols / s.Rows // rows of the matrices in one of the step's
	return func(f frame, from, to int) {
		for from, to = from*per, to*per; from < to; {
			i, first := from/c.rows, from%c.rows
			end := min(c.rows, first+to-from)
			vec.Product(c.strip(f, i, first, end), 1, a.strip(f, i, first, end), b.strip(f, i, 0, b.rows))
			from += end - first
		}
	}
}

func bindBatched[T vec.Float](kernelOf func(Batched) BatchKernel[T]) func(*memory, *passes.Step) rowKernel {
	return func(m *memory, s *passes.Step) rowKernel {
		x, y := s.Operands[0], s.Operands[1]
		dst, left, right := placeOf[T](m, s.Instruction), placeOf[T](m, x.Of), placeOf[T](m, y.Of)
		kernel, out, in, shared := kernelOf(m.source.Binders[s.Index].(Batched)), s.Size()/s.Rows, x.Size()/s.Rows, y.Size()
		return func(f frame, from, to int) {
			kernel(dst.items(f, from*out, (to-from)*out), left.items(f, x.Offset+from*in, (to-from)*in), right.items(f, y.Offset, shared))
		}
	}
}

// bindPack returns the kernel that packs a product's right operand. Each task packs a band of columns.
func bindPack[T vec.Float](m *memory, in *ir.Instruction) Kernel {
	const taskItems = 1 << 14
	dst, b := placeOf[T](m, in), matricesOf[T](m, in.Operands[0])
	band := parallel.Parts(taskItems, b.rows*vec.PanelUnit) * vec.PanelUnit
	task := parallel.Func(func(i int) {
		from, to := parallel.Span(i, b.cols, band)
		vec.Pack(dst.items(frame{}, 0, in.Size())[vec.PackedSize(b.rows, from):], b.strip(frame{}, 0, 0, b.rows).Block(0, b.rows, from, to))
	})
	return func() error {
		parallel.For(parallel.Parts(b.cols, band), task)
		return nil
	}
}
