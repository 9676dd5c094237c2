package bench

import (
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/gmmn"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/losses"
)

// composed is the GMMN as a user would write it: noise in the graph, and MMD from primitives.
type composed struct{ gmmn.Config }

func (c composed) Resolve(*tensor.Dense) (experiments.Kind, error) { return c, nil }

func (c composed) Build(s experiments.Setup) (experiments.Model, error) {
	m, err := c.Config.Build(s)
	if err != nil {
		return nil, err
	}
	return composedModel{m.(*gmmn.Model), c.Latent}, nil
}

type composedModel struct {
	*gmmn.Model
	latent int
}

func (m composedModel) Stages(e *experiments.Experiment) ([]experiments.Stage, error) {
	loss := func(batch *graph.Node) *graph.Node {
		noise := graph.Shift(graph.Scale(graph.Uniform(graph.Slice(batch, 1, 0, m.latent)), 2), -1)
		return graph.Sqrt(losses.ComposedMMD2(m.Kernel(), batch, m.Forward(noise)))
	}
	return []experiments.Stage{e.Gradient("fit", experiments.Objective{Feed: experiments.Feed{Rows: e.Data.Train}, Params: m.Params(), Loss: loss})}, nil
}
