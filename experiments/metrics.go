package experiments

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/internal/stream"
	"github.com/reef/reef/riemann"
	"github.com/reef/reef/selection/kernel"
)

// maxMMDRows bounds the rows that mmd2 compares with, because its cost is quadratic in them.
const maxMMDRows = 10_000

const orthogonalityError = "orthogonality_error"

// metric finds a metric of the model, or blames key.
func (r *Run) metric(key, name string) (Metric, error) {
	all := map[string]Metric{}
	if density, ok := r.Model.(Density); ok {
		all["nll"] = r.setup.MeanOf(func(rows *graph.Node) *graph.Node { return graph.Neg(density.LogDensity(rows)) })
	}
	if _, ok := r.Model.(Sampler); ok {
		all["mmd2"] = Metric{Measure: r.mmd2}
	}
	if m, ok := r.Model.(Measurer); ok {
		maps.Copy(all, m.Metrics())
	}
	m, ok := all[name]
	if !ok {
		return m, settings.Errorf(key, "a %s model has no metric %q; it has: %s", r.Config.Model.Name(), name, strings.Join(sortedKeys(all), ", "))
	}
	return m, nil
}

func (r *Run) chosenMetrics() (metrics []Metric, err error) {
	for _, name := range r.Config.Evaluate.Metrics {
		m, err := r.metric("evaluate.metrics", name)
		if err != nil {
			return nil, err
		}
		metrics = append(metrics, m)
	}
	return metrics, nil
}

// weighted measures rows with weights, which may be nil. A mean over rows is weighted exactly. Any
// other metric sees as many rows again, each repeated in proportion to its weight, to within one.
func (m Metric) weighted(rows *tensor.Dense, weights []float64) (float64, error) {
	switch {
	case weights == nil:
		return m.Measure(rows)
	case m.mean != nil:
		return m.mean(rows, weights)
	}
	sums, picks := floats.CumSum(make([]float64, len(weights)), weights), make([]int, len(weights))
	for i := range picks {
		picks[i], _ = slices.BinarySearch(sums, (float64(i)+0.5)/float64(len(picks))*sums[len(sums)-1])
	}
	return m.Measure(dense.Take(rows, picks))
}

// risingMetrics names the chosen metrics for which higher is better.
func (r *Run) risingMetrics() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(r.Config.Evaluate.Metrics), func(name string) bool {
		m, _ := r.metric("", name)
		return !m.HigherIsBetter
	}), " ")
}

// mmd2 is the unbiased MMD² between rows and samples. It always draws the same noise, so that its values compare.
func (r *Run) mmd2(rows *tensor.Dense) (float64, error) {
	k, err := r.kernelFor(r.preview)
	if err != nil {
		return 0, err
	}
	samples, err := r.Model.(Sampler).Sample(r.Config.Evaluate.Samples, stream.Named(r.Config.Seed, "mmd2"))
	if err == nil {
		err = checkSamples(samples)
	}
	if err != nil {
		return 0, err
	}
	return k.UnbiasedMMD2(spread(rows, maxMMDRows), samples)
}

func (r *Run) kernelFor(rows *tensor.Dense) (kernel.Gaussian, error) {
	if own, ok := r.Model.(Kernelled); ok {
		return own.Kernel(), nil
	}
	return kernel.Ladder(rows)
}

// measure computes the chosen metrics on each part of set, and how far any orthogonal parameter is from orthogonal.
func (r *Run) measure(set *data.Set) (map[string]float64, error) {
	metrics, err := r.chosenMetrics()
	if err != nil {
		return nil, err
	}
	values := map[string]float64{}
	for i, m := range metrics {
		for part, rows := range map[string]*tensor.Dense{"train": set.Train, "validation": set.Validation, "test": set.Test} {
			if rows == nil || part == "train" && !m.OnTrain {
				continue
			}
			name := part + "_" + r.Config.Evaluate.Metrics[i]
			weights := map[string][]float64{"train": set.Weights.Train, "validation": set.Weights.Validation, "test": set.Weights.Test}[part]
			if values[name], err = m.weighted(rows, weights); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	for _, p := range r.Model.Params() {
		switch p.Manifold.(type) {
		case riemann.Rotations, riemann.Stiefel:
			values[orthogonalityError] = max(values[orthogonalityError], riemann.OrthogonalityError(p.Value))
		}
	}
	return values, nil
}

// Evaluate computes the metrics of r.Config again, on its data, and stores nothing.
// If the config names a test file that the run did not, only that file is read.
func (r *Run) Evaluate() (_ map[string]float64, err error) {
	defer op.Recover(&err)
	defer limitThreads(r.Config.Threads)()
	if _, err := r.chosenMetrics(); err != nil {
		return nil, err
	}
	c := r.Config
	if r.otherTest {
		set, err := data.LoadTest(c.Data, r.Space, c.dtype())
		if err != nil {
			return nil, err
		}
		return r.measure(set)
	}
	set, err := data.Reload(c.Data, c.Seed, c.dtype(), r.Space)
	if err != nil {
		return nil, err
	}
	if !r.otherData && set.Hash != r.dataHash {
		return nil, errChangedData(c.Data)
	}
	return r.measure(set)
}

func errChangedData(c data.Config) error {
	return fmt.Errorf("the data (%s) has changed since the run began; restore it, or give data.path=FILE if the original lies elsewhere",
		strings.TrimSpace(c.Name+c.Path+" "+c.TestPath))
}
