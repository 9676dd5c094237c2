package onnx

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/site"
)

// A translation is one trace in ONNX's operations.
type translation struct {
	builder
	trace   Trace
	inputs  []Input
	fixed   []bool  // by ID
	values  []value // by ID, once translated
	outputs []value
	types   []dataType // of the outputs
	err     error      // the first refusal
}

// A value is the translated result of an instruction, and lengths is the actual shape of its node. ONNX's operations
// broadcast, so the node may still be a scalar, or have length 1 along an axis where the instruction is longer.
type value struct {
	*node
	lengths []int
}

func translate(trace Trace, inputs []Input, fixed []bool) *translation {
	t := &translation{trace: trace, inputs: inputs, fixed: fixed, values: make([]value, len(fixed))}
	for _, o := range trace.Outputs {
		t.outputs = append(t.outputs, value{t.whole(o), slices.Clone(o.Shape)})
		t.types = append(t.types, typeOf(o.Of))
	}
	return t
}

// value translates the instruction that o reads, on first use. So an instruction is never translated if only a fixed
// result or an unused decomposition needs it.
func (t *translation) value(o ir.Operand) value {
	in := o.Of
	if t.values[in.ID].node != nil {
		return t.values[in.ID]
	}
	defer func(reader site.Site) { t.site = reader }(t.site)
	if !in.Code.Leaf() {
		t.site = in.Site
	}
	t.values[in.ID] = t.instruction(in)
	return t.values[in.ID]
}

// whole returns the node of o, broadcast to its full shape.
func (t *translation) whole(o ir.Operand) *node { return t.stretch(t.value(o), o.Shape).node }

func (t *translation) stretch(v value, shape []int) value {
	if slices.Equal(v.lengths, shape) {
		return v
	}
	return value{t.expand(v.node, shape), shape}
}

func (t *translation) instruction(in *ir.Instruction) value {
	switch {
	case in.Code == ir.Broadcast, in.Code == ir.Transpose && slices.IsSorted(in.Axes):
		return t.value(in.Operands[0])
	case t.fixed[in.ID]:
		return value{t.add(node{constant: constant{dtype: typeOf(in), shape: in.Shape}, fixed: in}), in.Shape}
	case in.Code == ir.Scalar:
		return value{t.scalar(typeOf(in), in.Numbers[0]), nil}
	case in.Code.Elementwise():
		return t.elementwise(in)
	case in.Code == ir.MatMul:
		return t.product(in)
	case in.Code == ir.Composite:
		return t.composite(in)
	}
	return value{t.operation(in), in.Shape}
}

// operation translates the instructions that need their operands broadcast to full shape.
func (t *translation) operation(in *ir.Instruction) *node {
	var x []*node
	for _, o := range in.Operands {
		x = append(x, t.whole(o))
	}
	switch in.Code {
	case ir.Input:
		return t.input(in)
	case ir.Constant, ir.Parameter:
		return t.progression(in)
	case ir.Reshape:
		return t.reshape(x[0], in.Shape...)
	case ir.Transpose:
		return t.apply("Transpose", x[0]).withList("perm", in.Axes...)
	case ir.Pick:
		return t.pick(x[0], in.Operands[0].Shape, in.Layouts[0])
	case ir.Place:
		return t.place(in, x)
	case ir.Sum:
		return t.apply("ReduceSum", x[0], t.integers(in.Axes...))
	case ir.Max:
		return t.apply("ReduceMax", x[0], t.integers(in.Axes...))
	case ir.Gather:
		return t.apply("Gather", x[0], t.cast(x[1], int64Type)).with("axis", in.Axes[0])
	case ir.Take:
		return t.apply("GatherElements", x[0], t.cast(x[1], int64Type)).with("axis", in.Axes[0])
	case ir.Scatter:
		return t.scatter(x[0], t.cast(x[1], int64Type), typeOf(in), in.Shape, in.Axes[0], in.Operands[1].Size())
	case ir.Put:
		return t.put(x[0], t.cast(x[1], int64Type), typeOf(in), in.Shape, in.Axes[0])
	case ir.CumSum:
		return t.apply("CumSum", x[0], t.integer(in.Axes[0])).with("reverse", flag(in.Reverse))
	case ir.ArgSort:
		order := t.apply("TopK", x[0], t.integers(in.Shape[in.Axes[0]])).with("axis", in.Axes[0]).with("largest", flag(in.Reverse))
		return t.cast(order, typeOf(in))
	}
	refusal := fmt.Errorf("ONNX has no %s; write it with other operations, or apply it only to parameters, so that it is computed at export", in.Label())
	t.err = cmp.Or(t.err, in.Site.Wrap(refusal))
	return t.scalar(typeOf(in), 0)
}

func flag(on bool) int {
	if on {
		return 1
	}
	return 0
}

// input translates an ir.Input, which is either an input of the model or noise that the runtime draws.
func (t *translation) input(in *ir.Instruction) *node {
	i := slices.Index(t.trace.Fed, t.trace.Tensors[in.Index])
	if i >= len(t.inputs) {
		op := "RandomUniformLike"
		if t.trace.Normal[i-len(t.inputs)] {
			op = "RandomNormalLike"
		}
		return t.apply(op, t.zeros(typeOf(in), in.Shape))
	}
	given := t.add(node{input: t.inputs[i].Name})
	if dense.IsFloat(t.inputs[i].Dtype) {
		return given
	}
	return t.cast(given, typeOf(in))
}

// progression translates a constant that changes with the batch length. Its items must be evenly spaced, as zeros and
// row numbers are.
func (t *translation) progression(in *ir.Instruction) *node {
	items := dense.Float64s(t.trace.Tensors[in.Index])
	first, step := items[0], items[min(1, len(items)-1)]-items[0]
	for i, item := range items {
		if item != first+float64(i)*step {
			t.err = cmp.Or(t.err, refuseBatch(t.site, "a constant has other items"))
			break
		}
	}
	return t.reshape(t.affine(t.cast(t.count(len(items)), typeOf(in)), typeOf(in), step, first), in.Shape...)
}

// product leaves the axes before the matrices to ONNX's own broadcasting.
// In float64 it is an Einsum: ONNX Runtime would fuse a MatMul and a Transpose into a kernel that it has only in float32.
func (t *translation) product(in *ir.Instruction) value {
	if in.Type == ir.Float64 {
		return value{t.apply("Einsum", t.whole(in.Operands[0]), t.whole(in.Operands[1])).withText("equation", "...ij,...jk->...ik"), in.Shape}
	}
	rank := len(in.Shape)
	lengths := slices.Concat(slices.Repeat([]int{1}, rank-2), in.Shape[rank-2:])
	var factors []*node
	for _, o := range in.Operands {
		v := t.value(o)
		v = t.stretch(v, joint(v.lengths, slices.Concat(slices.Repeat([]int{1}, rank-2), o.Shape[rank-2:])))
		copy(lengths, joint(lengths[:rank-2], v.lengths[:rank-2]))
		factors = append(factors, v.node)
	}
	return value{t.apply("MatMul", factors...), lengths}
}

// joint returns the shape to which a and b broadcast. They have the same rank, unless one is a scalar.
func joint(a, b []int) []int {
	if len(a) < len(b) {
		a, b = b, a
	}
	both := slices.Clone(a)
	for axis, n := range b {
		both[axis] = max(both[axis], n)
	}
	return both
}
