package cpu

import (
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/passes"
	"github.com/reef/reef/internal/vec"
)

// An elementwise step runs a block kernel, which always takes a result and three operands. An operation with fewer
// operands passes its first one again in place of the missing ones.
type elementwise[T vec.Float] struct {
	*sweep
	kernel       vec.BlockKernel[T]
	dst, x, y, z place[T]
	items        int // in one of the step's rows
}

func bindElementwise[T vec.Float](m *memory, s *passes.Step) rowKernel {
	places, layouts := []place[T]{placeOf[T](m, s.Instruction)}, []ir.Layout{s.Whole().Layout}
	for _, o := range s.Operands {
		places, layouts = append(places, placeOf[T](m, o.Of)), append(layouts, o.Layout)
	}
	for _, number := range s.Numbers { // of an Affine or an ExpAffine
		places, layouts = append(places, constantPlace[T](number)), append(layouts, ir.Layout{}.Broadcast(s.Shape))
	}
	arity := len(places) - 1
	for len(places) < maxSwept {
		places, layouts = append(places, places[1]), append(layouts, layouts[1])
	}
	e := &elementwise[T]{sweep: newSweep(layouts...), dst: places[0], x: places[1], y: places[2], z: places[3], items: s.Size() / s.Rows}

	var columns vec.Columns
	for i := range arity {
		if e.colStride[1+i] == 0 {
			columns |= 1 << i
		}
	}
	switch s.Code {
	case ir.Map:
		e.kernel = vec.MapBlock[T](s.Func, columns)
	case ir.ExpAffine:
		e.kernel = vec.ExpAffineBlock[T]()
	case ir.Select:
		e.kernel = vec.SelectBlock[T](columns)
	default:
		e.kernel = vec.MulAddBlock[T](columns)
	}
	switch {
	case e.rows == 1:
		return e.runFlat
	case len(e.outer) == 0 && e.items == e.cols:
		return e.runRows
	}
	return e.runPieces
}

// runFlat and runRows are runPieces for the two common cases, which need no division.
func (e *elementwise[T]) runFlat(f frame, from, to int) {
	at, by := &e.start, &e.colStride
	e.kernel(e.dst.at(f, from), e.x.at(f, at[1]+from*by[1]), e.y.at(f, at[2]+from*by[2]), e.z.at(f, at[3]+from*by[3]), 0, 0, 0, 0, 1, to-from)
}

func (e *elementwise[T]) runRows(f frame, from, to int) {
	at, by := &e.start, &e.rowStride
	e.kernel(e.dst.at(f, from*by[0]), e.x.at(f, at[1]+from*by[1]), e.y.at(f, at[2]+from*by[2]), e.z.at(f, at[3]+from*by[3]), by[0], by[1], by[2], by[3], to-from, e.cols)
}

func (e *elementwise[T]) runPieces(f frame, from, to int) {
	var at [maxSwept]int
	by := &e.rowStride
	for from, to = from*e.items, to*e.items; from < to; {
		rows, cols := e.piece(from, to, &at)
		e.kernel(e.dst.at(f, at[0]), e.x.at(f, at[1]), e.y.at(f, at[2]), e.z.at(f, at[3]), by[0], by[1], by[2], by[3], rows, cols)
		from += rows * cols
	}
}

func bindCast[To, From vec.Float](m *memory, s *passes.Step) rowKernel {
	x := s.Operands[0]
	dst, src := placeOf[To](m, s.Instruction), placeOf[From](m, x.Of)
	return func(f frame, from, to int) {
		vec.Convert(dst.items(f, from, to-from), src.items(f, x.Offset+from, to-from))
	}
}
