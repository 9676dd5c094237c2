package losses_test

import (
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/losses"
	"github.com/reef/reef/selection/kernel"
)

func ExampleMMD2() {
	f := graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
		loss := losses.MMD2(kernel.Gaussian.With(0.5), in[0], in[1])
		return []*graph.Node{loss, graph.Gradients(loss, in[1])[0]}
	})
	point := func(x float64) *tensor.Dense {
		return tensor.New(tensor.WithShape(1, 1), tensor.WithBacking([]float64{x}))
	}
	out, err := f.Run(point(0), point(1))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f %.4f\n", graph.Item(out[0]), graph.Item(out[1])) // 2 − 2/e, and 4/e
	// Output: 1.2642 1.4715
}
