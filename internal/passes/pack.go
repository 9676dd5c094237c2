package passes

import (
	"fmt"

	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

// pack copies a matrix into the product's own order once, where many blocks of rows, or many products, are multiplied by it.
// The product then has the packed copy as its right operand.
func pack(p *ir.Program) *ir.Program {
	rows, uses := map[string]int{}, p.Uses()
	keys := make([]string, len(p.Instructions))
	for id, in := range p.Instructions {
		if uses[id] > 0 && in.Code == ir.MatMul && worthPacking(in.Operands[1]) {
			keys[id] = fmt.Sprint(in.Operands[1])
			rows[keys[id]] += in.Shape[0]
		}
	}
	return rewrite(p, func(b *builder, in *ir.Instruction) ir.Operand {
		if rows[keys[in.ID]] >= packRows {
			y := in.Operands[1]
			in.Operands[1] = b.add(b.instruction(ir.Operation{Code: ir.Pack}, []int{vec.PackedSize(y.Shape[0], y.Shape[1])}, y))
		}
		return b.keep(in)
	})
}

// worthPacking passes over a matrix that the product reads as fast where it lies: a small one, row by row.
func worthPacking(y ir.Operand) bool {
	if len(y.Shape) != 2 || y.Size()*int(y.Of.Type) > weightBytes {
		return false
	}
	return lastStride(y.Layout) != 1 || y.Shape[1] > 32 && y.Reach()*int(y.Of.Type) > weightBytes/8
}
