package charlm_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reef/reef/docs/examples/charlm"
	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
)

// What follows an o depends on the bytes before it, so the model needs its attention, and the sampler its cache.
func TestLearnsALineAndWritesIt(t *testing.T) {
	const line = "to do or not\n"
	c := experiments.NewConfig(charlm.Config{Layers: 1, Heads: 2, Width: 16})
	c.Data.Path, c.Data.Window, c.Data.Split = filepath.Join(t.TempDir(), "text.txt"), 20, []float64{0.9, 0.1}
	c.Train.Steps, c.Train.Warmup, c.Train.Rate = 400, 20, 0.02
	if err := os.WriteFile(c.Data.Path, []byte(strings.Repeat(line, 200)), 0o600); err != nil {
		t.Fatal(err)
	}
	run, err := experiments.Train(t.Context(), c, experiments.Options{})
	if err != nil {
		t.Fatal(err)
	}
	rows, err := run.Sample(33, rand.New(rand.NewPCG(1, 2)))
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := data.WriteBytes(&text, rows); err != nil {
		t.Fatal(err)
	}
	nats := run.Summary.Metrics["test_nats"]
	if !(nats > 0 && nats < 0.1) || text.Len() != 33*20 || strings.Count(text.String(), line) < 45 {
		t.Errorf("the loss is %v, and the text\n%s", nats, &text)
	}
}
