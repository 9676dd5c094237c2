package mixture_test

import (
	"fmt"
	"log"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/layers/mixture"
)

func Example() {
	x := tensor.New(tensor.WithShape(6, 1), tensor.WithBacking([]float64{1, 2, 3, 101, 102, 103}))
	m, err := mixture.New(mixture.Full, tensor.Float64, 2, 1)
	if err == nil {
		err = m.Start(x, nil, mixture.KMeans, rand.New(rand.NewPCG(1, 2)))
	}
	if err != nil {
		log.Fatal(err)
	}
	em, err := m.NewEM(graph.Native, mixture.Prior{})
	var nll float64
	for i := 0; i < 5 && err == nil; i++ {
		nll, err = em.Step(x, nil)
	}
	fmt.Printf("%.3f nats a row, %v\n", nll, err) // log 2 + ½·log(2πe·⅔)
	// Output: 1.909 nats a row, <nil>
}
