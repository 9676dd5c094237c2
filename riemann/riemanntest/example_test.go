package riemanntest_test

import (
	"fmt"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/riemann"
	"github.com/reef/reef/riemann/riemanntest"
)

func ExampleCheckManifold() {
	rng := rand.New(rand.NewPCG(1, 2))
	fmt.Println(riemanntest.CheckManifold(riemann.Rotations{}, riemann.RandomRotation(rng, tensor.Float64, 4), rng))
	// Output: <nil>
}
