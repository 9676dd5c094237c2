package passes

import (
	"math"

	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

// muladd fuses a multiplication with the addition that is its only reader, and an Affine with the Exp that is its only
// reader. It does not fuse x·y ± z·w, because rounding only one of the two products would turn an exact 0 into a small
// number of either sign.
func muladd(p *ir.Program) *ir.Program {
	return rewrite(p, func(b *builder, in *ir.Instruction) ir.Operand {
		if isMap(in, vec.Add) {
			for _, i := range []int{1, 0} {
				own, other := in.Operands[i], in.Operands[1-i]
				if x, y, ok := b.factors(own); ok && (exact(own) || !isProduct(other)) {
					return b.apply(ir.Operation{Code: ir.MulAdd}, x, y, other)
				}
			}
		}
		if isMap(in, vec.Exp) && in.Operands[0].Of.Code == ir.Affine && b.sole(in.Operands[0]) {
			if x, ok := through(in.Operands[0], 0); ok && lastStride(x.Layout) != 0 {
				return b.apply(ir.Operation{Code: ir.ExpAffine, Numbers: in.Operands[0].Of.Numbers}, x)
			}
		}
		if isMap(in, vec.Sub) && b.sole(in.Operands[1]) && exact(in.Operands[1]) {
			if x, a, ok := scaled(in.Operands[1]); ok {
				return b.apply(ir.Operation{Code: ir.MulAdd}, x, b.scalar(-a, in.Shape), in.Operands[0])
			}
		}
		return b.keep(in)
	})
}

// factors returns x and y if o is x·y, and has no other reader. If one of them is broadcast along the rows, it is y.
func (b *builder) factors(o ir.Operand) (x, y ir.Operand, ok bool) {
	if !b.sole(o) {
		return x, y, false
	}
	if x, a, ok := scaled(o); ok {
		return x, b.scalar(a, o.Shape), true
	}
	if !isMap(o.Of, vec.Mul) {
		return x, y, false
	}
	x, first := through(o, 0)
	y, second := through(o, 1)
	if first && lastStride(x.Layout) == 0 {
		x, y = y, x
	}
	return x, y, first && second
}

func isProduct(o ir.Operand) bool {
	_, _, ok := scaled(o)
	return ok || isMap(o.Of, vec.Mul)
}

// exact reports whether o scales by a power of two, and so rounds nothing.
func exact(o ir.Operand) bool {
	_, a, ok := scaled(o)
	fraction, _ := math.Frexp(a)
	return ok && math.Abs(fraction) == 0.5
}
