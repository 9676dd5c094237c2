package gmmn

import (
	"math"

	"github.com/reef/reef/graph"
)

// NoiseWidth is model.latent.
func (m *Model) NoiseWidth() int { return m.config.Latent }

// FromNoise returns a sample for each row of standard normal noise z. The generator gets erf(z/√2), which is uniform in [−1, 1].
func (m *Model) FromNoise(noise, labels *graph.Node) *graph.Node {
	noise = graph.Erf(graph.Scale(noise, 1/math.Sqrt2))
	if m.classes > 0 {
		noise = graph.Concat(1, noise, graph.OneHot(labels, m.classes))
	}
	codes := m.Forward(noise)
	if m.Autoencoder == nil {
		return codes
	}
	return graph.Sigmoid(m.Autoencoder.Network.Decode(codes))
}

// drawCodes is the formula of SampleCodes.
func (m *Model) drawCodes(zeros *graph.Node) *graph.Node {
	return m.Forward(graph.Shift(graph.Scale(graph.Uniform(zeros), 2), -1))
}
