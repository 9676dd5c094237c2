package passes

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"

	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

// A builder rewrites a program in place.
type builder struct {
	kept    []*ir.Instruction
	uses    []int           // by ID: how often the original program read the results that this instruction now supplies
	current *ir.Instruction // the one that a rule is looking at

	known      map[uint64]*ir.Instruction // by the hash of their keys
	key, other []byte
}

// rewrite calls rule for each instruction that the outputs need, after rewriting its operands. The operand that rule
// returns replaces the instruction's result. Views are folded into layouts, and never reach the rule. Instructions keep
// their IDs until the end, and new ones get higher IDs.
func rewrite(p *ir.Program, rule func(b *builder, in *ir.Instruction) ir.Operand) *ir.Program {
	n := len(p.Instructions)
	b := &builder{kept: make([]*ir.Instruction, 0, n), uses: make([]int, n), known: map[uint64]*ir.Instruction{}}
	replaced, uses := make([]*ir.Operand, n), p.Uses()
	translate := func(operands []ir.Operand) {
		for i, o := range operands {
			result := replaced[o.Of.ID]
			if result != nil {
				operands[i] = b.view(*result, o.Layout)
			}
		}
	}
	for id, in := range p.Instructions {
		if uses[id] == 0 {
			continue
		}
		b.current = in
		translate(in.Operands)
		var result ir.Operand
		if in.Code.View() {
			result = b.view(in.Operands[0], in.ViewLayout())
		} else {
			result = rule(b, in)
		}
		if result.Of != in {
			replaced[id] = new(result)
		}
		b.uses[result.Of.ID] += uses[id]
	}
	translate(p.Outputs)
	for id, in := range b.kept {
		in.ID = id
	}
	p.Instructions = b.kept
	return p
}

// prune drops what no output needs.
func prune(p *ir.Program) *ir.Program { return rewrite(p, (*builder).keep) }

// keep leaves the current instruction in the program.
func (b *builder) keep(in *ir.Instruction) ir.Operand {
	b.kept = append(b.kept, in)
	return in.Whole()
}

var seed = maphash.MakeSeed()

// add returns the result of in, or of an equal instruction that was added before.
func (b *builder) add(in *ir.Instruction) ir.Operand {
	b.key = appendKey(b.key[:0], in)
	hash := maphash.Bytes(seed, b.key)
	for ; b.known[hash] != nil; hash++ {
		twin := b.known[hash]
		b.other = appendKey(b.other[:0], twin)
		if bytes.Equal(b.key, b.other) {
			twin.Inner = twin.Inner && in.Inner
			return twin.Whole()
		}
	}
	if in != b.current {
		in.ID, b.uses = len(b.uses), append(b.uses, 0)
	}
	b.known[hash] = in
	return b.keep(in)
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

// instruction returns a new instruction with the site of the current one, and the type of its first operand. It does
// not add it to the program.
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

// view returns the items that l picks from x. It copies x only if the two layouts do not compose.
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

// through returns operand i of the elementwise instruction that o reads, with the layout of o applied to it. It fails
// if the two layouts do not compose.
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
