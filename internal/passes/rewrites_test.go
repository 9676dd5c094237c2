package passes

import (
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

func composite(kernel int) func(s *sketch) ir.Operand {
	return func(s *sketch) ir.Operand {
		x := s.input(4)
		return s.add(ir.Operation{Code: ir.Composite, Name: "Growth", Index: kernel}, x.Shape, x, s.apply(vec.Exp, x))
	}
}

var rewrites = []rewriteCase{
	{"equal instructions are shared, and dead ones dropped", simplify, func(s *sketch) ir.Operand {
		x := s.input(4)
		s.apply(vec.Log, x)
		return s.apply(vec.Div, s.apply(vec.Exp, x), s.apply(vec.Exp, x))
	}, `
		%1 f32(4) = Exp %0
		%2 f32(4) = Div %1, %1
		return %2`},
	{"a chain of views is one strided read", prune, func(s *sketch) ir.Operand {
		return s.apply(vec.Exp, s.view(ir.Broadcast, s.view(ir.Reshape, s.transpose(s.input(2, 6)), 2, 3, 1, 2), 2, 3, 5, 2))
	}, `
		%1 f32(2×3×5×2) = Exp %0[2×3×5×2 by 3,1,0,6]
		return %1`},
	{"views that no strides describe are copied", prune, func(s *sketch) ir.Operand { return s.view(ir.Reshape, s.transpose(s.input(2, 3)), 6) }, `
		%1 f32(3×2) = Copy %0[3×2 by 1,3]
		return %1[6]`},

	{"a composite without a kernel is decomposed", decompose, composite(ir.NoKernel), `
		%1 f32(4) = Exp %0
		return %1`},
	{"a composite with a kernel loses its decomposition", decompose, composite(0), `
		%1 f32(4) = Growth %0
		return %1`},

	{"an outer product is elementwise", products, func(s *sketch) ir.Operand { return s.matMul(s.input(3, 1), s.input(1, 4)) }, `
		%2 f32(3×4) = Mul %0[3×4 by 1,0], %1[3×4 by 0,1]
		return %2`},
	{"a product with a vector is a sum along the rows", products, func(s *sketch) ir.Operand { return s.matMul(s.input(3, 8), s.input(8, 1)) }, `
		%2 f32(3×8) = Mul %0, %1[3×8 by 0,1]
		%3 f32(3×1) = Sum %2 axes 1
		return %3`},
	{"outer products that are summed become one product", func(p *ir.Program) *ir.Program { return sums(products(p)) }, func(s *sketch) ir.Operand {
		return s.sum(s.matMul(s.input(7, 3, 1), s.input(7, 1, 5)), 0)
	}, `
		%2 f32(3×5) = MatMul %0[3×7 by 1,3], %1[7×5]
		return %2[1×3×5]`},
	{"a transposed product is computed transposed", products, func(s *sketch) ir.Operand { return s.transpose(s.matMul(s.input(3, 4), s.input(4, 5))) }, `
		%2 f32(5×3) = MatMul %1[5×4 by 1,5], %0[4×3 by 1,4]
		return %2`},

	{"work on stretched operands is done once", simplify, func(s *sketch) ir.Operand { return s.apply(vec.Exp, s.view(ir.Broadcast, s.input(3, 1), 3, 4)) }, `
		%1 f32(3×1) = Exp %0
		return %1[3×4 by 1,0]`},
	{"constants and scales fold", simplify, func(s *sketch) ir.Operand {
		return s.apply(vec.Add, s.apply(vec.Mul, s.scalar(3, 4), s.affine(s.input(4), 2, 0)), s.scalar(1, 4))
	}, `
		%1 f32(4) = Affine %0 with 6, 1
		return %1`},
	{"a shift stays before a scale", simplify, func(s *sketch) ir.Operand { return s.affine(s.affine(s.input(4), 1, -1e8), 3, 0) }, `
		%1 f32(4) = Affine %0 with 1, -1e+08
		%2 f32(4) = Affine %1 with 3, 0
		return %2`},
	{"a sum of equal terms is a multiple", simplify, func(s *sketch) ir.Operand { return s.sum(s.view(ir.Broadcast, s.input(1, 4), 3, 4), 0) }, `
		%1 f32(1×4) = Affine %0 with 3, 0
		return %1`},

	{"padded slices are written into one buffer", sums, func(s *sketch) ir.Operand {
		x, y := s.input(2, 3), s.input(2, 1)
		return s.apply(vec.Add, s.apply(vec.Add, s.padded(x, 0, 5), s.padded(y, 3, 5)), s.padded(y, 4, 5))
	}, `
		%2 f32(10) = Place %0, %1[2], %1[2] at [2×3 by 5,1], [2 by 5 from 3], [2 by 5 from 4]
		return %2[2×5]`},
	{"look-ups in one table share a Scatter", sums, func(s *sketch) ir.Operand {
		scatter := func(count int) ir.Operand {
			return s.add(ir.Operation{Code: ir.Scatter, Axes: []int{0}}, []int{100, 4}, s.input(count, 4), s.input(count))
		}
		return s.apply(vec.Add, scatter(2), scatter(3))
	}, `
		%4 f32(5) = Place %1, %3 at [2 from 3], [3]
		%5 f32(20) = Place %0[8], %2[12] at [8 from 12], [12]
		%6 f32(100×4) = Scatter %5[5×4], %4 axes 0
		return %6`},
	{"shallow products become one deep one", sums, func(s *sketch) ir.Operand {
		h, g, k := s.input(2, 8), s.input(2, 8), s.input(2, 8)
		return s.apply(vec.Add, s.apply(vec.Add, s.matMul(s.transpose(h), g), s.matMul(s.transpose(g), k)), s.matMul(s.transpose(k), h))
	}, `
		%3 f32(48) = Place %0[16], %1[16], %2[16] at [16 from 32], [16 from 16], [16]
		%4 f32(48) = Place %1[16], %2[16], %0[16] at [16 from 32], [16 from 16], [16]
		%5 f32(8×8) = MatMul %3[8×6 by 1,8], %4[6×8]
		return %5`},
	{"a common number is taken out of a gradient", sums, func(s *sketch) ir.Operand {
		x, y, g := s.input(4), s.input(4), s.view(ir.Broadcast, s.input(), 4)
		left, right := s.affine(s.apply(vec.Mul, g, x), 3, 0), s.apply(vec.Mul, y, g)
		left.Of.Site.Gradient, right.Of.Site.Gradient = true, true
		return s.apply(vec.Add, left, right)
	}, `
		%3 f32(4) = Affine %0 with 3, 0
		%4 f32(4) = Add %3, %1
		%5 f32(4) = Mul %4, %2[4 by 0]
		return %5`},
	{"a product adds up its own batch", sums, func(s *sketch) ir.Operand { return s.sum(s.matMul(s.input(7, 3, 4), s.input(7, 4, 5)), 0) }, `
		%2 f32(3×5) = MatMul %0, %1
		return %2[1×3×5]`},

	{"a product joins its sum", muladd, func(s *sketch) ir.Operand {
		x, y := s.input(4), s.input(4)
		return s.apply(vec.Add, s.apply(vec.Mul, x, y), x)
	}, `
		%2 f32(4) = MulAdd %0, %1, %0
		return %2`},
	{"an exponential takes in its scale", muladd, func(s *sketch) ir.Operand { return s.apply(vec.Exp, s.affine(s.input(4), 3, 1)) }, `
		%1 f32(4) = ExpAffine %0 with 3, 1
		return %1`},
	{"a difference of products stays", muladd, func(s *sketch) ir.Operand {
		x, y := s.input(4), s.input(4)
		return s.apply(vec.Sub, s.apply(vec.Mul, x, x), s.apply(vec.Mul, y, y))
	}, `
		%2 f32(4) = Mul %0, %0
		%3 f32(4) = Mul %1, %1
		%4 f32(4) = Sub %2, %3
		return %4`},

	{"an elementwise kernel needs rows", legalize, func(s *sketch) ir.Operand { return s.apply(vec.Exp, s.transpose(s.input(2, 3))) }, `
		%1 f32(3×2) = Copy %0[3×2 by 1,3]
		%2 f32(3×2) = Exp %1
		return %2`},
	{"a reduction takes a run of axes at a time", legalize, func(s *sketch) ir.Operand { return s.sum(s.input(2, 3, 4, 5), 0, 2, 3) }, `
		%1 f32(6×1×1) = Sum %0[6×20×1] axes 1
		%2 f32(1×1×3) = Sum %1[1×2×3] axes 1
		return %2[1×3×1×1]`},
	{"an output that is an input is copied", legalize, func(s *sketch) ir.Operand { return s.input(4) }, `
		%1 f32(4) = Copy %0
		return %1`},

	{"products share one packed matrix", func(p *ir.Program) *ir.Program { return pack(legalize(p)) }, func(s *sketch) ir.Operand {
		x, w := s.input(40, 64), s.transpose(s.input(64, 64))
		return s.matMul(s.matMul(x, w), w)
	}, `
		%2 f32(4160) = Pack %1[64×64 by 1,64]
		%3 f32(40×64) = MatMul %0, %2
		%4 f32(40×64) = MatMul %3, %2
		return %4`},
}
