package experiments_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/layers/mixture"
	"github.com/reef/reef/riemann"
)

func ExampleTrain() {
	kind := gmm.Default()
	kind.Components, kind.Covariance = 3, mixture.Orthogonal
	c := experiments.NewConfig(kind)
	c.Data.Name, c.Data.Split, c.Data.Whiten = "waveform", []float64{0.8, 0.2}, true
	c.Train.Method, c.Train.Epochs = riemann.DefaultAdam(), 5

	run, err := experiments.Train(context.Background(), c, experiments.Options{}) // Options.Dir would keep it in a folder
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s after %d steps, at %.0f nats a row\n", run.Summary.Status, run.Summary.Steps, run.Summary.Metrics["test_nll"])
	// Output: done after 160 steps, at 30 nats a row
}
