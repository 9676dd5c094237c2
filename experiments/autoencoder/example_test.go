package autoencoder_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/autoencoder"
)

func Example() {
	kind := autoencoder.Default()
	kind.Hidden, kind.PretrainSteps = []int{16, 4}, 10
	c := experiments.NewConfig(kind)
	c.Data.Name, c.Train.Steps = "digits", 20
	run, err := experiments.Train(context.Background(), c, experiments.Options{})
	if err != nil {
		log.Fatal(err)
	}
	blank := tensor.New(tensor.Of(tensor.Float32), tensor.WithShape(3, 64))
	codes, err := run.Model.(*autoencoder.Model).Encode(blank)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(codes.Shape())
	// Output: (3, 4)
}
