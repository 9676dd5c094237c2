package gmmn_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/gmmn"
)

func Example() {
	kind := gmmn.Default()
	kind.Hidden = []int{32}
	c := experiments.NewConfig(kind)
	c.Data.Name, c.Train.Steps = "digits", 20
	run, err := experiments.Train(context.Background(), c, experiments.Options{})
	if err != nil {
		log.Fatal(err)
	}
	samples, err := run.Sample(3, rand.New(rand.NewPCG(1, 2)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(samples.Shape())
	// Output: (3, 64)
}
