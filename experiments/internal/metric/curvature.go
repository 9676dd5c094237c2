package metric

import (
	"fmt"

	"github.com/reef/reef/experiments/batch"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/selection"
)

// curvature diagnoses the selection problem of Qi et al. for one step: a pool of three batches, and a batch of samples.
func curvature(g Generator) Metric {
	return Metric{Once: true, Unavailable: g.NoTrain, Measure: func(batch.Batch) (float64, Details, error) {
		pool := dense.Spread(g.Train, min(maxComparedRows, max(2000, 3*g.Batch)))
		size := min(g.Batch, dense.Rows(pool))
		k, pool, samples, err := g.Learned(pool, size)
		if err != nil {
			return 0, nil, err
		}
		f, err := selection.NewMMD(k, pool, samples, size)
		if err != nil {
			return 0, nil, err
		}
		found, err := selection.Diagnose(f)
		details := Details{"greedy_share": found.Share}
		if err != nil || len(k.Bandwidths) == 0 {
			return found.Curvature, details, err
		}
		c, err := selection.CheckCorollary(k, pool)
		if err != nil {
			return 0, nil, fmt.Errorf("corollary 1: %w", err)
		}
		details["corollary_limit"], details["corollary_largest"], details["corollary_bandwidth"] = c.Limit, c.Largest, c.Bandwidth
		return found.Curvature, details, nil
	}}
}
