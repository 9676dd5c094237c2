package passes

import (
	"fmt"

	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

// pack finds right operands of matrix products that many blocks of rows, or many products, are multiplied by. It copies
// each one once into the order that the product's kernel reads, and makes the products read that copy.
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

// worthPacking reports whether packing the right operand y would pay. It does not for a batch of matrices, for a matrix
// too large for the cache, or for a small one in row order, which the product reads just as fast in place.
func worthPacking(y ir.Operand) bool {
	if len(y.Shape) != 2 || y.Size()*int(y.Of.Type) > weightBytes {
		return false
	}
	return lastStride(y.Layout) != 1 || y.Shape[1] > 32 && y.Reach()*int(y.Of.Type) > weightBytes/8
}
