package flowmatch

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/dense"
)

// Figures shows, for data of two columns, the solver's paths from noise to samples.
func (m *Model) Figures(r *experiments.Run, rows *tensor.Dense) ([]report.Figure, error) {
	const count = 80
	if r.Space.Width != 2 || m.setup.Width != 2 {
		return nil, nil
	}
	x := dense.Generate(m.setup.Dtype, rand.New(rand.NewPCG(0, 0)).NormFloat64, count, 2)
	var labels *tensor.Dense
	if m.classes > 0 {
		labels = dense.New(m.setup.Dtype, count)
		for i := range count {
			dense.Write(labels, i, []float64{float64(i % m.classes)})
		}
	}
	points := dense.Clone(x)
	if err := m.solve(x, labels, func() { points = dense.Join(points, x) }); err != nil {
		return nil, err
	}
	points, err := m.setup.MapRows(points, m.unstandardize)
	if err != nil {
		return nil, err
	}
	paths, own := make([]report.Cloud, count), dense.Mat(r.Space.Transform.InvertLinear(points))
	for i := range dense.Rows(points) {
		path := &paths[i%count]
		path.X, path.Y = append(path.X, own.At(i, 0)), append(path.Y, own.At(i, 1))
	}
	known := dense.Mat(r.Space.Transform.InvertLinear(rows))
	cloud := report.Cloud{Label: "data", X: mat.Col(nil, 0, known), Y: mat.Col(nil, 1, known)}
	return []report.Figure{{
		Name: "paths", Title: "Paths", Drawing: report.Paths(r.Space.Name(0), r.Space.Name(1), cloud, paths...),
		Caption: "Each line runs from a point of the noise to its sample, at the dot. Straight paths need few solver steps.",
	}}, nil
}
