package cpu

import (
	"slices"
	"unsafe"

	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/passes"
	"github.com/reef/reef/internal/vec"
)

// A lookahead prefetches the memory of a loop's next tile, one piece before each step of the current tile. A loop
// touches each tensor only in short bursts, which the hardware prefetcher does not predict, so each burst would
// otherwise wait for memory.
type lookahead [][]piece // by step

// A piece is a range of cache lines within one tile of a tensor in the arena.
type piece struct {
	tensor        []byte
	row           int // bytes in one of the loop's rows
	offset, lines int
}

// farTensors lists the large results in the arena that the loop writes, or that it reads in order from an earlier group.
func (m *memory) farTensors(l *passes.Loop) (tensors []*passes.Step) {
	const least = 1 << 16 // bytes
	see := func(s *passes.Step) {
		if s.Home == passes.InArena && s.Bytes() >= least && s.Bytes()%l.Rows == 0 && !slices.Contains(tensors, s) {
			tensors = append(tensors, s)
		}
	}
	for _, s := range l.Steps {
		see(s)
		for _, o := range s.Operands {
			source := m.plan.Steps[o.Of.ID]
			if source != nil && source.Group != s.Group && o.Entire() {
				see(source)
			}
		}
	}
	return tensors
}

func (m *memory) lookahead(l *passes.Loop) lookahead {
	tensors := m.farTensors(l)
	if tensors == nil || l.Tile == l.Rows || len(l.Steps) == 1 {
		return nil
	}
	ahead := make(lookahead, len(l.Steps))
	for _, s := range tensors {
		tensor, row := unsafe.Slice((*byte)(unsafe.Add(m.arena, s.Offset)), s.Bytes()), s.Bytes()/l.Rows
		lines := parallel.Parts(row*l.Tile, vec.Line)
		for i := range ahead {
			from, to := i*lines/len(ahead), (i+1)*lines/len(ahead)
			if from < to {
				ahead[i] = append(ahead[i], piece{tensor, row, from * vec.Line, to - from})
			}
		}
	}
	return ahead
}

// fetch prefetches one step's pieces of the tile that starts at the given row.
func (a lookahead) fetch(row, step int) {
	if a == nil {
		return
	}
	for i := range a[step] {
		p := &a[step][i]
		at := row*p.row + p.offset
		if at < len(p.tensor) {
			vec.Prefetch(&p.tensor[at], p.lines)
		}
	}
}
