package autoencoder_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/autoencoder"
	"github.com/reef/reef/internal/dense"
)

func digits() experiments.Config {
	kind := autoencoder.Default()
	kind.Hidden, kind.Dropout, kind.PretrainSteps = []int{48, 12}, []float64{0.05}, 300
	c := experiments.NewConfig(kind)
	c.Data.Name, c.Train.Steps, c.Evaluate.Metrics = "digits", 400, []string{"cross_entropy", "squared_error"}
	return c
}

func TestItRebuildsHeldOutDigits(t *testing.T) {
	run, err := experiments.Train(t.Context(), digits(), experiments.Options{})
	if err != nil {
		t.Fatal(err)
	}
	e, _ := experiments.Prepare(digits())
	m, x := run.Model.(*autoencoder.Model), e.Data.Test
	codes, _ := m.Encode(x)
	rebuilt, err := m.Decode(codes)
	if err != nil || dense.Width(codes) != 12 {
		t.Fatal(err, codes.Shape())
	}
	var entropy, squared, variance float64
	mean, n := dense.ColumnMeans(x), float64(dense.Rows(x))
	for i, v := range dense.Float64s(x) {
		p := dense.At(rebuilt, i)
		entropy -= (v*math.Log(p) + (1-v)*math.Log(1-p)) / n
		squared, variance = squared+(v-p)*(v-p)/n, variance+(v-mean[i%64])*(v-mean[i%64])/n
	}
	got := run.Summary.Metrics
	if math.Abs(got["test_cross_entropy"]-entropy) > 1e-3 || math.Abs(got["test_squared_error"]-squared) > 1e-4 || squared > 0.4*variance {
		t.Errorf("metrics %v; by hand the cross entropy is %v and the squared error %v, of a variance of %v", got, entropy, squared, variance)
	}
}

func TestEachStageMovesOnlyItsOwnLevels(t *testing.T) {
	e, err := experiments.Prepare(digits())
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"encoder.0 decoder.0", "encoder.1 decoder.1", "encoder.0 encoder.1 decoder.0 decoder.1"} {
		before, _ := e.Export()
		stepper, err := e.Stages[i].Start()
		if err == nil {
			_, err = stepper.Step(0)
		}
		var moved []string
		for _, p := range e.Model.Params() {
			if name, ok := strings.CutSuffix(p.Name, ".weight"); ok && !slices.Equal(p.Value.Float32s(), before[p.Name].Float32s()) {
				moved = append(moved, strings.TrimPrefix(name, "autoencoder."))
			}
		}
		if got := strings.Join(moved, " "); err != nil || got != want {
			t.Errorf("%s moves %s (%v), want %s", e.Stages[i].Name, got, err, want)
		}
	}
}

func TestValuesOutsideTheUnitRangeAreRefused(t *testing.T) {
	c := digits()
	c.Data.Name, c.Data.Scale, c.Data.Tensor = "", false, tensor.New(tensor.WithShape(2, 1), tensor.WithBacking([]float64{0, 7}))
	if _, err := experiments.Prepare(c); err == nil || !strings.Contains(err.Error(), "span 0 to 7") {
		t.Errorf("got %v", err)
	}
}
