package kernel_test

import (
	"fmt"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/selection/kernel"
)

func ExampleKernel_PValue() {
	x := tensor.New(tensor.WithShape(8, 1), tensor.WithBacking([]float64{1, 2, 3, 4, 5, 6, 7, 8}))
	y := tensor.New(tensor.WithShape(8, 1), tensor.WithBacking([]float64{11, 12, 13, 14, 15, 16, 17, 18}))
	p, err := kernel.Gaussian.With(10).PValue(x, y, 999, rand.New(rand.NewPCG(1, 2)))
	fmt.Println(p < 0.01, err)
	// Output: true <nil>
}
