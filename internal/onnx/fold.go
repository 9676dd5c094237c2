package onnx

import (
	"bytes"
	"math"
	"slices"

	"github.com/reef/reef/internal/cpu"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
)

// findFixed tells, by ID, which instructions depend neither on the inputs nor on the batch length.
func findFixed(traces []Trace) ([]bool, error) {
	first := traces[0]
	fixed := make([]bool, len(first.Instructions))
	for id, in := range first.Instructions {
		fixed[id] = in.Code != ir.Input && !slices.ContainsFunc(in.Operands, func(o ir.Operand) bool { return !fixed[o.Of.ID] })
		for _, other := range traces[1:] {
			if id == len(other.Instructions) || !sameOperation(in, other.Instructions[id]) {
				return nil, refuseBatch(in.Site, "the formula takes other steps")
			}
			fixed[id] = fixed[id] && sameAttributes(in, other.Instructions[id])
			if fixed[id] && (in.Code == ir.Constant || in.Code == ir.Parameter) {
				fixed[id] = bytes.Equal(first.Tensors[in.Index].Raw, other.Tensors[other.Instructions[id].Index].Raw)
			}
		}
	}
	for _, other := range traces[1:] {
		if !slices.EqualFunc(first.Outputs, other.Outputs, sameOrigin) {
			return nil, refuseBatch(other.Outputs[0].Of.Site, "the formula takes other steps")
		}
	}
	return fixed, nil
}

func sameOrigin(a, b ir.Operand) bool { return a.Of.ID == b.Of.ID }

func sameOperation(a, b *ir.Instruction) bool {
	return a.Code == b.Code && a.Label() == b.Label() && a.Type == b.Type && a.Reverse == b.Reverse &&
		len(a.Shape) == len(b.Shape) && slices.Equal(a.Axes, b.Axes) && slices.EqualFunc(a.Operands, b.Operands, sameOrigin)
}

func sameAttributes(a, b *ir.Instruction) bool {
	return slices.Equal(a.Shape, b.Shape) && sameNumbers(a.Numbers, b.Numbers) && slices.EqualFunc(a.Layouts, b.Layouts, ir.Layout.Equal)
}

// sameNumbers counts NaN as equal to itself.
func sameNumbers(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) })
}

// fold computes the values of the fixed instructions that the translation reads, by running them on the CPU. Compiling
// them modifies the trace.
func (t *translation) fold() error {
	var folded []*node
	t.trace.Outputs = nil
	for _, n := range t.nodes {
		if n.fixed != nil {
			folded = append(folded, n)
			t.trace.Outputs = append(t.trace.Outputs, n.fixed.Whole())
		}
	}
	if folded == nil {
		return nil
	}
	results, err := cpu.Compile(t.trace.Source, cpu.Options{}).Run()
	for i, result := range results {
		folded[i].numbers = dense.Float64s(result)
	}
	return err
}
