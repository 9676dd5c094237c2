package metric

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/reef/reef/experiments/batch"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/quality"
	"github.com/reef/reef/internal/settings"
)

// parzen is the mean log-density of rows under Gaussians at the samples.
func parzen(g Generator) Metric {
	return Metric{HigherIsBetter: true, Measure: func(b batch.Batch) (float64, Details, error) {
		samples, err := g.Sample(g.ParzenSamples)
		if err != nil {
			return 0, nil, err
		}
		width := g.ParzenWidth
		if width == 0 {
			width = quality.ParzenWidth(dense.Spread(g.Tuning, min(2000, 20_000_000/g.ParzenSamples)), samples)
		}
		if width == 0 {
			return 0, nil, settings.Errorf("evaluate.parzen_width", "the samples repeat the rows exactly, so no width is best; set one")
		}
		mean, sd := stat.PopMeanStdDev(quality.Parzen(b[batch.Features], samples, width), nil)
		return mean, Details{"_se": sd / math.Sqrt(float64(max(1, b.Len()-1))), "parzen_width": width}, nil
	}}
}
