package gan_test

import (
	"testing"

	"github.com/reef/reef/docs/examples/gan"
	"github.com/reef/reef/experiments"
)

func TestLearnsTheTriangleOfTheWaveforms(t *testing.T) {
	kind := gan.Default()
	kind.Hidden = []int{32, 32}
	c := experiments.NewConfig(kind)
	c.Data.Name, c.Data.PCA.Count, c.Train.Rate, c.Train.Batch, c.Train.Epochs = "waveform", 2, 0.003, 64, 0
	var discrepancy []float64
	for _, c.Train.Steps = range []int{1, 3000} {
		run, err := experiments.Train(t.Context(), c, experiments.Options{})
		if err != nil {
			t.Fatal(err)
		}
		discrepancy = append(discrepancy, run.Summary.Metrics["test_mmd2"])
	}
	if !(discrepancy[1] < discrepancy[0]/10) {
		t.Errorf("the held-out MMD² goes from %.4f to %.4f", discrepancy[0], discrepancy[1])
	}
}
