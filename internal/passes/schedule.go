package passes

import (
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/parallel"
)

const (
	productRows  = 48      // the fewest rows that are worth a call of the product; a multiple of its tile height on any processor
	summedRows   = 16      // the fewest rows that a task adds up, so that the partial sums are small beside their input
	partialBytes = 1 << 22 // the most memory for the partial sums of a product that adds up its batch
	maxPartials  = 16
	thinRows     = 16 // the fewest rows that a product is cut down to in order to use more threads
)

// schedule chooses the size of each group's blocks, and of each loop's tiles.
func schedule(p *Plan) *Plan {
	for _, g := range p.Groups {
		var steps []*Step
		bytes, work, unit := 0, 0, 1
		for _, l := range g.Loops {
			for _, s := range l.Steps {
				s.Loop, s.Group = l, g
				steps, bytes, work = append(steps, s), max(bytes, s.bytes()), work+s.work()
			}
		}
		for _, s := range steps {
			own := s.blockUnit()
			if 8*s.bytes() >= bytes || own*(bytes/g.Rows) <= blockBytes { // a small step does not push the large ones out of the cache
				unit = max(unit, own)
			}
		}
		g.Block = evenBlock(g.Rows, max(1, blockBytes/(bytes/g.Rows)), unit)
		first := g.Loops[0].Steps[0]
		if len(g.Loops) == 1 && first.Code == ir.MatMul {
			g.Block = productBlock(first, g.Block)
		} else if work >= 2*taskWork {
			g.Block = min(g.Block, busyBlock(g.Rows, work, unit))
		}
		for _, l := range g.Loops {
			l.Tile = min(l.tile(), g.Block*(l.Rows/g.Rows))
		}
	}
	return p
}

// blockUnit returns the number of the group's rows that a block should be a multiple of, for this step to run well.
func (s *Step) blockUnit() int {
	own := 1
	switch {
	case s.Code == ir.MatMul && !s.Accumulates && s.Rows > batchOf(s.Instruction):
		own = productRows
		batch := batchOf(s.Instruction)
		if batch > 1 && s.bytes()/batch <= 2*blockBytes {
			own = s.Rows / batch // whole matrices
		}
	case s.Kind == Streaming && s.bytes()/s.Rows < tileBytes/64:
		own = 64
	case s.Kind == Streaming && s.Accumulates:
		own = summedRows
	}
	return parallel.Parts(own, s.Rows/s.Group.Rows)
}

// evenBlock returns a block size near wanted, rounded up to a multiple of unit, or of 12 if unit is productRows. It
// aims for an even number of blocks, so that two threads get equal shares.
func evenBlock(rows, wanted, unit int) int {
	blocks := parallel.Parts(rows, roundUp(wanted, unit))
	if blocks > 1 {
		blocks = roundUp(blocks, 2)
	}
	block := parallel.Parts(rows, blocks)
	if unit == productRows {
		unit = 12
	}
	return min(rows, roundUp(block, unit))
}

// busyBlock returns the block size for a group that does much work on little data, so that several threads still share
// it. It may cut the group into two halves of fewer than productRows rows, as for the steps of a recurrent layer.
func busyBlock(rows, work, unit int) int {
	if unit == productRows && 2*thinRows <= rows && rows <= 2*productRows {
		return roundUp(parallel.Parts(rows, 2), 4)
	}
	return evenBlock(rows, parallel.Parts(rows, min(maxPartials, work/taskWork)), unit)
}

// productBlock returns the block size for a product in a group of its own. A single matrix product gets one block,
// because its kernel divides the work among threads better than a cut by rows does.
func productBlock(s *Step, block int) int {
	switch {
	case s.Accumulates:
		return max(block, parallel.Parts(s.Rows, min(maxPartials, max(1, partialBytes/s.Bytes()))))
	case batchOf(s.Instruction) == 1:
		return s.Rows
	}
	return block
}

// tile returns the number of rows in a tile. A loop of one step takes all rows at once, because it has no intermediate
// results to keep in the cache.
func (l *Loop) tile() int {
	if len(l.Steps) == 1 {
		return l.Rows
	}
	bytes := 0
	for _, s := range l.Steps {
		bytes = max(bytes, s.bytes())
	}
	if bytes <= 4*tileBytes {
		return l.Rows
	}
	rows := parallel.Parts(tileBytes, bytes/l.Rows)
	if rows > 64 {
		return roundUp(rows, 64)
	}
	return rows
}
