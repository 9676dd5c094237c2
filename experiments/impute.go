package experiments

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/batch"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/site"
)

// An Imputer is a Clustering that takes rows with gaps. gaps has the shape of rows, and is 1 where a cell is missing.
// Only an Imputer can train with data.gaps = "keep".
type Imputer interface {
	// ObservedLogJoint returns log p(observed cells, component), as N×K.
	ObservedLogJoint(rows, gaps *tensor.Dense) (*tensor.Dense, error)
	// Impute fills the gaps with one draw or, if rng is nil, with their conditional means, which in a one-hot block are probabilities.
	Impute(rows, gaps *tensor.Dense, rng *rand.Rand) (*tensor.Dense, error)
}

func (r *Run) imputer() (Imputer, error) {
	if m, ok := r.Model.(Imputer); ok {
		return m, nil
	}
	return nil, fmt.Errorf("a %s model cannot fill gaps; train a gmm on the table", r.Config.Model.Name())
}

// Impute returns rows in the data's own units with their gaps, which are NaN, filled: by a draw or,
// if rng is nil, by the conditional mean or the likeliest category.
func (r *Run) Impute(x *tensor.Dense, rng *rand.Rand) (_ *tensor.Dense, err error) {
	defer site.Recover(&err)
	m, err := r.imputer()
	if err != nil {
		return nil, err
	}
	return r.complete(x, func(z, gaps *tensor.Dense) (*tensor.Dense, error) { return m.Impute(z, gaps, rng) })
}

// complete has fill complete rows in the model's space. The observed cells come back with all their digits.
func (r *Run) complete(x *tensor.Dense, fill func(z, gaps *tensor.Dense) (*tensor.Dense, error)) (*tensor.Dense, error) {
	z, gaps, err := r.Space.Transform.ApplyWithGaps(x, r.Config.dtype())
	if err != nil {
		return nil, err
	}
	filled, err := r.sample(dense.Rows(z), func() (*tensor.Dense, error) { return fill(z, gaps) })
	if err != nil {
		return nil, err
	}
	x, _ = dense.Plain(x) // it was applied
	for at, v := range dense.Float64s(x) {
		if !math.IsNaN(v) {
			filled.Float64s()[at] = v
		}
	}
	return filled, nil
}

// ImputeFile reads a file as ScoreFile does, whatever gaps it has, and visits its blocks with all their cells, for Impute.
func (r *Run) ImputeFile(path string, visit func(data.Block) error) error {
	if _, err := r.imputer(); err != nil {
		return err
	}
	return r.Space.ScanBlocks(r.withGaps(), path, data.ScanOptions{Cells: true}, visit)
}

// withGaps is the run's way of reading, with any gaps let through.
func (r *Run) withGaps() data.Config {
	c := r.Config.Data
	c.Gaps = data.KeepGaps
	return c
}

// observed returns the log-density of each row's observed cells in the model's space, and its posteriors.
func observed(m Imputer, z, gaps *tensor.Dense) (logDensities []float64, posteriors *tensor.Dense, _ error) {
	joint, err := m.ObservedLogJoint(z, gaps)
	if err != nil {
		return nil, nil, err
	}
	posteriors = dense.Wrap(dense.Float64s(joint), joint.Shape()...)
	for i := range dense.Rows(posteriors) {
		row := dense.Matrix[float64](posteriors).Row(i)
		logDensities = append(logDensities, floats.LogSumExp(row))
		for k := range row {
			row[k] = math.Exp(row[k] - logDensities[i])
		}
	}
	return logDensities, posteriors, nil
}

// scoreObserved is observed on rows in the data's own units. A gap takes no part in the Jacobian.
func (r *Run) scoreObserved(m Imputer, x *tensor.Dense) ([]float64, *tensor.Dense, error) {
	t := r.Space.Transform
	z, gaps, err := t.ApplyWithGaps(x, r.Config.dtype())
	if err != nil {
		return nil, nil, err
	}
	logDensities, posteriors, err := observed(m, z, gaps)
	if err != nil || t.Reduced() {
		return logDensities, posteriors, err
	}
	for at, gap := range dense.Float64s(gaps) {
		if gap != 0 {
			logDensities[at/t.Width()] += math.Log(t.Unit(at % t.Width()))
		}
	}
	return logDensities, posteriors, nil
}

// observedNLL is the metric nll where gaps are kept.
func observedNLL(m Imputer) Metric {
	return Metric{OnTrain: true, mean: true, MeasureBatch: func(rows batch.Batch) (float64, error) {
		logDensities, _, err := observed(m, rows[batch.Features], rows[batch.Gaps])
		if err != nil {
			return 0, err
		}
		return -stat.Mean(logDensities, rows.Weights()), nil
	}}
}
