package gmm

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers/mixture"
)

// Metrics are the information criteria bic and aic, on the training rows in the units of a score.
// On data from a known mixture there are also excess_nll and, with as many components, the errors of mixture.Compare.
func (m *Model) Metrics(set *data.Set) map[string]experiments.Metric {
	criterion := func(price func(rows float64) float64) experiments.Metric {
		return experiments.Metric{Once: true, Measure: func(*tensor.Dense) (float64, error) {
			logDensity, err := m.meanOver(set, m.LogDensity)
			rows := float64(set.Rows())
			return -2*rows*(logDensity+set.Transform.LogJacobian()) + price(rows)*float64(m.FreeParameters()), err
		}}
	}
	metrics := map[string]experiments.Metric{"bic": criterion(math.Log), "aic": criterion(func(float64) float64 { return 2 })}
	if set.Truth == nil || set.Transform.Reduced() {
		return metrics
	}
	metrics["excess_nll"] = experiments.Metric{Measure: func(rows *tensor.Dense) (float64, error) { return m.excess(set, rows) }}
	if dense.Rows(set.Truth.Weights) != m.config.Components {
		return metrics
	}
	for name, pick := range map[string]func(e mixture.Errors) float64{
		"mean_error":        func(e mixture.Errors) float64 { return e.Means },
		"covariance_error":  func(e mixture.Errors) float64 { return e.Covariances },
		"weight_error":      func(e mixture.Errors) float64 { return e.Weights },
		"weight_norm_error": func(e mixture.Errors) float64 { return e.WeightNorms },
	} {
		metrics[name] = experiments.Metric{Once: true, Measure: func(*tensor.Dense) (float64, error) {
			own, err := m.Export(set.Transform)
			if err != nil {
				return 0, err
			}
			_, e, err := mixture.Compare(*set.Truth, mixture.Gaussians{Weights: own["weights"], Means: own["means"], Covariances: own["covariances"]})
			return pick(e), err
		}}
	}
	return metrics
}

// excess is the mean negative log-density of rows, less that under the truth.
func (m *Model) excess(set *data.Set, rows *tensor.Dense) (float64, error) {
	truth, err := set.Truth.Mixture()
	if err != nil {
		return 0, err
	}
	best, err := m.setup.MapRows(set.Transform.Invert(rows), truth.LogDensity)
	if err != nil {
		return 0, err
	}
	own, err := m.setup.MapRows(rows, m.LogDensity)
	if err != nil {
		return 0, err
	}
	return stat.Mean(dense.Float64s(best), nil) - stat.Mean(dense.Float64s(own), nil) - set.Transform.LogJacobian(), nil
}
