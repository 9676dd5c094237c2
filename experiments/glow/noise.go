package glow

import (
	"github.com/reef/reef/experiments"
	"github.com/reef/reef/graph"
)

// NoiseWidth is the width of the model's space.
func (m *Model) NoiseWidth() int { return m.setup.Width }

// FromNoise runs the flow backwards. Noise times a temperature gives samples at that temperature.
func (m *Model) FromNoise(noise, _ *graph.Node) *graph.Node {
	return graph.ReshapeLike(m.Flow.Inverse(m.shaped(noise)), noise)
}

func (m *Model) newSampler(temperature float64) experiments.Sampler {
	return m.setup.NewSampler(m.setup.Width, func(zeros *graph.Node) *graph.Node {
		return m.FromNoise(graph.Scale(graph.Normal(zeros), temperature), nil)
	})
}
