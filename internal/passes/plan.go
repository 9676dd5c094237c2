package passes

import (
	"fmt"
	"strings"

	"github.com/reef/reef/internal/ir"
)

// A Plan says in what order, in what pieces and in what memory a program runs.
//
// The work is cut into rows: equal parts, each of which can be computed from the same part of the operands. A step's
// number of rows is a multiple of its loop's, which is a multiple of its group's.
type Plan struct {
	*ir.Program
	Groups []*Group
	Steps  []*Step // by ID; nil for a leaf
	Arena  int     // bytes

	keepOperands bool
}

// A Group is cut into blocks of rows that stay in the L2 cache. Each block is a task for a thread, and passes through all the loops.
type Group struct {
	Loops       []*Loop
	Rows, Block int
	Scratch     int // bytes for each task
}

// A Loop cuts a block into tiles of rows that stay in the L1 cache. Each tile passes through all the steps.
type Loop struct {
	Steps      []*Step
	Rows, Tile int
}

// A Step is an instruction in a plan.
type Step struct {
	*ir.Instruction
	Kind Kind
	Rows int
	// Accumulates says that every row contributes to the whole result, as in a sum over rows. Each task keeps a partial
	// sum, so the result is ready only after the group has finished.
	Accumulates bool
	Home        Home
	Offset      int // bytes from the start of the arena, or of a task's scratch

	Loop  *Loop
	Group *Group
}

// A Kind says what a step can run together with.
type Kind uint8

// The kinds.
const (
	Streaming Kind = iota // a few operations for each item; it can share a loop
	Product               // a matrix product or a batched kernel; it can share a group
	Alone                 // it takes whole tensors, and runs in a group of its own
)

// A Home says how much of a result is kept at once.
type Home uint8

// The homes.
const (
	InArena Home = iota // the whole result
	InBlock             // a block's rows, since only its group reads it
	InTile              // a tile's rows, since only its loop does
)

// String lists the leaves, and then the groups with their loops. A result that is stored whole is marked with a star.
func (p *Plan) String() string {
	var text strings.Builder
	for _, in := range p.Instructions {
		if in.Code.Leaf() {
			fmt.Fprintln(&text, in)
		}
	}
	for _, g := range p.Groups {
		fmt.Fprintf(&text, "group%s\n", cutInto(g.Rows, g.Block, "blocks"))
		for _, l := range g.Loops {
			fmt.Fprintf(&text, "  loop%s\n", cutInto(l.Rows, l.Tile, "tiles"))
			for _, s := range l.Steps {
				mark := " "
				if s.Home == InArena {
					mark = "*"
				}
				fmt.Fprintln(&text, strings.TrimRight(fmt.Sprintf("  %s %-56v %v", mark, s.Instruction, s.Site), " "))
			}
		}
	}
	return fmt.Sprintf("%s%s\narena of %d bytes\n", &text, p.Return(), p.Arena)
}

func cutInto(rows, size int, pieces string) string {
	if size >= rows {
		return ""
	}
	return fmt.Sprintf(" of %d rows, in %s of %d", rows, pieces, size)
}
