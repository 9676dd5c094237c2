package graph_test

import (
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/riemann"
)

// Least squares: find w with x·w = y.
func Example() {
	x := tensor.New(tensor.WithShape(3, 2), tensor.WithBacking([]float64{1, 0, 0, 1, 1, 1}))
	y := tensor.New(tensor.WithShape(3, 1), tensor.WithBacking([]float64{2, -1, 1}))
	w := &graph.Param{Name: "w", Value: tensor.New(tensor.WithShape(2, 1), tensor.Of(tensor.Float64))}

	gradient := graph.NewFunction(graph.Options{}, func(g *graph.Graph, in []*graph.Node) []*graph.Node {
		residual := graph.Sub(graph.MatMul(in[0], w.Node(g)), in[1])
		return graph.Gradients(graph.Mean(graph.Square(residual)), w.Node(g))
	})
	optimizer, err := riemann.NewOptimizer(riemann.DefaultAdam(), graph.Variables([]*graph.Param{w})...)
	if err != nil {
		log.Fatal(err)
	}
	for range 300 {
		grads, err := gradient.Run(x, y)
		if err != nil {
			log.Fatal(err)
		}
		if err := optimizer.Step(grads, 0.1); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Printf("%.3f\n", w.Value.Float64s())
	// Output: [2.000 -1.000]
}
