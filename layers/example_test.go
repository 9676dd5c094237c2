package layers_test

import (
	"fmt"
	"log"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/layers"
)

func Example() {
	init := layers.Init{Dtype: tensor.Float32, Rand: rand.New(rand.NewPCG(1, 2))}
	net := layers.Sequential{
		layers.NewConv2D(init, "conv", 1, 4, 3, graph.Window{Padding: 1}), layers.Activation(graph.ReLU), layers.MaxPool2D(2),
		layers.Reshape(4 * 4 * 4), layers.NewDense(init, "classes", 4*4*4, 10, 1),
	}
	images := tensor.New(tensor.Of(tensor.Float32), tensor.WithShape(5, 1, 8, 8))
	logits, err := graph.MapRows(graph.Options{}, nil, images, net.Forward)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(logits.Shape(), net.Params()[0].Name)
	// Output: (5, 10) conv.filters
}
