package riemann_test

import (
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/reef/reef/riemann"
)

// The least of 3x² + y² + 2z² on the sphere is its least coefficient.
func Example() {
	x := tensor.New(tensor.WithBacking([]float64{0.48, 0.6, 0.64}))
	objective := func(grads []*tensor.Dense) (value float64, _ error) {
		for i, a := range []float64{3, 1, 2} {
			v := x.Float64s()[i]
			value, grads[0].Float64s()[i] = value+a*v*v, 2*a*v
		}
		return value, nil
	}
	least, err := riemann.DefaultLBFGS().Minimize(objective, 100, riemann.Variable{Value: x, Manifold: riemann.Sphere{}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.6f\n", least)
	// Output: 1.000000
}
