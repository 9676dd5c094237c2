package experiments

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/quality"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/internal/stream"
	"github.com/reef/reef/selection"
	"github.com/reef/reef/selection/kernel"
)

// maxComparedRows bounds the rows that mmd2 and coverage compare, because their cost is quadratic in them.
const maxComparedRows = 10_000

// A jury judges the samples of a run against a data set. It always draws the same noise, so that its values compare.
type jury struct {
	*Run
	set *data.Set
}

func (j jury) metrics() map[string]Metric {
	needs := func(missing bool, what string) error {
		if missing {
			return errors.New(what)
		}
		return nil
	}
	noTraining := cmp.Or(needs(j.set.Train == nil, "needs the training rows; leave it out, or give data.path too"),
		needs(j.set.Share != nil, "needs all training rows in one process; leave it out under train.mpi, and ask \"reef eval\" for it"))
	return map[string]Metric{
		"mmd2":           {Measure: j.mmd2, leastRows: 2},
		"coverage":       {Measure: j.coverage, HigherIsBetter: true, leastRows: quality.Neighbours + 1},
		"parzen":         {detailed: j.parzen, HigherIsBetter: true},
		"novelty":        {Measure: j.novelty, HigherIsBetter: true, unavailable: noTraining},
		"class_distance": {Measure: j.classDistance, Once: true, unavailable: cmp.Or(noTraining, needs(j.set.Labels.Train == nil, "needs labels; set data.label"))},
		"curvature":      {detailed: j.curvature, Once: true, unavailable: noTraining},
	}
}

func (j jury) samples(n int) (*tensor.Dense, error) {
	return j.checked(j.Model.(Sampler).Sample(n, stream.Named(j.Config.Seed, "mmd2")))
}

func (j jury) checked(samples *tensor.Dense, err error) (*tensor.Dense, error) {
	if err == nil {
		samples, err = dense.Plain(samples)
	}
	if err != nil {
		return nil, err
	}
	return dense.As(j.Config.dtype(), samples), checkSamples(samples)
}

// learned returns rows and n samples in the space where the model learns, with its kernel there.
func (j jury) learned(rows *tensor.Dense, n int) (k kernel.Kernel, _, samples *tensor.Dense, err error) {
	preview := j.preview
	if coder, ok := j.Model.(Coder); !ok {
		samples, err = j.samples(n)
	} else if samples, err = j.checked(coder.SampleCodes(n, stream.Named(j.Config.Seed, "mmd2"))); err == nil {
		var other error
		rows, err = coder.Encode(rows)
		preview, other = coder.Encode(preview)
		err = cmp.Or(err, other)
	}
	if err == nil {
		k, err = j.kernelFor(preview)
	}
	return k, rows, samples, err
}

func (j jury) mmd2(rows *tensor.Dense) (float64, error) {
	k, rows, samples, err := j.learned(dense.Spread(rows, maxComparedRows), j.Config.Evaluate.Samples)
	if err != nil {
		return 0, err
	}
	return k.UnbiasedMMD2(rows, samples)
}

// coverage compares equal counts, at which real rows score about 0.97.
func (j jury) coverage(rows *tensor.Dense) (float64, error) {
	rows = dense.Spread(rows, min(max(j.Config.Evaluate.Samples, quality.Neighbours+1), maxComparedRows))
	samples, err := j.samples(dense.Rows(rows))
	if err != nil {
		return 0, err
	}
	return quality.Coverage(rows, samples), nil
}

// parzen chooses its width on validation rows or, without any, training rows: never on test rows.
func (j jury) parzen(rows *tensor.Dense) (float64, details, error) {
	c := j.Config.Evaluate
	samples, err := j.samples(c.ParzenSamples)
	if err != nil {
		return 0, nil, err
	}
	width := c.ParzenWidth
	if width == 0 && j.otherTest {
		width = j.Summary.Metrics["parzen_width"]
	}
	if width == 0 {
		width = quality.ParzenWidth(dense.Spread(cmp.Or(j.set.Validation, j.preview), min(2000, 20_000_000/c.ParzenSamples)), samples)
	}
	if width == 0 {
		return 0, nil, settings.Errorf("evaluate.parzen_width", "the samples repeat the rows exactly, so no width is best; set one")
	}
	mean, sd := stat.PopMeanStdDev(quality.Parzen(rows, samples, width), nil)
	return mean, details{"_se": sd / math.Sqrt(float64(max(1, dense.Rows(rows)-1))), "parzen_width": width}, nil
}

// novelty is the median distance from a sample to the training rows, over the same for rows. Far below 1, the model copies.
func (j jury) novelty(rows *tensor.Dense) (float64, error) {
	samples, err := j.samples(j.Config.Evaluate.Samples)
	if err != nil {
		return 0, err
	}
	median := func(x *tensor.Dense) float64 {
		_, squared := quality.Nearest(dense.Spread(x, 500), j.set.Train)
		slices.Sort(squared)
		return math.Sqrt(squared[len(squared)/2])
	}
	usual := median(rows)
	if usual == 0 {
		return math.NaN(), nil // most rows repeat a training row, so there is nothing to compare with
	}
	return median(samples) / usual, nil
}

// classDistance labels each sample as its nearest training row, and returns half the L1 gap between their shares and the training rows'.
func (j jury) classDistance(*tensor.Dense) (float64, error) {
	samples, err := j.samples(j.Config.Evaluate.Samples)
	if err != nil {
		return 0, err
	}
	labels, gaps, total := dense.Float64s(j.set.Labels.Train), map[float64]float64{}, 0.0
	weights := j.set.Weights.Train
	if weights == nil {
		weights = slices.Repeat([]float64{1}, len(labels))
	}
	for i, label := range labels {
		gaps[label], total = gaps[label]+weights[i], total+weights[i]
	}
	nearest, _ := quality.Nearest(samples, j.set.Train)
	for _, i := range nearest {
		gaps[labels[i]] -= total / float64(len(nearest))
	}
	sum := 0.0
	for _, label := range sortedKeys(gaps) {
		sum += math.Abs(gaps[label])
	}
	return sum / total / 2, nil
}

// curvature diagnoses the paper's selection problem for one step: a pool of three batches, and a batch of samples.
func (j jury) curvature(*tensor.Dense) (float64, details, error) {
	pool := dense.Spread(j.set.Train, min(maxComparedRows, max(2000, 3*j.Config.Train.Batch)))
	size := min(j.Config.Train.Batch, dense.Rows(pool))
	k, pool, samples, err := j.learned(pool, size)
	if err != nil {
		return 0, nil, err
	}
	f, err := selection.NewMMD(k, pool, samples, size)
	if err != nil {
		return 0, nil, err
	}
	g, err := selection.Diagnose(f)
	if err != nil || len(k.Bandwidths) == 0 {
		return g.Curvature, details{"greedy_share": g.Share}, err
	}
	c, err := selection.CheckCorollary(k, pool)
	if err != nil {
		return 0, nil, fmt.Errorf("corollary 1: %w", err)
	}
	return g.Curvature, details{"greedy_share": g.Share, "corollary_limit": c.Limit, "corollary_largest": c.Largest, "corollary_bandwidth": c.Bandwidth}, nil
}
