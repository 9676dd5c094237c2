package experiments_test

import (
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

// A parrot is a kind that learns nothing, and samples as it is told.
type parrot struct {
	draw func(train *tensor.Dense, rng *rand.Rand) float64
	rows *tensor.Dense
}

func (*parrot) Name() string                                         { return "parrot" }
func (*parrot) Defaults(*experiments.Config)                         {}
func (p *parrot) Build(experiments.Setup) (experiments.Model, error) { return p, nil }
func (*parrot) Params() []*graph.Param                               { return nil }
func (*parrot) Steps() int                                           { return 0 }
func (*parrot) Step(int) (float64, error)                            { return 0, nil }
func (*parrot) State() map[string]*tensor.Dense                      { return nil }

func (p *parrot) Stages(e *experiments.Experiment) ([]experiments.Stage, error) {
	p.rows = e.Data.Train
	return []experiments.Stage{{Name: "none", Start: func() (experiments.Stepper, error) { return p, nil }}}, nil
}

func (p *parrot) Sample(n int, rng *rand.Rand) (*tensor.Dense, error) {
	return dense.Generate(tensor.Float64, func() float64 { return p.draw(p.rows, rng) }, n, 1), nil
}

// The data is standard normal, and its class is its sign.
func TestSampleMetricsTellFaultsApart(t *testing.T) {
	rng, path := rand.New(rand.NewPCG(1, 2)), filepath.Join(t.TempDir(), "normal.csv")
	var rows []float64
	for range 6000 {
		x := rng.NormFloat64()
		rows = append(rows, x, math.Copysign(1, x))
	}
	var text strings.Builder
	if err := data.WriteCSV(&text, nil, dense.Wrap(rows, 6000, 2)); err != nil || os.WriteFile(path, []byte(text.String()), 0o600) != nil {
		t.Fatal("cannot write the data")
	}
	entropy := 0.5 * math.Log(2*math.Pi*math.E)
	for name, c := range map[string]struct {
		draw func(train *tensor.Dense, rng *rand.Rand) float64
		want map[string][2]float64
	}{
		"true": {func(_ *tensor.Dense, rng *rand.Rand) float64 { return rng.NormFloat64() }, map[string][2]float64{
			"test_parzen": {-entropy - 0.05, -entropy + 0.05}, "test_parzen_se": {0.012, 0.02}, // √½/√2000 = 0.016
			"test_coverage": {0.94, 0.995}, "class_distance": {0, 0.04}, "test_novelty": {0.75, 1.3},
			"curvature": {1, math.Inf(1)}, "greedy_share": {0, 0}, "corollary_largest": {0.99, 1},
		}},
		"one class": {func(_ *tensor.Dense, rng *rand.Rand) float64 { return math.Abs(rng.NormFloat64()) }, map[string][2]float64{
			"test_coverage": {0.45, 0.55}, "class_distance": {0.46, 0.54},
		}},
		"copying": {func(train *tensor.Dense, rng *rand.Rand) float64 { return dense.At(train, rng.IntN(2000)) }, map[string][2]float64{
			"test_novelty": {0, 0.01},
		}},
	} {
		config := experiments.NewConfig(&parrot{draw: c.draw})
		config.Dtype, config.Data.Path, config.Data.Label, config.Data.Split = "float64", path, data.ColumnAt(1), []float64{1. / 3, 1. / 3, 1. / 3}
		config.Evaluate.Metrics, config.Evaluate.ParzenSamples = []string{"coverage", "class_distance", "novelty"}, 1000
		if name == "true" {
			config.Evaluate.Metrics = append(config.Evaluate.Metrics, "parzen", "curvature")
		}
		run, err := experiments.Train(t.Context(), config, experiments.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for metric, bounds := range c.want {
			if got, ok := run.Summary.Metrics[metric]; !ok || !(got >= bounds[0] && got <= bounds[1]) {
				t.Errorf("%s: %s is %v, want %v", name, metric, got, bounds)
			}
		}
	}
}
