package graph_test

import (
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

// named returns the values that have one of some names.
func (d *draft) named(names ...string) []*value {
	return slices.DeleteFunc(slices.Clone(d.values), func(v *value) bool { return !slices.Contains(names, v.name) })
}

// variables are the leaves that move along the two directions.
func (d *draft) variables() []*value { return d.named("input", "Param.Node", "Nodes") }

func (d *draft) inputs() (inputs []*tensor.Dense) {
	for _, v := range d.named("input", "indices") {
		inputs = append(inputs, v.data)
	}
	return inputs
}

func firstSlope(x number) float64  { return x.E1mag }
func secondSlope(x number) float64 { return x.E2mag }

// formula returns the outputs, then the gradients of the loss, then those of their product with the first direction,
// and last the JVP of the first output along that: as many of these as the draft asks for.
func (d *draft) formula(g *graph.Graph, in []node) []node {
	nodes := map[*value]node{}
	nodesOf := func(values []*value) (list []node) {
		for _, v := range values {
			list = append(list, nodes[v])
		}
		return list
	}
	for _, v := range d.values {
		switch v.name {
		case "input", "indices":
			nodes[v], in = in[0], in[1:]
		case "Param.Node":
			nodes[v] = (&graph.Param{Name: "p", Value: v.data}).Node(g)
		case "Nodes":
			nodes[v] = graph.Nodes(g, []*graph.Param{{Name: "p", Value: v.data}})[0]
		case "Constant":
			nodes[v] = graph.Constant(g, v.data)
		default:
			nodes[v] = v.build(nodesOf(v.operands))
		}
	}
	out, wrt := nodesOf(d.outputs), nodesOf(d.variables())
	var tangents, gradients []node
	for _, v := range d.variables() {
		if d.order == 2 || d.forward {
			tangents = append(tangents, graph.Constant(g, dense.From(v.dtype, mapItems(v.items, firstSlope), v.shape...)))
		}
	}
	if d.order >= 1 {
		gradients = graph.Gradients(nodes[d.loss], wrt...)
		out = append(out, gradients...)
	}
	if d.order == 2 {
		slope := graph.Scalar(nodes[d.loss], 0)
		for k, tangent := range tangents {
			slope = graph.Add(slope, graph.Cast(graph.Sum(graph.Mul(gradients[k], tangent)), d.loss.dtype))
		}
		out = append(out, graph.Gradients(slope, wrt...)...)
	}
	if d.forward {
		out = append(out, graph.JVP(out[0], wrt, tangents))
	}
	return out
}

// results are the values whose shapes and types the formula's results have.
func (d *draft) results() []*value {
	results := slices.Concat(d.outputs, slices.Repeat(d.variables(), d.order))
	if d.forward {
		return append(results, d.outputs[0])
	}
	return results
}

// magnitude is what the rounding errors of some results are in proportion to. That is the largest of them,
// or else the usual size of a sum that has cancelled: the root of the number of its terms.
func (d *draft) magnitude(items []float64) float64 {
	terms := 1
	for _, v := range d.values {
		terms = max(terms, len(v.items)/len(items))
	}
	return max(math.Sqrt(float64(terms)), slices.Max(items), -slices.Min(items))
}
