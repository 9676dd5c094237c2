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
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/internal/site"
	"github.com/reef/reef/riemann"
	"github.com/reef/reef/selection/kernel"
)

// metric finds a metric of the model on a set, or blames key.
func (r *Run) metric(key, name string, set *data.Set) (Metric, error) {
	all := map[string]Metric{}
	if density, ok := r.Model.(Density); ok {
		all["nll"] = r.setup.MeanOf(func(rows *graph.Node) *graph.Node { return graph.Neg(density.LogDensity(rows)) })
	}
	if _, ok := r.Model.(Sampler); ok {
		maps.Copy(all, jury{r, set}.metrics())
	}
	if m, ok := r.Model.(Measurer); ok {
		maps.Copy(all, m.Metrics(set))
	}
	m, ok := all[name]
	if !ok {
		return m, settings.Errorf(key, "a %s model has no metric %q; it has: %s", r.Config.Model.Name(), name, strings.Join(sortedKeys(all), ", "))
	}
	if m.unavailable != nil {
		return m, settings.Errorf(key, "%s %w", name, m.unavailable)
	}
	for _, rows := range []*tensor.Dense{set.Validation, set.Test} {
		if rows != nil && dense.Rows(rows) < m.leastRows {
			return m, settings.Errorf("data.split", "%s needs %d held-out rows or more, and a part has %d; give it more, or set evaluate.metrics = []", name, m.leastRows, dense.Rows(rows))
		}
	}
	return m, nil
}

func (r *Run) chosenMetrics(set *data.Set) (metrics []Metric, err error) {
	for _, name := range r.Config.Evaluate.Metrics {
		m, err := r.metric("evaluate.metrics", name, set)
		if err != nil {
			return nil, err
		}
		metrics = append(metrics, m)
	}
	return metrics, nil
}

// weighted measures rows with weights, which may be nil. A mean over rows is weighted exactly. Any
// other metric sees as many rows again, each repeated in proportion to its weight, to within one.
func (m Metric) weighted(rows *tensor.Dense, weights []float64) (value float64, more details, err error) {
	if m.mean != nil {
		value, err = m.mean(rows, weights)
		return value, nil, err
	}
	if weights != nil {
		sums, picks := floats.CumSum(make([]float64, len(weights)), weights), make([]int, len(weights))
		for i := range picks {
			picks[i], _ = slices.BinarySearch(sums, (float64(i)+0.5)/float64(len(picks))*sums[len(sums)-1])
		}
		rows = dense.Take(rows, picks)
	}
	if m.detailed != nil {
		return m.detailed(rows)
	}
	value, err = m.Measure(rows)
	return value, nil, err
}

// overRanks measures training rows that are shared among ranks. A metric that is no mean sees up to 50,000 of them, as on a stream.
func (m Metric) overRanks(set *data.Set) (value float64, err error) {
	if m.mean == nil {
		rows, weights, err := set.Spread(50_000)
		if err == nil {
			value, _, err = m.weighted(rows, weights)
		}
		return value, err
	}
	weight := float64(dense.Rows(set.Train))
	if set.Weights.Train != nil {
		weight = floats.Sum(set.Weights.Train)
	}
	if weight > 0 {
		value, err = m.mean(set.Train, set.Weights.Train)
	}
	sums := []float64{weight * value, weight}
	if err == nil {
		err = set.Share.Sum(dense.Wrap(sums, 2))
	}
	return sums[0] / sums[1], err
}

// risingMetrics names the chosen metrics for which higher is better.
func (e *Experiment) risingMetrics() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(e.Config.Evaluate.Metrics), func(name string) bool {
		m, _ := e.metric("", name, e.Data)
		return !m.HigherIsBetter
	}), " ")
}

func (r *Run) kernelFor(rows *tensor.Dense) (kernel.Kernel, error) {
	if own, ok := r.Model.(Kernelled); ok {
		return own.Kernel(), nil
	}
	return kernel.Gaussian.Ladder(rows)
}

// measure computes the chosen metrics on each part of set, and how far any orthogonal parameter is from orthogonal.
func (r *Run) measure(set *data.Set) (map[string]float64, error) {
	metrics, err := r.chosenMetrics(set)
	if err != nil {
		return nil, err
	}
	type part struct {
		prefix  string
		rows    *tensor.Dense
		weights []float64
	}
	values := map[string]float64{}
	for i, m := range metrics {
		parts := []part{{"validation_", set.Validation, set.Weights.Validation}, {"test_", set.Test, set.Weights.Test}}
		if m.Once {
			parts = []part{{rows: set.Train}}
		} else if m.OnTrain && set.Share == nil {
			parts = append(parts, part{"train_", set.Train, set.Weights.Train})
		} else if name := "train_" + r.Config.Evaluate.Metrics[i]; m.OnTrain {
			if values[name], err = m.overRanks(set); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		for _, p := range slices.DeleteFunc(parts, func(p part) bool { return p.rows == nil }) {
			var more details
			name := p.prefix + r.Config.Evaluate.Metrics[i]
			if values[name], more, err = m.weighted(p.rows, p.weights); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			for key, value := range more {
				if key[0] == '_' {
					key = name + key
				}
				values[key] = value
			}
		}
	}
	orthogonal := r.orthogonal()
	for _, p := range r.Model.Params() {
		switch p.Manifold.(type) {
		case riemann.Rotations, riemann.Stiefel:
			orthogonal = append(orthogonal, p)
		}
	}
	return values, r.noteOrthogonality(values, orthogonal)
}

// Evaluate computes the metrics of r.Config again, on its data, and stores nothing.
// If the config names a test file that the run did not, only that file is read.
func (r *Run) Evaluate() (_ map[string]float64, err error) {
	defer site.Recover(&err)
	defer limitThreads(r.Config.Threads)()
	c := r.Config
	if r.otherTest {
		set, err := r.Space.LoadTest(c.Data, c.dtype())
		if err != nil {
			return nil, err
		}
		return r.measure(set)
	}
	set, err := r.Space.Load(c.Data, c.Seed, c.dtype())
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
