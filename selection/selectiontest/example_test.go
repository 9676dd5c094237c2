package selectiontest_test

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/reef/reef/selection"
	"github.com/reef/reef/selection/selectiontest"
)

func ExampleCheckSubmodular() {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, power := range []float64{0.5, 2} {
		f := selection.FromScore(6, func(set []int) float64 { return math.Pow(float64(len(set)), power) })
		fmt.Println(selectiontest.CheckSubmodular(f, rng) == nil)
	}
	// Output:
	// true
	// false
}
