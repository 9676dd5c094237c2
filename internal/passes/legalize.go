package passes

import (
	"slices"

	"github.com/reef/reef/internal/ir"
)

// legalize copies the operands whose layout a kernel cannot read, and each output that is a leaf or is not contiguous.
// It rewrites every reduction as reductions along the middle of three axes.
func legalize(p *ir.Program) *ir.Program {
	p = rewrite(p, func(b *builder, in *ir.Instruction) ir.Operand {
		if in.Code == ir.Sum || in.Code == ir.Max {
			return b.reduce(in)
		}
		for i, o := range in.Operands {
			if !readable(in.Code, o.Layout) {
				in.Operands[i] = b.copy(o)
			}
		}
		return b.keep(in)
	})
	for i, o := range p.Outputs {
		if o.Of.Code.Leaf() || !o.IsContiguous() { // the next run, or an assignment, may change a leaf
			p.Outputs[i] = p.Add(&ir.Instruction{Operation: ir.Operation{Code: ir.Copy}, Operands: []ir.Operand{o}, Shape: o.Shape, Type: o.Of.Type, Site: o.Of.Site})
		}
	}
	return p
}

func readable(code ir.Code, l ir.Layout) bool {
	switch code {
	case ir.Copy, ir.Place:
		return true
	case ir.Map, ir.Affine, ir.ExpAffine, ir.MulAdd, ir.Select:
		return lastStride(l) <= 1
	case ir.MatMul:
		rank := len(l.Shape)
		return l.Axes(rank-1, rank).IsContiguous() || l.Axes(rank-2, rank-1).IsContiguous()
	}
	return l.IsContiguous()
}

// lastStride is the distance between neighbours in a row.
func lastStride(l ir.Layout) int {
	for axis, n := range slices.Backward(l.Shape) {
		if n > 1 {
			return l.Strides[axis]
		}
	}
	return 1
}

// shortRow is the fewest items in a row that fill a vector register.
const shortRow = 8

// reduce rewrites a reduction as one instruction for each run of adjacent reduced axes, starting with the last run. If
// that run would work on rows shorter than shortRow, it goes last, when the others have shrunk the data.
func (b *builder) reduce(in *ir.Instruction) ir.Operand {
	x := in.Operands[0]
	shape := slices.Clone(x.Shape)
	var runs [][2]int
	for to := len(shape); to > 0; to-- {
		from := to
		for from > 0 && in.Shape[from-1] == 1 {
			from--
		}
		if ir.Size(shape[from:to]) > 1 {
			runs = append(runs, [2]int{from, to})
		}
		to = from
	}
	if len(runs) > 1 && ir.Size(shape[runs[0][0]:]) < shortRow {
		runs = append(runs[1:], runs[0])
	}
	for _, run := range runs {
		outer, n, inner := ir.Size(shape[:run[0]]), ir.Size(shape[run[0]:run[1]]), ir.Size(shape[run[1]:])
		x = b.reshape(x, outer, n, inner)
		if lastStride(x.Layout) != 1 {
			x = b.copy(x)
		}
		x = b.add(b.instruction(ir.Operation{Code: in.Code, Axes: []int{1}}, []int{outer, 1, inner}, x))
		copy(shape[run[0]:run[1]], in.Shape[run[0]:])
	}
	return b.reshape(x, in.Shape...)
}
