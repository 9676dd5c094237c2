package flowmatch

import (
	"slices"

	"github.com/reef/reef/graph"
)

// blocks are the sizes of the one-hot blocks that end a row. For those the network gives the logits of the
// path's end, and not a velocity.
type blocks []int

func (b blocks) width() (sum int) {
	for _, size := range b {
		sum += size
	}
	return sum
}

// A cutter takes some columns from rows.
type cutter func(rows *graph.Node) *graph.Node

// join returns what numbers makes of the columns before the blocks, beside what block makes of each block.
func (b blocks) join(width int, numbers, block func(cut cutter) *graph.Node) *graph.Node {
	var parts []*graph.Node
	from := 0
	for i, size := range slices.Insert(slices.Clone(b), 0, width-b.width()) {
		part := block
		if i == 0 {
			part = numbers
		}
		if size > 0 {
			parts = append(parts, part(func(x *graph.Node) *graph.Node { return graph.Slice(x, 1, from, from+size) }))
		}
		from += size
	}
	return graph.Concat(1, parts...)
}

// evidence is what a point itself tells of a block's end: x is normal around t·end with the deviation 1 − t, so its log-likelihood
// is t·x/(1 − t)², but for a constant. It is added to the network's logits, which then learn only the rest.
func evidence(x, t *graph.Node) *graph.Node {
	const leastDeviation = 0.3 // with all of the evidence, the network could no longer overrule a category that the solver got wrong
	deviation := graph.Clamp(graph.Shift(graph.Neg(t), 1), leastDeviation, 1)
	return graph.Mul(x, graph.Div(t, graph.Square(deviation)))
}

// velocity turns the network's output at x into one. In a block it is (E[end] − x)/(1 − t). t is N×1, and below 1.
func (b blocks) velocity(output, x, t *graph.Node) *graph.Node {
	if len(b) == 0 {
		return output
	}
	return b.join(graph.Length(x, 1),
		func(cut cutter) *graph.Node { return cut(output) },
		func(cut cutter) *graph.Node {
			return graph.Div(graph.Sub(graph.Softmax(graph.Add(cut(output), evidence(cut(x), t)), 1), cut(x)), graph.Shift(graph.Neg(t), 1))
		})
}

// loss is, for each row, the mean over its features: of a number's squared error, and of a category's cross entropy.
func (b blocks) loss(output, x, t, end, motion *graph.Node) *graph.Node {
	if len(b) == 0 {
		return graph.Mean(graph.Square(graph.Sub(output, motion)), 1)
	}
	return graph.Mean(b.join(graph.Length(end, 1),
		func(cut cutter) *graph.Node {
			return graph.Square(graph.Sub(cut(output), cut(motion)))
		},
		func(cut cutter) *graph.Node {
			return graph.Neg(graph.Sum(graph.Mul(cut(end), graph.LogSoftmax(graph.Add(cut(output), evidence(cut(x), t)), 1)), 1))
		}), 1)
}
