package gmm_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/gmm"
)

func ExampleFit() {
	ctx, x := context.Background(), tensor.New(tensor.WithShape(6, 1), tensor.WithBacking([]float64{1, 2, 3, 101, 102, 103}))

	run, err := gmm.Fit(ctx, x, 2)
	if err != nil {
		log.Fatal(err)
	}
	scores, err := run.Score(x) // LogDensity, Component and Posteriors
	fmt.Println(scores.Component[0] == scores.Component[2], scores.Component[2] == scores.Component[3], err)
	// Output: true false <nil>
}
