package onnx

import (
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

func (t *translation) elementwise(in *ir.Instruction) value {
	var x []*node
	var lengths []int
	for _, o := range in.Operands {
		v := t.value(o)
		x, lengths = append(x, v.node), joint(lengths, v.lengths)
	}
	f := functions{&t.builder, typeOf(in)}
	switch in.Code {
	case ir.Cast:
		return value{t.cast(x[0], f.dtype), lengths}
	case ir.Affine:
		return value{t.affine(x[0], f.dtype, in.Numbers[0], in.Numbers[1]), lengths}
	case ir.Select:
		return value{f.where(x[0], x[1], x[2]), lengths}
	case ir.Map:
		return value{f.of(in.Func, x), lengths}
	}
	return value{t.operation(in), in.Shape}
}

// affine is scale·x + shift.
func (b *builder) affine(x *node, dtype dataType, scale, shift float64) *node {
	if scale != 1 {
		x = b.apply("Mul", x, b.scalar(dtype, scale))
	}
	if shift != 0 {
		x = b.apply("Add", x, b.scalar(dtype, shift))
	}
	return x
}

// functions builds the elementwise functions in one type. ONNX Runtime has no Softplus, Cos or Erf in float64.
type functions struct {
	*builder
	dtype dataType
}

func (f functions) number(v float64) *node { return f.scalar(f.dtype, v) }

func (f functions) of(function vec.Func, operands []*node) *node {
	x, double := operands[0], f.dtype == float64Type
	switch {
	case function == vec.ReLU:
		return f.apply("Relu", x)
	case function == vec.Maximum:
		return f.apply("Max", operands...)
	case function == vec.Minimum:
		return f.apply("Min", operands...)
	case function == vec.Greater, function == vec.Equal:
		return f.cast(f.apply(function.String(), operands...), f.dtype)
	case function == vec.Gate:
		return f.where(operands[1], x, f.number(0))
	case function == vec.Sigmoid: // 1/(1 + e⁻ˣ); ONNX Runtime's own loses the digits of small results
		return f.apply("Reciprocal", f.affine(f.apply("Exp", f.apply("Neg", x)), f.dtype, 1, 1))
	case function == vec.Log1p:
		return f.log1p(x)
	case function == vec.Expm1:
		return f.expm1(x)
	case function == vec.Softplus && double: // max(x, 0) + log(1 + e^−|x|)
		return f.apply("Add", f.apply("Relu", x), f.log1p(f.apply("Exp", f.apply("Neg", f.apply("Abs", x)))))
	case function == vec.Cos && double: // 1 − 2·sin²(x/2)
		sine := f.apply("Sin", f.affine(x, f.dtype, 0.5, 0))
		return f.affine(f.apply("Mul", sine, sine), f.dtype, -2, 1)
	case function == vec.Erf && double:
		return f.cast(f.apply("Erf", f.cast(x, float32Type)), f.dtype)
	}
	return f.apply(function.String(), operands...)
}

// where is yes where condition > 0, and no elsewhere.
func (f functions) where(condition, yes, no *node) *node {
	return f.apply("Where", f.apply("Greater", condition, f.number(0)), yes, no)
}

// byMagnitude is small where |x| < 1/2, and large elsewhere.
func (f functions) byMagnitude(x, small, large *node) *node {
	return f.apply("Where", f.apply("Less", f.apply("Abs", x), f.number(0.5)), small, large)
}

// log1p builds log u for u = 1 + x. Near 0 it adds (x − (u − 1))/u, which restores what was lost in rounding u.
func (f functions) log1p(x *node) *node {
	u := f.affine(x, f.dtype, 1, 1)
	plain, lost := f.apply("Log", u), f.apply("Sub", x, f.affine(u, f.dtype, 1, -1))
	return f.byMagnitude(x, f.apply("Add", plain, f.apply("Div", lost, u)), plain)
}

// expm1 is eˣ − 1. Near 0 it is tanh(x/2)·(eˣ + 1), in which nothing cancels.
func (f functions) expm1(x *node) *node {
	exp, tanh := f.apply("Exp", x), f.apply("Tanh", f.affine(x, f.dtype, 0.5, 0))
	return f.byMagnitude(x, f.apply("Mul", tanh, f.affine(exp, f.dtype, 1, 1)), f.affine(exp, f.dtype, 1, -1))
}
