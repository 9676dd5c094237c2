package op

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/mpi"
)

// A Share is attached to a graph, and says that its formula sees only one rank's rows of a batch.
type Share struct {
	From, To, Of int
	Draws        *Draws // nil outside MPI
	// Ranks is set from where the formula sees all rows again, and a costly operation may split its work among them.
	Ranks *mpi.Group

	drawn int
}

// Draws is what the traces of one formula have shown of its noise. The first must be on a whole batch, and the second on a part of that.
type Draws struct {
	shapes []tensor.Shape
	byRow  []bool
}

// Any reports whether the formula draws noise.
func (d *Draws) Any() bool { return len(d.shapes) > 0 }

// Noise returns the next noise of the formula, made by draw. Noise that has a part for each row
// is drawn for the whole batch, and cut: so a row gets the same, however the batch is shared.
func (s *Share) Noise(shape tensor.Shape, draw func(tensor.Shape) *Node) *Node {
	d, i := s.Draws, s.drawn
	switch s.drawn++; {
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

// SumOver adds x up over the ranks. If each rank's loss is a part of the whole, its gradient is summed likewise.
func SumOver(ranks *mpi.Group, x *Node) *Node { return Apply(summing{ranks}, x) }

// GatherRows joins the rows that the ranks have made, each for its Span of so many.
func GatherRows(ranks *mpi.Group, x *Node, rows int) *Node {
	if failed := FirstFailed(x); failed != nil {
		return failed
	}
	from, to := ranks.Span(rows)
	whole := x.Shape().Clone()
	if len(whole) == 0 || whole[0] != to-from {
		return Fail(x, fmt.Errorf("a rank turns %d rows into the shape %v; under MPI each row of noise must give one sample", to-from, whole))
	}
	whole[0] = rows
	own := LayoutOf(whole)
	own.Shape[0], own.Offset = to-from, from*own.Strides[0]
	return SumOver(ranks, Place(x, own, whole))
}

type summing struct{ ranks *mpi.Group }

func (summing) String() string                                { return "SumOverRanks" }
func (summing) Shape(in []tensor.Shape) (tensor.Shape, error) { return in[0], nil }

func (p summing) Derivative(int) Rule {
	return func(_ []*Node, _, grad *Node) *Node { return Apply(p, grad) }
}

func (p summing) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	return func() error {
		dense.Copy(out, in[0])
		return p.ranks.Sum(out)
	}
}
