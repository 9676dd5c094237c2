package passes

import "github.com/reef/reef/internal/ir"

// decompose replaces each composite by its kernel or, if the CPU has none, by its primitives.
func decompose(p *ir.Program) *ir.Program {
	return rewrite(p, func(b *builder, in *ir.Instruction) ir.Operand {
		if in.Code == ir.Composite && in.Index == ir.NoKernel {
			return in.Operands[len(in.Operands)-1]
		}
		return b.useKernel(in)
	})
}

// useKernel turns a composite that has a kernel into an opaque operation, which no longer reads the decomposition.
func (b *builder) useKernel(in *ir.Instruction) ir.Operand {
	if in.Code == ir.Composite && in.Index != ir.NoKernel {
		in.Code, in.Operands = ir.Opaque, in.Operands[:len(in.Operands)-1]
		return b.add(in)
	}
	return b.keep(in)
}
