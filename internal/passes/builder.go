package passes

import (
	"encoding/binary"
	"math"

	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

// A builder writes the program that a pass returns. Equal instructions become one.
type builder struct {
	program ir.Program
	known   map[string]*ir.Instruction
	key     []byte
	uses    []int           // by ID: how often the old program read what each new instruction stands for
	current *ir.Instruction // of the old program
}

// rewrite offers rule each instruction that the outputs need, with its operands rewritten, and takes the
// answer for its result. The instruction keeps its old ID until it is added. Views never reach the rule.
func rewrite(p *ir.Program, rule func(b *builder, in *ir.Instruction) ir.Operand) *ir.Program {
	b := &builder{known: make(map[string]*ir.Instruction, len(p.Instructions))}
	results, uses := make([]ir.Operand, len(p.Instructions)), p.Uses()
	translate := func(old []ir.Operand) []ir.Operand {
		operands := make([]ir.Operand, len(old))
		for i, o := range old {
			operands[i] = b.view(results[o.Of.ID], o.Layout)
		}
		return operands
	}
	for id, in := range p.Instructions {
		if uses[id] == 0 {
			continue
		}
		b.current = in
		if in.Code.View() {
			results[id] = b.view(translate(in.Operands)[0], in.ViewLayout())
		} else {
			results[id] = rule(b, in.With(translate(in.Operands)...))
		}
		b.uses[results[id].Of.ID] += uses[id]
	}
	b.program.Outputs = translate(p.Outputs)
	return &b.program
}

// prune drops what no output needs.
func prune(p *ir.Program) *ir.Program { return rewrite(p, (*builder).add) }

// add returns the result of in, or of an equal instruction that came before.
func (b *builder) add(in *ir.Instruction) ir.Operand {
	b.key = appendKey(b.key[:0], in)
	if twin, ok := b.known[string(b.key)]; ok {
		twin.Inner = twin.Inner && in.Inner
		return twin.Whole()
	}
	b.known[string(b.key)], b.uses = in, append(b.uses, 0)
	return b.program.Add(in)
}

func appendKey(key []byte, in *ir.Instruction) []byte {
	ints := func(items ...int) {
		key = binary.AppendUvarint(key, uint64(len(items)))
		for _, item := range items {
			key = binary.AppendVarint(key, int64(item))
		}
	}
	layout := func(l ir.Layout) {
		ints(l.Shape...)
		ints(l.Offset)
		for axis, n := range l.Shape {
			ints(l.Strides[axis] * min(n-1, 1)) // a stride means nothing along one item
		}
	}
	ints(int(in.Code), int(in.Func), int(in.Type), in.Index, len(in.Numbers), len(in.Layouts), len(in.Operands))
	ints(in.Shape...)
	ints(in.Axes...)
	for _, number := range in.Numbers {
		key = binary.BigEndian.AppendUint64(key, math.Float64bits(number))
	}
	for _, l := range in.Layouts {
		layout(l)
	}
	for _, o := range in.Operands {
		ints(o.Of.ID)
		layout(o.Layout)
	}
	if in.Reverse {
		key = append(key, '-')
	}
	return append(key, in.Name...)
}

// instruction makes one that stands in the place of the current instruction, and has the type of its first operand.
func (b *builder) instruction(o ir.Operation, shape []int, operands ...ir.Operand) *ir.Instruction {
	in := b.current.With(operands...)
	in.Operation, in.Shape = o, shape
	if len(operands) > 0 {
		in.Type = operands[0].Of.Type
	}
	return in
}

// apply adds an elementwise operation.
func (b *builder) apply(o ir.Operation, operands ...ir.Operand) ir.Operand {
	return b.add(b.instruction(o, operands[0].Shape, operands...))
}

// copy lays the items of x out in order.
func (b *builder) copy(x ir.Operand) ir.Operand { return b.apply(ir.Operation{Code: ir.Copy}, x) }

// view picks from the items of x. It copies x only if no single layout will do.
func (b *builder) view(x ir.Operand, l ir.Layout) ir.Operand {
	if both, ok := x.Then(l); ok {
		return ir.Operand{Of: x.Of, Layout: both}
	}
	return ir.Operand{Of: b.copy(x).Of, Layout: l}
}

func (b *builder) reshape(x ir.Operand, shape ...int) ir.Operand {
	return b.view(x, ir.Contiguous(shape))
}

// scalar fills shape with a number, in the type of the current instruction.
func (b *builder) scalar(number float64, shape []int) ir.Operand {
	if b.current.Type == ir.Float32 {
		number = float64(float32(number))
	}
	return stretch(b.add(b.instruction(ir.Operation{Code: ir.Scalar, Numbers: []float64{number}}, nil)), shape)
}

// sole reports whether o reads all of an instruction that nothing else reads.
func (b *builder) sole(o ir.Operand) bool { return b.uses[o.Of.ID] == 1 && o.Entire() }

func stretch(x ir.Operand, shape []int) ir.Operand {
	return ir.Operand{Of: x.Of, Layout: x.Broadcast(shape)}
}

// through returns operand i of the elementwise instruction that o reads, rearranged as o rearranges that.
func through(o ir.Operand, i int) (ir.Operand, bool) {
	inner := o.Of.Operands[i]
	l, ok := inner.Then(o.Layout)
	return ir.Operand{Of: inner.Of, Layout: l}, ok
}

// scaled returns x and a if o is a·x.
func scaled(o ir.Operand) (x ir.Operand, a float64, ok bool) {
	if o.Of.Code != ir.Affine || o.Of.Numbers[1] != 0 {
		return x, 0, false
	}
	x, ok = through(o, 0)
	return x, o.Of.Numbers[0], ok
}

func mapping(f vec.Func) ir.Operation { return ir.Operation{Code: ir.Map, Func: f} }

func affine(a, b float64) ir.Operation {
	return ir.Operation{Code: ir.Affine, Numbers: []float64{a, b}}
}

func isMap(in *ir.Instruction, f vec.Func) bool { return in.Code == ir.Map && in.Func == f }
