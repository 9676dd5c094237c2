package gmmn

import (
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/stream"
)

// Figures shows a walk through the latent space, for images, and the autoencoder's reconstructions.
func (m *Model) Figures(r *experiments.Run, rows *tensor.Dense) (figures []report.Figure, err error) {
	if m.Autoencoder != nil {
		if figures, err = m.Autoencoder.Figures(r, rows); err != nil {
			return nil, err
		}
	}
	if r.Space.Image == nil {
		return figures, nil
	}
	const side = 10
	rng, width := stream.Named(r.Config.Seed, "walk"), m.config.Latent
	corners := dense.Generate(tensor.Float64, func() float64 { return 2*rng.Float64() - 1 }, side+1, width).Float64s()
	var path []float64
	for i := range side * side {
		from, share := corners[i/side*width:], float64(i%side)/(side-1)
		for j := range width {
			path = append(path, (1-share)*from[j]+share*from[width+j])
		}
	}
	noise := dense.From(m.setup.Dtype, path, side*side, width)
	if m.classes > 0 {
		points := noise
		noise = dense.New(m.setup.Dtype, side*side, width+m.classes)
		m.withClasses(noise, points, func(i int) int { return i / side % m.classes })
	}
	images, err := m.Generate(noise)
	if err != nil {
		return nil, err
	}
	drawing, err := r.Draw(r.Space.Transform.Invert(images))
	return append(figures, report.Figure{
		Name: "walk", Title: "A walk through the latent space", Drawing: drawing,
		Caption: "Each row runs straight from one random point of the noise to the next.",
	}), err
}
