package glow

import (
	"github.com/reef/reef/graph"
	"github.com/reef/reef/layers/flow"
)

// inset maps [0, 1], widened by half a quantum each way, onto [margin, 1 − margin], where flow.Logit is finite.
type inset struct {
	quanta *graph.Param // 1×D
	margin float64
}

func (inset) Params() []*graph.Param { return nil }

// terms are those of y = (x + shift)·scale + margin.
func (l inset) terms(g *graph.Graph) (shift, scale *graph.Node) {
	q := l.quanta.Node(g)
	return graph.Scale(q, 0.5), graph.Scale(graph.Reciprocal(graph.Shift(q, 1)), 1-2*l.margin)
}

func (l inset) Forward(x *graph.Node) (y, logDet *graph.Node) {
	shift, scale := l.terms(x.Graph())
	return graph.Shift(graph.Mul(graph.Add(x, shift), scale), l.margin), flow.SumRows(graph.Log(scale))
}

func (l inset) Inverse(y *graph.Node) *graph.Node {
	shift, scale := l.terms(y.Graph())
	return graph.Sub(graph.Div(graph.Shift(y, -l.margin), scale), shift)
}
