package passes

import (
	"cmp"
	"math"
	"slices"

	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

// sums looks at each tree of additions whole, and joins the terms that are alike. Gradients are full of such trees:
//
//	Place(x) + Place(y)  one Place, which writes both into one buffer
//	Scatter(x) + …       one Scatter, of all the slices
//	A·B + C·D + …        one product, [A C …]·[B; D; …]
//	a·s·x + b·s·y        s·(a·x + b·y), for a single number s, in a gradient
//
// It also fuses a batched product with a Sum over its batch.
func sums(p *ir.Program) *ir.Program {
	uses, branch := p.Uses(), make([]bool, len(p.Instructions))
	for _, in := range p.Instructions {
		for _, o := range in.Operands {
			if uses[in.ID] > 0 && isMap(in, vec.Add) && uses[o.Of.ID] == 1 && o.Equal(o.Of.Whole()) {
				branch[o.Of.ID] = true
			}
		}
	}
	return rewrite(p, func(b *builder, in *ir.Instruction) ir.Operand {
		switch {
		case isMap(in, vec.Add) && !branch[in.ID]:
			return b.joinTerms(in)
		case in.Code == ir.Sum && b.sole(in.Operands[0]) && sumsBatch(in):
			return b.reshape(b.summedProduct(in.Operands[0].Of), in.Shape...)
		}
		return b.keep(in)
	})
}

func (b *builder) joinTerms(root *ir.Instruction) ir.Operand {
	var terms []ir.Operand
	for pending := []ir.Operand{root.Operands[1], root.Operands[0]}; len(pending) > 0; {
		o := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if isMap(o.Of, vec.Add) && b.sole(o) && slices.Equal(o.Shape, o.Of.Shape) {
			pending = append(pending, o.Of.Operands[1], o.Of.Operands[0])
		} else {
			terms = append(terms, o)
		}
	}
	joined := b.joinMultiples(b.joinProducts(b.joinScatters(b.joinPlaces(terms))))
	if len(joined) == len(terms) {
		return b.keep(root)
	}
	return b.total(joined)
}

func (b *builder) total(terms []ir.Operand) ir.Operand {
	sum := terms[0]
	for _, term := range terms[1:] {
		sum = b.apply(mapping(vec.Add), sum, term)
	}
	return sum
}

// partition returns the terms that pass a test, and the others.
func partition(terms []ir.Operand, test func(ir.Operand) bool) (passed, others []ir.Operand) {
	for _, term := range terms {
		if test(term) {
			passed = append(passed, term)
		} else {
			others = append(others, term)
		}
	}
	return passed, others
}

func (b *builder) joinPlaces(terms []ir.Operand) []ir.Operand {
	places, others := partition(terms, func(o ir.Operand) bool { return o.Of.Code == ir.Place && b.sole(o) })
	if len(places) < 2 {
		return terms
	}
	var pieces []ir.Operand
	var layouts []ir.Layout
	for _, place := range places {
		pieces, layouts = append(pieces, place.Of.Operands...), append(layouts, place.Of.Layouts...)
	}
	return append(others, b.place(terms[0].Shape, pieces, layouts))
}

// place adds a Place with all axes merged that can be, so that two Places that differ only in shape become one
// instruction.
func (b *builder) place(shape []int, pieces []ir.Operand, layouts []ir.Layout) ir.Operand {
	for i := range pieces {
		merged := ir.Merge(layouts[i], pieces[i].Layout)
		layouts[i], pieces[i].Layout = merged[0], merged[1]
	}
	return b.reshape(b.add(b.instruction(ir.Operation{Code: ir.Place, Layouts: layouts}, []int{ir.Size(shape)}, pieces...)), shape...)
}

// joinScatters merges the terms that are Scatters along the first axis, such as the gradients of many look-ups in one
// table.
func (b *builder) joinScatters(terms []ir.Operand) []ir.Operand {
	var first *ir.Instruction
	scatters, others := partition(terms, func(o ir.Operand) bool {
		if o.Of.Code != ir.Scatter || o.Of.Axes[0] != 0 || !b.sole(o) {
			return false
		}
		first = cmp.Or(first, o.Of)
		return slices.Equal(o.Of.Shape, first.Shape) && o.Of.Operands[1].Of.Type == first.Operands[1].Of.Type
	})
	if len(scatters) < 2 {
		return terms
	}
	var rows, indices []ir.Operand
	for _, o := range scatters {
		x, index := o.Of.Operands[0], o.Of.Operands[1]
		rows, indices = append(rows, b.reshape(x, index.Size(), x.Size()/index.Size())), append(indices, b.reshape(index, index.Size(), 1))
	}
	index := b.stack(indices)
	x := b.reshape(b.stack(rows), slices.Concat(index.Shape[:1], first.Shape[1:])...)
	return append(others, b.reshape(b.add(b.instruction(first.Operation, first.Shape, x, b.reshape(index, index.Size()))), terms[0].Shape...))
}

// joinProducts merges the terms that are matrix products whose operands are smaller than their result, such as a
// recurrent network's weight gradients.
func (b *builder) joinProducts(terms []ir.Operand) []ir.Operand {
	var shape []int
	products, others := partition(terms, func(o ir.Operand) bool {
		in := o.Of
		if in.Code != ir.MatMul || !b.sole(o) || len(in.Operands[0].Shape) != 2 || in.Operands[0].Size()+in.Operands[1].Size() >= in.Size() {
			return false
		}
		if shape == nil {
			shape = in.Shape
		}
		return slices.Equal(in.Shape, shape)
	})
	if len(products) < 3 {
		return terms
	}
	var left, right []ir.Operand
	for _, product := range products {
		left, right = append(left, transposed(product.Of.Operands[0])), append(right, product.Of.Operands[1])
	}
	product := b.add(b.instruction(ir.Operation{Code: ir.MatMul}, shape, transposed(b.stack(left)), b.stack(right)))
	return append(others, b.reshape(product, terms[0].Shape...))
}

// stack puts matrices of one width below each other. It starts from the last, which puts the terms of a gradient in their forward order.
func (b *builder) stack(matrices []ir.Operand) ir.Operand {
	width, layouts, rows := matrices[0].Shape[1], make([]ir.Layout, len(matrices)), 0
	for i, m := range slices.Backward(matrices) {
		layouts[i] = ir.Contiguous(m.Shape)
		layouts[i].Offset = rows * width
		rows += m.Shape[0]
	}
	return b.place([]int{rows, width}, matrices, layouts)
}

// joinMultiples rewrites a·s·x + b·s·y as s·(a·x + b·y). The scalar s is often the gradient of a loss, and so is known
// late. The inner sum does not need s, so it can be computed during the forward pass and stored in place of all its
// terms. It could overflow where the original terms would not, so the pass rewrites only gradients, never a user's own
// sums, and leaves extreme factors alone.
func (b *builder) joinMultiples(terms []ir.Operand) []ir.Operand {
	var factor ir.Operand
	multiples, others := partition(terms, func(o ir.Operand) bool {
		s, _, a, ok := b.multiple(o)
		ok = ok && o.Of.Site.Gradient && 0x1p-20 < math.Abs(a) && math.Abs(a) < 0x1p20
		if ok && factor.Of == nil {
			factor = s
		}
		return ok && s.Equal(factor)
	})
	if len(multiples) < 2 {
		return terms
	}
	for i, o := range multiples {
		_, x, a, _ := b.multiple(o)
		multiples[i] = b.affine(x, a, 0)
	}
	return append(others, b.apply(mapping(vec.Mul), b.total(multiples), factor))
}

// multiple matches o against a·s·x, where a is a constant and s is a broadcast scalar.
func (b *builder) multiple(o ir.Operand) (s, x ir.Operand, a float64, ok bool) {
	a = 1
	if inner, scale, ok := scaled(o); ok && b.sole(o) {
		o, a = inner, scale
	}
	if !isMap(o.Of, vec.Mul) || !b.sole(o) || o.Size() == 1 || !slices.Equal(o.Shape, o.Of.Shape) {
		return s, x, a, false
	}
	s, x = o.Of.Operands[0], o.Of.Operands[1]
	if x.Reach() == 1 {
		s, x = x, s
	}
	return s, x, a, s.Reach() == 1
}

// sumsBatch reports whether a Sum adds up all the matrices of a product, and does no more.
func sumsBatch(sum *ir.Instruction) bool {
	x, rank := sum.Operands[0], len(sum.Shape)
	return x.Of.Code == ir.MatMul && rank > 2 && slices.Equal(x.Shape, x.Of.Shape) &&
		slices.Equal(sum.Shape[rank-2:], x.Shape[rank-2:]) && ir.Size(sum.Shape[:rank-2]) == 1
}

// summedProduct returns Σᵢ Aᵢ·Bᵢ over the batch of a product. If the layouts let the batch axes merge with the inner
// axis, that is a single product with a longer inner axis.
func (b *builder) summedProduct(product *ir.Instruction) ir.Operand {
	x, y, rank := product.Operands[0], product.Operands[1], len(product.Shape)
	rows, cols := product.Shape[rank-2], product.Shape[rank-1]
	left, deepLeft := transposed(x).Then(ir.Contiguous([]int{x.Size() / rows, rows}))
	right, deepRight := y.Then(ir.Contiguous([]int{y.Size() / cols, cols}))
	if deepLeft && deepRight {
		x, y = transposed(ir.Operand{Of: x.Of, Layout: left}), ir.Operand{Of: y.Of, Layout: right}
	}
	return b.add(b.instruction(product.Operation, []int{rows, cols}, x, y))
}
