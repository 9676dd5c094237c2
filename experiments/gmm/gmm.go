// Package gmm is the model kind "gmm": a Gaussian mixture, learned online.
package gmm

import (
	"math"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/layers/mixture"
	"github.com/reef/reef/losses"
	"github.com/reef/reef/riemann"
)

// Config is the [model] table.
type Config struct {
	Components int     `toml:"components" range:"[1,10000]" help:"the number of Gaussians"`
	Covariance string  `toml:"covariance" choices:"free orthogonal" help:"each precision is U D Uᵀ with one U for all: any invertible matrix, or a rotation"`
	AxesRate   float64 `toml:"axes_rate" range:"(0,inf)" help:"the step size of U, as a share of train.rate"`
}

// Default returns the default settings.
func Default() Config { return Config{Components: 10, Covariance: "free", AxesRate: 0.3} }

// Name returns "gmm".
func (Config) Name() string { return "gmm" }

// Defaults follows Pasande (2022): whitened data, ACClip and a cosine schedule, in float64.
func (Config) Defaults(c *experiments.Config) {
	c.Dtype, c.Data.Whiten = "float64", true
	c.Train.Method, c.Train.Rate, c.Train.Epochs = riemann.DefaultACClip(), 0.07, 100
	c.Evaluate.Metrics = []string{"nll"}
}

// maxWidth bounds the dimension, because U and its inverse are dense.
const maxWidth = 8192

// Build makes an untrained mixture.
func (c Config) Build(s experiments.Setup) (experiments.Model, error) {
	if s.Width > maxWidth {
		return nil, settings.Errorf("model.kind", "a mixture takes up to %d columns, and the data has %d; use fewer", maxWidth, s.Width)
	}
	m, err := mixture.NewFlexiblyTied(s.Dtype, c.Components, s.Width, c.Covariance == "orthogonal")
	if err != nil {
		return nil, err
	}
	m.U.RateScale = c.AxesRate
	return &Model{m, c.Components}, nil
}

// Model is a mixture in the model's space.
type Model struct {
	mixture.Mixture
	components int
}

// LogDensity returns the log-density of each row.
func (m *Model) LogDensity(x *graph.Node) *graph.Node { return mixture.LogDensity(m, x) }

// Stages starts from a random partition of the rows, and descends the negative log-likelihood.
func (m *Model) Stages(e *experiments.Experiment) ([]experiments.Stage, error) {
	rows, rng := e.Data.Train, e.Rand("start")
	if err := m.Start(rows, mixture.RandomLabels(dense.Rows(rows), m.components, rng), rng); err != nil {
		return nil, err
	}
	return []experiments.Stage{e.Gradient("fit", experiments.Objective{
		Feed:   experiments.Feed{Rows: rows},
		Params: m.Params(),
		Loss:   func(batch *graph.Node) *graph.Node { return losses.NLL(m.LogDensity(batch)) },
	})}, nil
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
