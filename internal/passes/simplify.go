package passes

import (
	"math"
	"slices"

	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

// simplify merges equal instructions, and applies identities that look no further than an instruction and its operands.
// None changes a result beyond rounding.
func simplify(p *ir.Program) *ir.Program { return rewrite(p, (*builder).simplify) }

func (b *builder) simplify(in *ir.Instruction) ir.Operand {
	if axis, ok := repeatedAxis(in); ok {
		small := in.With(slices.Clone(in.Operands)...)
		for i, o := range in.Operands {
			small.Operands[i].Layout = o.Slice(axis, 0, 1, 1)
		}
		small.Shape = small.Operands[0].Shape
		return stretch(b.simplify(small), in.Shape)
	}
	switch in.Code {
	case ir.Map:
		return b.simplifyMap(in)
	case ir.Affine:
		return b.affine(in.Operands[0], in.Numbers[0], in.Numbers[1])
	case ir.Select:
		if c, ok := constant(in.Operands[2]); ok && c == 0 {
			return b.apply(mapping(vec.Gate), in.Operands[1], in.Operands[0])
		}
	case ir.Sum:
		return b.simplifySum(in)
	case ir.Place:
		return b.simplifyPlace(in)
	}
	return b.add(in)
}

// repeatedAxis finds an axis along which all operands of an elementwise instruction are broadcast.
func repeatedAxis(in *ir.Instruction) (axis int, ok bool) {
	for axis, n := range in.Shape {
		if n > 1 && in.Code.Elementwise() && !slices.ContainsFunc(in.Operands, func(o ir.Operand) bool { return o.Strides[axis] != 0 }) {
			return axis, true
		}
	}
	return 0, false
}

func constant(o ir.Operand) (float64, bool) {
	if o.Of.Code != ir.Scalar {
		return 0, false
	}
	return o.Of.Numbers[0], true
}

func (b *builder) simplifyMap(in *ir.Instruction) ir.Operand {
	if len(in.Operands) == 1 {
		return b.add(in)
	}
	x, y := in.Operands[0], in.Operands[1]
	commutes := slices.Contains([]vec.Func{vec.Add, vec.Mul, vec.Equal}, in.Func)
	if commutes && y.Of.Code != ir.Scalar && (x.Of.Code == ir.Scalar || x.Of.ID > y.Of.ID) {
		x, y = y, x
	}
	if c, ok := constant(x); ok && in.Func == vec.Sub {
		return b.affine(y, -1, c)
	}
	c, fixed := constant(y)
	switch {
	case in.Func == vec.Add && x.Equal(y):
		return b.affine(x, 2, 0)
	case !fixed:
	case in.Func == vec.Add:
		return b.affine(x, 1, c)
	case in.Func == vec.Sub:
		return b.affine(x, 1, -c)
	case in.Func == vec.Mul:
		return b.affine(x, c, math.Copysign(0, -1)) // adding −0 keeps the sign of a zero
	case in.Func == vec.Pow && c == 1:
		return x
	case in.Func == vec.Pow && c == 2:
		return b.apply(mapping(vec.Mul), x, x)
	}
	in.Operands[0], in.Operands[1] = x, y
	return b.add(in)
}

// affine returns a·x + c. If x is itself a scaling, the two factors are multiplied, unless their product could leave
// the range of float32. A shift in x is never folded in, because it may be there to cancel a large term.
func (b *builder) affine(x ir.Operand, a, c float64) ir.Operand {
	if number, ok := constant(x); ok && (a == 1 || c == 0) && moderate(a) && moderate(c) {
		return b.scalar(a*number+c, x.Shape)
	}
	if inner, scale, ok := scaled(x); ok && moderate(a) && moderate(scale) {
		x, a = inner, a*scale
	}
	if a == 1 && c == 0 {
		return x
	}
	return b.apply(affine(a, c), x)
}

// moderate reports whether x is 0, or of a size at which the product of two such numbers is still normal in float32.
func moderate(x float64) bool { return x == 0 || 0x1p-60 < math.Abs(x) && math.Abs(x) < 0x1p60 }

// simplifyPlace drops a Place that moves nothing. If a piece is a Copy, it reads that Copy's source directly.
func (b *builder) simplifyPlace(in *ir.Instruction) ir.Operand {
	if len(in.Operands) == 1 && in.Layouts[0].Size() == in.Size() && in.Layouts[0].IsContiguous() {
		return b.reshape(in.Operands[0], in.Shape...)
	}
	in.Layouts = slices.Clone(in.Layouts)
	for i, piece := range in.Operands {
		target, ok := in.Layouts[i].Then(ir.Contiguous(piece.Of.Shape))
		if piece.Of.Code == ir.Copy && piece.Entire() && ok {
			in.Operands[i], in.Layouts[i] = piece.Of.Operands[0], target
		}
	}
	return b.add(in)
}

// simplifySum replaces a sum along a broadcast axis, whose terms are all equal, by a multiplication. It also moves a
// constant factor out of the sum where that cannot make the sum overflow.
func (b *builder) simplifySum(in *ir.Instruction) ir.Operand {
	x, factor := in.Operands[0], 1.0
	if inner, a, ok := scaled(x); ok && math.Abs(a) >= 1 && moderate(a) {
		x, factor = inner, a
	}
	for _, axis := range in.Axes {
		if x.Strides[axis] == 0 {
			factor *= float64(x.Shape[axis])
			x.Layout = x.Slice(axis, 0, 1, 1)
		}
	}
	if x.Size() > in.Size() {
		x = b.add(in.With(x))
	}
	return b.affine(x, factor, 0)
}
