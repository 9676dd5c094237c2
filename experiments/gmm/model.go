package gmm

import (
	"fmt"
	"math"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers/mixture"
)

// Model is a mixture in the model's space.
type Model struct {
	*mixture.Mixture

	rows   *graph.Param // how many it has been fitted to, and their mean weight
	config Config
	setup  experiments.Setup
}

// Params lists the mixture's parameters, and the count of its rows.
func (m *Model) Params() []*graph.Param { return append(m.Mixture.Params(), m.rows) }

func (m *Model) setRows(n, meanWeight float64) {
	dense.Write(m.rows.Value, 0, []float64{n, meanWeight})
}
func (m *Model) seenWeight() float64 { return dense.At(m.rows.Value, 0) * dense.At(m.rows.Value, 1) }

// Warning tells of a component that is held wider than it would be, or that has learned a few rows by heart.
func (m *Model) Warning() string {
	if m.AtBound() {
		return "a component is as narrow as gradient descent without a prior allows; whiten the data, or set model.prior = \"on\", or use EM"
	}
	const few = 5
	rows, small := dense.At(m.rows.Value, 0), 0
	for _, weight := range m.Weights() {
		if count := weight * rows; count > 0.5 && count < few && rows > 20*few {
			small++
		}
	}
	if small > 0 {
		return fmt.Sprintf("%d of %d components hold under %d rows, which then score as typical; to find outliers, use fewer components", small, m.config.Components, few)
	}
	return ""
}

// Export returns weights (K), means (K×D) and covariances (K×D×D), in the data's own units or, after PCA, in the model's space.
func (m *Model) Export(t *data.Transform) (map[string]*tensor.Dense, error) {
	g, err := m.Gaussians(nil)
	if err != nil {
		return nil, err
	}
	if !t.Reduced() {
		g.Means, g.Covariances = t.Invert(g.Means), t.InvertCovariances(g.Covariances)
	}
	return map[string]*tensor.Dense{"weights": g.Weights, "means": g.Means, "covariances": g.Covariances}, nil
}

// Marginal returns the density of z·basis: a mixture with means μ·basis and covariances basisᵀ·Σ·basis.
func (m *Model) Marginal(basis *tensor.Dense) (func(u, v float64) float64, error) {
	g, err := m.Gaussians(basis)
	if err != nil {
		return nil, err
	}
	weights, means, covariances := g.Weights.Float64s(), g.Means.Float64s(), g.Covariances.Float64s()
	return func(u, v float64) (sum float64) {
		for k, weight := range weights {
			du, dv, c := u-means[2*k], v-means[2*k+1], covariances[4*k:]
			det := c[0]*c[3] - c[1]*c[2]
			sum += weight * math.Exp(-(c[3]*du*du-2*c[1]*du*dv+c[0]*dv*dv)/(2*det)) / (2 * math.Pi * math.Sqrt(det))
		}
		return sum
	}, nil
}
