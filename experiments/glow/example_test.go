package glow_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/glow"
)

func Example() {
	kind := glow.Default()
	kind.Depth, kind.Width = 1, 8
	c := experiments.NewConfig(kind)
	c.Data.Name, c.Train.Steps = "digits", 20
	run, err := experiments.Train(context.Background(), c, experiments.Options{})
	if err != nil {
		log.Fatal(err)
	}
	samples, err := run.SampleAt(3, 0.7, rand.New(rand.NewPCG(1, 2)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(samples.Shape())
	// Output: (3, 64)
}
