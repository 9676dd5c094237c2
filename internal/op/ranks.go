package op

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/cpu"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
)

// Ranks are the MPI processes that share a run. This is an interface so that a program that does not use MPI does not
// link the code for it.
type Ranks interface {
	Rank() int
	Size() int
	// Span returns the range of n items that belongs to this rank.
	Span(n int) (from, to int)
	// Sum replaces each tensor by its sum over the ranks.
	Sum(tensors ...*tensor.Dense) error
}

// A RankRows is attached to a graph. It says that the graph's formula sees only this rank's rows, From ≤ row < To, of a
// batch of Of rows.
type RankRows struct {
	From, To, Of int
	Draws        *Draws // nil outside MPI
	// Ranks is set once the formula sees all rows again. From then on a costly operation may split its work among the
	// ranks.
	Ranks Ranks

	drawn int
}

// Draws records the noise that a formula draws, across its traces. The first trace must be on a whole batch, and the
// second on a part of it: noise whose shape differs between the two has a part for each row.
type Draws struct {
	shapes []tensor.Shape
	byRow  []bool
}

// Any reports whether the formula draws noise.
func (d *Draws) Any() bool { return len(d.shapes) > 0 }

// Noise returns the formula's next noise node, made by draw. Noise that has a part for each row is drawn for the whole
// batch and then sliced, so a row gets the same noise however the batch is split among the ranks.
func (s *RankRows) Noise(shape tensor.Shape, draw func(tensor.Shape) *Node) *Node {
	d, i := s.Draws, s.drawn
	s.drawn++
	switch {
	case d == nil:
		return draw(shape)
	case i == len(d.shapes):
		d.shapes = append(d.shapes, shape)
		return draw(shape)
	case i == len(d.byRow):
		d.byRow = append(d.byRow, !dense.SameShape(shape, d.shapes[i]))
	}
	if !d.byRow[i] || s.To-s.From == s.Of || shape[0]%(s.To-s.From) != 0 {
		return draw(shape)
	}
	each, whole := shape[0]/(s.To-s.From), shape.Clone()
	whole[0] = each * s.Of
	return Slice(draw(whole), 0, each*s.From, shape[0], 1)
}

// SumOver sums x over the ranks. Its gradient is summed over the ranks too, which is right if the ranks' losses add up
// to the whole loss.
func SumOver(ranks Ranks, x *Node) *Node {
	rule := func(_ []*Node, _, grad *Node) *Node { return SumOver(ranks, grad) }
	return Opaque{"SumOverRanks", summing{ranks}, First(rule)}.Apply(ShapeOf(x), x)
}

// GatherRows concatenates the ranks' rows into a tensor with the given number of rows. On each rank, x holds the rows
// of ranks.Span(rows).
func GatherRows(ranks Ranks, x *Node, rows int) *Node {
	failed := FirstFailed(x)
	if failed != nil {
		return failed
	}
	from, to := ranks.Span(rows)
	whole := x.Shape().Clone()
	if len(whole) == 0 || whole[0] != to-from {
		return Fail(x, fmt.Errorf("a rank turns %d rows into the shape %v; under MPI each row of noise must give one sample", to-from, whole))
	}
	whole[0] = rows
	return SumOver(ranks, Place(x, ir.Contiguous(whole).Slice(0, from, to-from, 1), whole))
}

type summing struct{ ranks Ranks }

func (p summing) Bind(out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
	return func() error {
		dense.Copy(out, in[0])
		return p.ranks.Sum(out)
	}
}
