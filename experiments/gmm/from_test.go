package gmm_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers/mixture"
	"github.com/reef/reef/riemann"
)

func TestAStartFromAnotherFormTakesThisFormsUnits(t *testing.T) {
	rows := dense.Generate(tensor.Float64, rand.New(rand.NewPCG(1, 2)).NormFloat64, 300, 3)
	for i := range 300 {
		row := rows.Float64s()[3*i:]
		row[0], row[1] = 100*(row[0]+row[1]), row[1]+float64(i%2)*5
	}
	train := func(form mixture.Form, from string, steps int) (*experiments.Run, error) {
		kind := gmm.Default()
		kind.Components, kind.Covariance = 2, form
		c := experiments.NewConfig(kind)
		c.Data.Tensor, c.Train.From, c.Train.Epochs, c.Train.Steps = rows, from, 0, steps
		if steps == 0 {
			c.Train.Method = riemann.DefaultAdam()
		}
		return experiments.Train(t.Context(), c, experiments.Options{Dir: t.TempDir()})
	}
	orthogonal, err := train(mixture.Orthogonal, "", 20)
	if err != nil {
		t.Fatal(err)
	}
	free, err := train(mixture.Free, orthogonal.Dir, 0)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := free.Summary.Metrics["train_nll"], orthogonal.Summary.Metrics["train_nll"]; math.Abs(got-want) > 1e-9 {
		t.Errorf("before any step the NLL is %v, and was %v", got, want)
	}
	params, err := experiments.ReadModel(free.Dir)
	if unit := dense.Float64s(params["data.unit"]); err != nil || math.Abs(unit[0]/141-1) > 0.1 || math.Abs(unit[2]-1) > 0.1 {
		t.Errorf("the units are %v: %v", unit, err)
	}

	// An untrained U is still a rotation, but not in the data's own units.
	untrained, err := train(mixture.Free, "", 0)
	if err == nil {
		_, err = train(mixture.Orthogonal, untrained.Dir, 1)
	}
	if err == nil || !strings.Contains(err.Error(), "train.from: mixture: the parameters have a unit for each column") {
		t.Errorf("got %v", err)
	}
}
