package onnx

import (
	"fmt"
	"math"
	"slices"

	"github.com/reef/reef/internal/site"
)

func refuseBatch(at site.Site, what string) error {
	return at.Wrap(fmt.Errorf("%s at another batch length; with a free batch of N, a length or a number may only be a·N + b or a/N, so rewrite this or export for a fixed length", what))
}

// A merger combines the translations at the different batch lengths into one list of nodes.
type merger struct {
	builder
	inputs []Input
	length *node // the batch length; nil until a node needs it
}

func merge(m Model, translations []*translation) (*file, error) {
	first, g := translations[0], &merger{inputs: m.Inputs}
	merged := make([]*node, len(first.nodes))
	for id, n := range first.nodes {
		var numbers [][]float64
		for _, t := range translations {
			if id >= len(t.nodes) || !n.like(t.nodes[id]) {
				return nil, refuseBatch(n.site, "the formula takes other steps")
			}
			numbers = append(numbers, t.nodes[id].numbers)
		}
		if n.fixed != nil || !slices.ContainsFunc(numbers, func(other []float64) bool { return !sameNumbers(n.numbers, other) }) {
			merged[id] = g.add(*n)
			merged[id].operands = nil
			for _, operand := range n.operands {
				merged[id].operands = append(merged[id].operands, merged[operand.id])
			}
			continue
		}
		merged[id] = g.follow(n, numbers)
		if merged[id] == nil {
			return nil, refuseBatch(n.site, fmt.Sprintf("%v becomes %v", n.numbers, numbers[1]))
		}
	}
	f := &file{nodes: g.nodes, inputs: m.Inputs}
	for i, name := range m.Outputs {
		f.outputs = append(f.outputs, output{name, merged[first.outputs[i].id], first.types[i], outputShape(translations, i)})
	}
	return f, nil
}

// follow builds a node that computes the constant n from the batch length N, given the constant's numbers at each of
// Lengths. It returns nil if they are neither a·N + b nor a/N.
func (g *merger) follow(n *node, numbers [][]float64) *node {
	inferred, ok := inferLength(numbers)
	if ok && n.reshapes {
		return g.numbers(n, inferred)
	}
	near, far := float64(Lengths[0]), float64(Lengths[1])
	a, b := make([]float64, len(n.numbers)), make([]float64, len(n.numbers))
	for i := range a {
		a[i] = (numbers[1][i] - numbers[0][i]) / (far - near)
		b[i] = numbers[0][i] - a[i]*near
	}
	whole := n.dtype != int64Type || !slices.ContainsFunc(a, func(slope float64) bool { return slope != math.Floor(slope) })
	if whole && fits(numbers, func(i int, length float64) float64 { return a[i]*length + b[i] }) {
		return g.apply("Add", g.apply("Mul", g.numbers(n, a), g.batch(n.dtype)), g.numbers(n, b))
	}
	if n.dtype != int64Type && fits(numbers, func(i int, length float64) float64 { return numbers[0][i] * near / length }) {
		return g.apply("Div", g.scalar(n.dtype, numbers[0][0]*near), g.batch(n.dtype))
	}
	return nil
}

// inferLength returns a shape with −1 for the length that changes, if only one does.
func inferLength(shapes [][]float64) (shape []float64, ok bool) {
	shape, changes := slices.Clone(shapes[0]), 0
	for axis := range shape {
		if slices.ContainsFunc(shapes, func(other []float64) bool { return other[axis] != shapes[0][axis] }) {
			shape[axis] = -1
			changes++
		}
	}
	return shape, changes == 1
}

func fits(numbers [][]float64, formula func(i int, length float64) float64) bool {
	for trace, items := range numbers {
		for i, item := range items {
			if !(math.Abs(formula(i, float64(Lengths[trace]))-item) <= 1e-12*math.Abs(item)) {
				return false
			}
		}
	}
	return true
}

// numbers adds a constant with the given numbers, and the shape and type of like.
func (g *merger) numbers(like *node, numbers []float64) *node {
	return g.add(node{constant: constant{like.dtype, like.shape, numbers}})
}

// batch is the batch length, as a scalar.
func (g *merger) batch(dtype dataType) *node {
	if g.length == nil {
		in := g.inputs[slices.IndexFunc(g.inputs, func(in Input) bool { return slices.Contains(in.Shape, Batch) })]
		g.length = g.apply("Gather", g.apply("Shape", g.add(node{input: in.Name})), g.integer(slices.Index(in.Shape, Batch)))
	}
	if dtype == int64Type {
		return g.length
	}
	return g.cast(g.length, dtype)
}

// unknown marks an output's axis whose length changes with the batch length but does not equal it.
const unknown = -2

func outputShape(translations []*translation, i int) []int {
	shape := slices.Clone(translations[0].outputs[i].lengths)
	for axis, first := range shape {
		var lengths []int
		for _, t := range translations {
			lengths = append(lengths, t.outputs[i].lengths[axis])
		}
		if slices.Equal(lengths, Lengths) {
			shape[axis] = Batch
		} else if slices.ContainsFunc(lengths, func(n int) bool { return n != first }) {
			shape[axis] = unknown
		}
	}
	return shape
}
