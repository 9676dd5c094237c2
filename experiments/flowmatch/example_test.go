package flowmatch_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/flowmatch"
)

// The built-in digits have labels, so the model samples by class.
func Example() {
	kind := flowmatch.Default()
	kind.Channels = []int{8}
	c := experiments.NewConfig(kind)
	c.Data.Name, c.Train.Steps = "digits", 5
	run, err := experiments.Train(context.Background(), c, experiments.Options{})
	if err != nil {
		log.Fatal(err)
	}
	images, labels, err := run.SampleLabelled(3, "7", rand.New(rand.NewPCG(1, 2)))
	fmt.Println(images.Shape(), labels, err)
	// Output: (3, 64) [7 7 7] <nil>
}
