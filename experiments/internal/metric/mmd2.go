package metric

import (
	"github.com/reef/reef/experiments/batch"
	"github.com/reef/reef/internal/dense"
)

// mmd2 is the unbiased squared maximum mean discrepancy between rows and samples.
func mmd2(g Generator) Metric {
	return Metric{LeastRows: 2, Measure: func(b batch.Batch) (float64, Details, error) {
		k, rows, samples, err := g.Learned(dense.Spread(b[batch.Features], maxComparedRows), g.Samples)
		if err != nil {
			return 0, nil, err
		}
		value, err := k.UnbiasedMMD2(rows, samples)
		return value, nil, err
	}}
}
