package cpu

import (
	"unsafe"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
	room "github.com/reef/reef/internal/memory"
	"github.com/reef/reef/internal/passes"
	"github.com/reef/reef/internal/vec"
)

// memory knows where each result of a plan lies.
type memory struct {
	source *Source
	plan   *passes.Plan
	arena  unsafe.Pointer
}

func newMemory(source *Source, plan *passes.Plan) *memory {
	const line = 64
	room.Need(float64(plan.Arena), room.Step)
	arena := unsafe.Pointer(unsafe.SliceData(vec.Large[float64]((plan.Arena + line) / 8)))
	return &memory{source, plan, unsafe.Add(arena, -uintptr(arena)%line)}
}

// A frame holds a task's current state: its scratch memory, and the first rows of its current block and tile.
type frame struct {
	scratch     unsafe.Pointer
	block, tile int
}

// A place locates the items of a result in memory. If the result is kept only a block or a tile at a time, only the
// rows of the frame's block or tile exist.
type place[T vec.Float] struct {
	base   unsafe.Pointer // nil for a task's scratch
	offset int            // in a task's scratch, in items
	// blockRow and tileRow are the items in a row of the group and of the loop. Each is 0 unless the result is kept a
	// block, or a tile, at a time.
	blockRow, tileRow int
}

func placeOf[T vec.Float](m *memory, in *ir.Instruction) place[T] {
	s := m.plan.Steps[in.ID]
	switch {
	case in.Code == ir.Scalar:
		return constantPlace[T](in.Numbers[0])
	case s == nil:
		return place[T]{base: unsafe.Pointer(unsafe.SliceData(dense.Data[T](m.source.Tensors[in.Index])))}
	case s.Home == passes.InBlock:
		return place[T]{offset: s.Offset / int(s.Type), blockRow: s.Size() / s.Group.Rows}
	case s.Home == passes.InTile:
		return place[T]{offset: s.Offset / int(s.Type), tileRow: s.Size() / s.Loop.Rows}
	}
	return place[T]{base: unsafe.Add(m.arena, s.Offset)}
}

func constantPlace[T vec.Float](number float64) place[T] {
	return place[T]{base: unsafe.Pointer(new(T(number)))}
}

// at points to an item, counted from the start of the whole result.
func (p *place[T]) at(f frame, item int) *T {
	base := p.base
	if base == nil {
		base, item = f.scratch, item+p.offset-f.block*p.blockRow-f.tile*p.tileRow
	}
	return (*T)(unsafe.Add(base, item*int(unsafe.Sizeof(T(0)))))
}

func (p *place[T]) items(f frame, first, n int) []T { return unsafe.Slice(p.at(f, first), n) }

// matrix views rows that start stride items apart.
func (p *place[T]) matrix(f frame, first, rows, cols, stride int) vec.Matrix[T] {
	return vec.Strided(rows, cols, stride, p.items(f, first, (rows-1)*stride+cols))
}

// tensor views a contiguous operand that is stored whole.
func (m *memory) tensor(o ir.Operand) *tensor.Dense {
	return byType(o.Of.Type, tensorOf[float32], tensorOf[float64])(m, o)
}

func tensorOf[T vec.Float](m *memory, o ir.Operand) *tensor.Dense {
	p := placeOf[T](m, o.Of)
	return dense.Wrap(p.items(frame{}, o.Offset, o.Size()), o.Shape...)
}
