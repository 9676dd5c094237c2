package experiments_test

import (
	"cmp"
	"context"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/riemann"
)

// recorder is a user's manifold: flat space that counts the steps of each retraction.
type recorder struct {
	riemann.Euclidean
	retraction riemann.Retraction
	steps      map[riemann.Retraction]int
}

func (recorder) Name() string { return "recorder" }

func (r recorder) WithRetraction(retraction riemann.Retraction) riemann.Manifold {
	r.retraction = cmp.Or(r.retraction, retraction)
	return r
}

func (r recorder) Retract(x, v *tensor.Dense) error {
	r.steps[r.retraction]++
	return r.Euclidean.Retract(x, v)
}

func TestTheRetractionReachesAUsersManifold(t *testing.T) {
	steps := map[riemann.Retraction]int{}
	c := experiments.NewConfig(gmm.Default())
	c.Data.Name = "waveform"
	c.Train.Method, c.Train.Epochs, c.Train.Retraction = riemann.DefaultAdam(), 1, riemann.Cayley
	c.Constraint = experiments.ConstraintConfig{Manifold: recorder{steps: steps}, Params: []string{"means"}}
	run, err := experiments.Train(context.Background(), c, experiments.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(steps) != 1 || steps[riemann.Cayley] != run.Summary.Steps {
		t.Errorf("the retractions are %v, want %d of cayley", steps, run.Summary.Steps)
	}
}
