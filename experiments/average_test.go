package experiments_test

import (
	"context"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/experiments/gmmn"
	"github.com/reef/reef/experiments/mdn"
)

func TestTheModelIsTheMovingAverageOfTheSteps(t *testing.T) {
	c := small(gmmn.Default())
	c.Dtype, c.Validate.Keep = "float64", "last"
	e := must(experiments.Prepare(c))
	stepper := must(e.Stages[0].Start())
	var want, halfway []float64
	for step := range 12 {
		must(stepper.Step(step))
		decay := min(0.4, float64(step+2)/float64(step+11))
		if step == 0 {
			want = flat(e.Run)
		}
		floats.Scale(decay, want)
		floats.AddScaled(want, 1-decay, flat(e.Run))
		if step == 5 {
			halfway = slices.Clone(want)
		}
	}

	c.Train.EMA = 0.4
	run := must(experiments.Train(t.Context(), c, experiments.Options{Dir: t.TempDir()}))
	if !floats.EqualApprox(flat(run), want, 1e-12) {
		t.Error("the finished model is not the average")
	}
	log := must(experiments.ReadLog(run.Dir))
	if got, want := log[len(log)-1].Values["validation_mmd2"], run.Summary.Metrics["validation_mmd2"]; got != want {
		t.Errorf("the last validation gives %v, and the average %v", got, want)
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	stopped, _ := experiments.Train(ctx, c, experiments.Options{Dir: t.TempDir(), Progress: func(p experiments.Progress) {
		if p.Step == 6 {
			stop()
		}
	}})
	if !floats.EqualApprox(flat(must(experiments.Open(stopped.Dir, builtin.Registry()))), halfway, 1e-12) {
		t.Error("a stopped run does not open to its average")
	}
}

func TestAnAverageStaysOnItsManifold(t *testing.T) {
	c := small(orthogonal())
	c.Dtype, c.Train.Rate, c.Train.EMA = "float64", 0.3, 0.9
	if got := must(experiments.Train(t.Context(), c, experiments.Options{})).Summary.Metrics["orthogonality_error"]; !(got > 0 && got < 1e-12) {
		t.Errorf("the error is %v", got)
	}
}

// The 150 training rows leave a short last batch, and parts of unequal size.
func TestAccumulatedGradientsAreThoseOfTheLargerBatch(t *testing.T) {
	for _, kind := range []experiments.Kind{orthogonal(), mdn.Default()} {
		c := small(kind)
		c.Dtype, c.Train.Batch = "float64", 55
		whole := must(experiments.Train(t.Context(), c, experiments.Options{}))
		c.Train.Batch, c.Train.Accumulate = 11, 5
		parts := must(experiments.Train(t.Context(), c, experiments.Options{}))
		if !floats.EqualApprox(flat(parts), flat(whole), 1e-9) || slices.Equal(flat(parts), flat(whole)) {
			t.Errorf("%s: the models are %.3g apart; want a difference of rounding", kind.Name(), floats.Distance(flat(parts), flat(whole), 2))
		}
	}
}
