package passes

import (
	"iter"
	"slices"

	"github.com/reef/reef/internal/ir"
)

// allocate gives each result a home and an offset, so that results whose lives do not overlap share memory.
func allocate(p *Plan) *Plan {
	a := &allocator{Plan: p, lastReader: make([]*Step, len(p.Steps))}
	a.findHomes()
	var arena heap
	for _, g := range p.Groups {
		var blocks heap
		var all []*Step
		for _, l := range g.Loops {
			a.place(&blocks, InBlock, l.Steps)
			all = append(all, l.Steps...)
		}
		for _, l := range g.Loops {
			tiles := heap{size: blocks.size}
			for i := range l.Steps {
				a.place(&tiles, InTile, l.Steps[i:i+1])
			}
			g.Scratch = max(g.Scratch, tiles.size)
		}
		a.place(&arena, InArena, all)
	}
	p.Arena = arena.size
	return p
}

type allocator struct {
	*Plan
	lastReader []*Step // by ID; nil for an output
}

func (a *allocator) findHomes() {
	for _, g := range a.Groups {
		for _, l := range g.Loops {
			for _, s := range l.Steps {
				s.Home = InTile
				for source := range a.sources(s) {
					a.lastReader[source.ID] = s
					if source.Group != g {
						source.Home = InArena
					} else if source.Loop != l {
						source.Home = min(source.Home, InBlock)
					}
				}
			}
		}
	}
	for _, o := range a.Outputs {
		a.Steps[o.Of.ID].Home, a.lastReader[o.Of.ID] = InArena, nil
	}
}

// sources yields the steps that s reads, each with the number of the operand.
func (p *Plan) sources(s *Step) iter.Seq2[*Step, int] {
	return func(yield func(*Step, int) bool) {
		for i, o := range s.Operands {
			source := p.Steps[o.Of.ID]
			if source != nil && !yield(source, i) {
				return
			}
		}
	}
}

// place gives an offset in h to each of the steps whose result has the given home. The steps run interleaved, a few
// rows at a time. So a result may reuse the memory of another only if that has the same size and all its readers here
// read it in step, row for row. Any other result whose last reader is among the steps is freed after all of them.
func (a *allocator) place(h *heap, home Home, steps []*Step) {
	var dead []*Step
	spent, outOfStep, gone := map[int][]*Step{}, map[*Step]bool{}, map[*Step]bool{}
	for _, s := range steps {
		var dying []*Step
		for source, i := range a.sources(s) {
			parts := s.parts(i)
			if a.keepOperands || parts == 0 || parts%s.Loop.Rows != 0 {
				outOfStep[source] = true
			}
			if source.Home == home && a.lastReader[source.ID] == s && !gone[source] {
				dying, gone[source] = append(dying, source), true
			}
		}
		bury := func(early bool) {
			for _, source := range dying {
				switch {
				case s.overwrites(source) != early:
				case outOfStep[source]:
					dead = append(dead, source)
				default:
					spent[source.Bytes()] = append(spent[source.Bytes()], source)
				}
			}
		}
		bury(true)
		free := spent[s.Bytes()]
		if s.Home == home && len(free) > 0 && !s.Accumulates {
			s.Offset, spent[s.Bytes()] = free[len(free)-1].Offset, free[:len(free)-1]
		} else if s.Home == home {
			s.Offset = h.take(s.room())
		}
		bury(false)
	}
	for _, free := range spent { // the order makes no difference to the heap
		dead = append(dead, free...)
	}
	for _, s := range dead {
		h.release(span{s.Offset, s.room()})
	}
}

// overwrites reports whether s may write its result over source: it reads each item of source before it writes the item
// at the same position.
func (s *Step) overwrites(source *Step) bool {
	return s.Code.Elementwise() && s.Type == source.Type &&
		!slices.ContainsFunc(s.Operands, func(o ir.Operand) bool { return o.Of == source.Instruction && !o.Entire() })
}

// room returns the bytes that the result takes in its home, rounded up to whole cache lines.
func (s *Step) room() int {
	bytes := s.Bytes()
	switch s.Home {
	case InBlock:
		bytes = bytes / s.Group.Rows * s.Group.Block
	case InTile:
		bytes = bytes / s.Loop.Rows * s.Loop.Tile
	}
	return roundUp(bytes, 64)
}

// A heap hands out offsets, and grows as it must.
type heap struct {
	size int
	free []span // in order, and not touching
}

type span struct{ offset, size int }

// take uses the smallest free span that is large enough.
func (h *heap) take(size int) int {
	best := -1
	for i, s := range h.free {
		if s.size >= size && (best < 0 || s.size < h.free[best].size) {
			best = i
		}
	}
	if best < 0 {
		offset := h.size
		last := len(h.free) - 1
		if last >= 0 && h.free[last].offset+h.free[last].size == h.size {
			offset, h.free = h.free[last].offset, h.free[:last]
		}
		h.size = offset + size
		return offset
	}
	s := h.free[best]
	h.free[best] = (span{s.offset + size, s.size - size})
	if s.size == size {
		h.free = slices.Delete(h.free, best, best+1)
	}
	return s.offset
}

func (h *heap) release(s span) {
	i, _ := slices.BinarySearchFunc(h.free, s, func(a, b span) int { return a.offset - b.offset })
	h.free = slices.Insert(h.free, i, s)
	for _, i := range []int{i, i - 1} {
		if i >= 0 && i+1 < len(h.free) && h.free[i].offset+h.free[i].size == h.free[i+1].offset {
			h.free[i].size += h.free[i+1].size
			h.free = slices.Delete(h.free, i+1, i+2)
		}
	}
}
