package mdn_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/mdn"
)

func Example() {
	kind := mdn.Default()
	kind.Components = 3
	c := experiments.NewConfig(kind)
	c.Data.Name, c.Train.Steps = "bishop", 20
	run, err := experiments.Train(context.Background(), c, experiments.Options{})
	if err != nil {
		log.Fatal(err)
	}
	inputs := tensor.New(tensor.WithShape(2, 1), tensor.WithBacking([]float64{0.1, 0.5}))
	samples, err := run.SampleGiven(inputs, 5, rand.New(rand.NewPCG(1, 2))) // five whole rows for each input
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(samples.Shape())
	// Output: (10, 2)
}
