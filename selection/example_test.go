package selection_test

import (
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/reef/reef/selection"
	"github.com/reef/reef/selection/kernel"
)

// One point stands for each of three clusters.
func Example() {
	points := tensor.New(tensor.WithShape(9, 1), tensor.WithBacking([]float64{0, 1, 2, 20, 21, 22, 40, 41, 42}))
	similarity, err := kernel.Nearness(points)
	if err != nil {
		log.Fatal(err)
	}
	picks := make([]int, 3)
	if err := new(selection.Lazy).Maximize(selection.NewFacilityLocation(similarity), picks, nil); err != nil {
		log.Fatal(err)
	}
	fmt.Println(picks)
	// Output: [4 1 7]
}
