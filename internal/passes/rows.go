package passes

import "github.com/reef/reef/internal/ir"

// newStep makes the step of an instruction, with the largest number of rows that its kernel can compute separately.
func newStep(in *ir.Instruction) *Step {
	s := &Step{Instruction: in, Rows: 1}
	switch {
	case in.Code.Elementwise():
		layouts := make([]ir.Layout, len(in.Operands))
		for i, o := range in.Operands {
			layouts[i] = o.Layout
		}
		s.Rows = elementwiseRows(in.Type, layouts...)
	case in.Code == ir.Place:
		s.Rows = 0
		for i, l := range in.Layouts {
			s.Rows = gcd(s.Rows, gcd(l.Parts(in.Size()), elementwiseRows(in.Type, in.Operands[i].Layout, l)))
		}
	case in.Code == ir.Sum && in.Shape[0] == 1 && in.Bytes() <= rowBytes && s.bytes() > rowBytes:
		s.Rows, s.Accumulates = in.Operands[0].Shape[1], true
	case in.Code == ir.Sum || in.Code == ir.Max:
		s.Rows = in.Size()
		if in.Shape[2]*int(in.Type) <= rowBytes {
			s.Rows = in.Shape[0]
		}
	case in.Code == ir.MatMul:
		s.Kind, s.Rows, s.Accumulates = Product, batchOf(in), len(in.Shape) < len(in.Operands[0].Shape)
		if !s.Accumulates && cutsByRows(in) {
			s.Rows *= in.Shape[len(in.Shape)-2]
		}
	case in.Code == ir.Opaque && in.Batched && in.Shape[0] >= fewRows:
		s.Kind, s.Rows = Product, in.Shape[0]
	default:
		s.Kind = Alone
	}
	return s
}

// elementwiseRows returns the number of rows of an elementwise step. Each item is a row, unless an operand repeats or
// skips items after each run along the last axis and those runs are short: then each run is a row. For a copy that
// transposes, eight runs make a row, because its kernel takes eight at once.
func elementwiseRows(t ir.Type, layouts ...ir.Layout) int {
	l := ir.Merge(layouts...)[0]
	last := len(l.Shape) - 1
	switch {
	case last < 1:
		return l.Size()
	case l.Strides[last] > 1 && l.Strides[last-1] == 1 && l.Shape[last-1]%8 == 0:
		return ir.Size(l.Shape[:last]) / 8
	case l.Strides[last] > 1 && l.Strides[last-1] == 1:
		return ir.Size(l.Shape[:last-1])
	case l.Shape[last]*int(t) > rowBytes:
		return l.Size()
	}
	return ir.Size(l.Shape[:last])
}

func batchOf(product *ir.Instruction) int {
	x := product.Operands[0]
	return ir.Size(x.Shape[:len(x.Shape)-2])
}

// cutsByRows reports whether a product is as fast a few rows at a time: its left operand lies row by row, and its right one stays in the cache.
func cutsByRows(product *ir.Instruction) bool {
	x, y, rank := product.Operands[0], product.Operands[1], len(product.Shape)
	if !x.Axes(rank-1, rank).IsContiguous() {
		return false
	}
	return y.Of.Code == ir.Pack || x.Shape[rank-1]*product.Shape[rank-1]*int(product.Type) <= weightBytes/2
}

// bytes is the size of the largest tensor that passes through the step, row by row.
func (s *Step) bytes() int {
	if s.Code == ir.Sum || s.Code == ir.Max || s.Kind == Product {
		return max(s.Size(), s.Operands[0].Size()) * int(s.Type)
	}
	return s.Bytes()
}

// work returns the number of multiply-adds in a product. For a batched kernel it assumes that each weight belongs to
// one channel of the result, as in a convolution.
func (s *Step) work() int {
	switch {
	case s.Kind != Product:
		return 0
	case s.Batched:
		return s.Size() / s.Shape[1] * s.Operands[1].Size()
	}
	return s.Operands[0].Size() * s.Shape[len(s.Shape)-1]
}

// parts returns the largest number of rows into which the step and its operand i can be cut so that each row of the
// step needs only the same row of the operand. It is 0 if every row needs the whole operand.
func (s *Step) parts(i int) int {
	o, rows := s.Operands[i], s.Rows
	switch {
	case s.Batched && i == 1:
		return 0
	case s.Code == ir.MatMul && i == 1:
		rows = batchOf(s.Instruction)
	case (s.Code == ir.Sum || s.Code == ir.Max) && !s.Accumulates:
		rows = s.Shape[0]
	}
	return gcd(rows, o.Parts(o.Of.Size()))
}
