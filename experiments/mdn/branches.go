package mdn

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

// Figures shows each component's mean of the first target against the first input, over the training rows.
func (m *Model) Figures(r *experiments.Run, rows *tensor.Dense) ([]report.Figure, error) {
	const leastWeight, mostShown = 0.05, 7
	k, x, y := m.Network.Components, m.inputs[0], m.targets[0]
	predicted, err := m.setup.MapRows(rows, func(rows *graph.Node) *graph.Node {
		logWeights, means, _ := m.Network.Predict(m.standard(pick(rows, m.inputs), m.inputs))
		return graph.Concat(1, graph.Exp(logWeights), m.own(graph.Reshape(graph.Slice(means, 2, 0, 1), -1, k), m.targets[:1]))
	})
	if err != nil {
		return nil, err
	}
	features := r.Space.Transform.Features()
	known, branches := dense.Mat(r.Space.Transform.InvertLinear(rows)), dense.Mat(predicted)
	clouds := []report.Cloud{{Label: "data"}}
	for i := range dense.Rows(rows) {
		clouds[0].X, clouds[0].Y = append(clouds[0].X, known.At(i, x)), append(clouds[0].Y, known.At(i, y))
	}
	for c := range k {
		cloud := report.Cloud{Label: fmt.Sprint("component ", c)}
		for i := range dense.Rows(rows) {
			if branches.At(i, c) >= leastWeight {
				cloud.X, cloud.Y = append(cloud.X, known.At(i, x)), append(cloud.Y, branches.At(i, k+c)+r.Space.Transform.Origin(y))
			}
		}
		if len(cloud.X) > 0 && len(clouds) <= mostShown {
			clouds = append(clouds, cloud)
		}
	}
	return []report.Figure{{
		Name: "branches", Title: "Branches", Drawing: report.Plane(r.Space.Name(features[x]), r.Space.Name(features[y]), nil, clouds...),
		Caption: "The mean of each component, at the training inputs where it has at least 5% of the weight. Up to seven are shown.",
	}}, nil
}
