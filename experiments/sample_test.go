package experiments_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

// A cauchy is a kind that learns nothing, and samples with tails of the given scale.
type cauchy struct{ scale float64 }

func (cauchy) Name() string                                         { return "cauchy" }
func (cauchy) Defaults(*experiments.Config)                         {}
func (c cauchy) Build(experiments.Setup) (experiments.Model, error) { return c, nil }
func (cauchy) Params() []*graph.Param                               { return nil }
func (cauchy) Steps() int                                           { return 0 }
func (cauchy) Step(int) (float64, error)                            { return 0, nil }
func (cauchy) State() map[string]*tensor.Dense                      { return nil }

func (c cauchy) Stages(*experiments.Experiment) ([]experiments.Stage, error) {
	return []experiments.Stage{{Name: "none", Start: func() (experiments.Stepper, error) { return c, nil }}}, nil
}

func (c cauchy) Sample(n int, rng *rand.Rand) (*tensor.Dense, error) {
	return dense.Generate(tensor.Float64, func() float64 { return c.scale * rng.NormFloat64() / rng.NormFloat64() }, n, 21), nil
}

func TestSamplesFarOutsideTheDataWarn(t *testing.T) {
	for scale, warns := range map[float64]bool{1e-9: false, 1: true} {
		warning := must(experiments.Train(t.Context(), small(cauchy{scale}), experiments.Options{})).Summary.Warning
		if strings.Contains(warning, "of 1000 samples lie over 10 times") != warns {
			t.Errorf("at the scale %v the warning is %q", scale, warning)
		}
	}
}
