package gmm

import "github.com/reef/reef/graph"

// NoiseWidth is a column for each of the model's, and a last one that chooses the component.
func (m *Model) NoiseWidth() int { return m.setup.Width + 1 }

// FromNoise returns a sample for each row of standard normal noise.
func (m *Model) FromNoise(noise, _ *graph.Node) *graph.Node { return m.Draw(noise) }
