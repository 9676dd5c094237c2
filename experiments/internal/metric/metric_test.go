package metric_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/batch"
	"github.com/reef/reef/experiments/internal/metric"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/selection/kernel"
)

// The data is standard normal, and its class is its sign. Every metric needs a row.
func TestSampleMetricsTellFaultsApart(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	normal := func(n int) *tensor.Dense { return dense.Generate(tensor.Float64, rng.NormFloat64, n, 1) }
	train, tuning, test := normal(2000), normal(2000), normal(2000)
	dense.Write(test, 0, []float64{dense.At(train, 1999), dense.At(train, 1999)}) // two copies
	var signs []float64
	for _, x := range train.Float64s() {
		signs = append(signs, math.Copysign(1, x))
	}
	faithful := rng.NormFloat64
	oneClass := func() float64 { return math.Abs(rng.NormFloat64()) }
	copying := func() float64 { return dense.At(train, rng.IntN(2000)) }
	entropy := 0.5 * math.Log(2*math.Pi*math.E)

	untested := metric.OfSamples(metric.Generator{})
	for _, c := range []struct {
		metric string
		draw   func() float64
		want   map[string][2]float64
	}{
		{"mmd2", faithful, map[string][2]float64{"test_mmd2": {-0.002, 0.002}}},
		{"mmd2", oneClass, map[string][2]float64{"test_mmd2": {0.1, 1}}},
		{"parzen", faithful, map[string][2]float64{"test_parzen": {-entropy - 0.05, -entropy + 0.05}, "test_parzen_se": {0.012, 0.02}}}, // √½/√2000 = 0.016
		{"coverage", faithful, map[string][2]float64{"test_coverage": {0.94, 0.995}}},
		{"coverage", oneClass, map[string][2]float64{"test_coverage": {0.45, 0.55}}},
		{"class_distance", faithful, map[string][2]float64{"class_distance": {0, 0.04}}},
		{"class_distance", oneClass, map[string][2]float64{"class_distance": {0.46, 0.54}}},
		{"novelty", faithful, map[string][2]float64{"test_novelty": {0.75, 1.3}}},
		{"novelty", copying, map[string][2]float64{"test_novelty": {0, 0.01}}},
		{"copies", faithful, map[string][2]float64{"test_copies": {0, 0}, "test_copies_real": {0.001, 0.001}}},
		{"copies", copying, map[string][2]float64{"test_copies": {1, 1}}},
		{"w2", faithful, map[string][2]float64{"test_w2": {0, 0.15}, "test_w2_real": {0, 0.15}}},
		{"w2", func() float64 { return 3 + faithful() }, map[string][2]float64{"test_w2": {2.85, 3.15}}},
		{"curvature", faithful, map[string][2]float64{"curvature": {1, math.Inf(1)}, "greedy_share": {0, 0}, "corollary_largest": {0.99, 1}}},
	} {
		delete(untested, c.metric)
		g := metric.Generator{Train: train, Labels: dense.Wrap(signs, len(signs)), Tuning: tuning, Invert: dense.Clone, Samples: 2000, ParzenSamples: 1000, Batch: 128}
		g.Sample = func(n int) (*tensor.Dense, error) { return dense.Generate(tensor.Float64, c.draw, n, 1), nil }
		g.Learned = func(rows *tensor.Dense, n int) (kernel.Kernel, *tensor.Dense, *tensor.Dense, error) {
			k, err := kernel.Gaussian.Ladder(train)
			return k, rows, dense.Generate(tensor.Float64, c.draw, n, 1), err
		}
		values, parts := map[string]float64{}, metric.Data{Train: new(batch.InMemory(batch.Batch{batch.Features: train})), Test: batch.Batch{batch.Features: test}}
		if err := metric.OfSamples(g)[c.metric].Report(values, c.metric, parts); err != nil {
			t.Fatal(err)
		}
		for name, bounds := range c.want {
			if got, ok := values[name]; !ok || !(got >= bounds[0] && got <= bounds[1]) {
				t.Errorf("%s is %v, want %v", name, got, bounds)
			}
		}
	}
	for name := range untested {
		t.Errorf("%s has no row", name)
	}
}

func TestWeightsCountExactlyInAMeanAndByRepeatsElsewhere(t *testing.T) {
	rows := batch.Batch{
		batch.Features: dense.Wrap([]float64{1, 2, 3, 4}, 4, 1),
		batch.Labels:   dense.Wrap([]float64{0, 1, 0, 1}, 4),
		batch.Weights:  dense.Wrap([]float64{0, 0.7, 0, 0.3}, 4),
	}
	m := metric.Metric{Measure: func(b batch.Batch) (float64, metric.Details, error) {
		mean, err := metric.Mean(graph.Native, nil, b, func(n batch.Nodes) *graph.Node { return graph.Mul(graph.Reshape(n.Features(), -1), n.Labels()) })
		return mean, nil, err
	}}
	for mean, want := range map[bool]float64{true: 0.7*2 + 0.3*4, false: 0.75*2 + 0.25*4} {
		m.Mean = mean
		if got, _, err := m.On(rows); err != nil || math.Abs(got-want) > 1e-12 {
			t.Errorf("Mean %v: got %v, want %v: %v", mean, got, want, err)
		}
	}
}
