package passes

import (
	"slices"

	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

// products rewrites each matrix product into the form that suits its shape and its reader. An outer product, or a
// product with a vector, becomes elementwise work that can be fused. A·B becomes (Bᵀ·Aᵀ)ᵀ where only its transpose is
// read, and where that avoids transposing a large A.
func products(p *ir.Program) *ir.Program {
	uses, readTransposed, summed := p.Uses(), make([]bool, len(p.Instructions)), make([]bool, len(p.Instructions))
	for _, in := range p.Instructions {
		if uses[in.ID] > 0 && len(in.Operands) == 1 && uses[in.Operands[0].Of.ID] == 1 {
			source, rank := in.Operands[0].Of.ID, len(in.Shape)
			readTransposed[source] = in.Code == ir.Transpose && in.Axes[rank-1] == rank-2
			summed[source] = in.Code == ir.Sum && sumsBatch(in)
		}
	}
	return rewrite(p, func(b *builder, in *ir.Instruction) ir.Operand {
		if in.Code != ir.MatMul || summed[in.ID] {
			return b.keep(in)
		}
		x, y, rank := in.Operands[0], in.Operands[1], len(in.Shape)
		depth, vector := x.Shape[rank-1], y.Shape[rank-1] == 1
		switch {
		case depth == 1:
			return b.apply(mapping(vec.Mul), stretch(x, in.Shape), stretch(y, in.Shape))
		case vector && lastStride(x.Layout) == 1 && depth >= shortRow && depth*int(in.Type) <= rowBytes:
			terms := b.apply(mapping(vec.Mul), x, stretch(transposed(y), x.Shape))
			return b.add(b.instruction(ir.Operation{Code: ir.Sum, Axes: []int{rank - 1}}, in.Shape, terms))
		case vector && lastStride(x.Layout) > 1 || readTransposed[in.ID] || rank == 2 && lastStride(x.Layout) > 1 && x.Size() > 2*(y.Size()+in.Size()):
			return transposed(b.add(b.instruction(in.Operation, transposed(in.Whole()).Shape, transposed(y), transposed(x))))
		}
		return b.keep(in)
	})
}

// swapLast exchanges the last two axes.
func swapLast(l ir.Layout) ir.Layout {
	axes := make([]int, len(l.Shape))
	for axis := range axes {
		axes[axis] = axis
	}
	slices.Reverse(axes[len(axes)-2:])
	return l.Transpose(axes)
}

func transposed(matrices ir.Operand) ir.Operand {
	return ir.Operand{Of: matrices.Of, Layout: swapLast(matrices.Layout)}
}
