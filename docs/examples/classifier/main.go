// Command classifier trains a small convolutional network on labelled images, with a loop of its own.
//
//	go run ./docs/examples/classifier -data mnist
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/losses"
	"github.com/reef/reef/riemann"
	"github.com/reef/reef/selection"
)

func main() {
	name := flag.String("data", "digits", "digits or mnist")
	epochs := flag.Int("epochs", 3, "passes over the training rows")
	flag.Parse()
	accuracy, err := train(*name, *epochs)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("test accuracy %.2f%%\n", 100*accuracy)
}

func network(init layers.Init, image []int) layers.Layer {
	relu, same := layers.Activation(graph.ReLU), graph.Window{Padding: 1}
	return layers.Sequential{
		layers.Reshape(image...),
		layers.NewConv2D(init, "conv1", image[0], 16, 3, same), layers.NewBatchNorm(init, "norm1", 16), layers.MaxPool2D(2), relu,
		layers.NewConv2D(init, "conv2", 16, 32, 3, same), layers.NewBatchNorm(init, "norm2", 32), layers.MaxPool2D(2), relu,
		layers.Reshape(-1), layers.Dropout(0.2),
		layers.NewDense(init, "classes", 32*(image[1]/4)*(image[2]/4), 10, 1),
	}
}

func train(name string, epochs int) (accuracy float64, err error) {
	config, rng := data.DefaultConfig(), rand.New(rand.NewPCG(1, 2))
	config.Name, config.Scale = name, true
	set, err := data.Load(config, 1, tensor.Float32)
	if err != nil {
		return 0, err
	}
	if set.Image == nil {
		return 0, fmt.Errorf("%s holds no images; use digits or mnist", name)
	}
	net := network(layers.Init{Dtype: tensor.Float32, Rand: rng}, set.Image)
	params := graph.Trainable(net.Params())

	gradients := graph.NewFunction(graph.Options{Training: true}, func(g *graph.Graph, in []*graph.Node) []*graph.Node {
		return graph.Gradients(losses.CrossEntropy(net.Forward(in[0]), in[1]), graph.Nodes(g, params)...)
	})
	gradients.Rand = rng // for dropout
	optimizer, err := riemann.NewOptimizer(riemann.DefaultAdam(), graph.Variables(params)...)
	if err != nil {
		return 0, err
	}
	batches, err := selection.NewLoader(64, rng, set.Train, set.Labels.Train)
	if err != nil {
		return 0, err
	}
	steps := epochs * batches.StepsPerEpoch()
	for step, rate := 0, riemann.Cosine(0.005, steps); step < steps; step++ {
		grads, err := gradients.Run(batches.At(step)...)
		if err == nil {
			err = optimizer.Step(grads, rate(step))
		}
		if err != nil {
			return 0, err
		}
	}

	guesses, err := graph.MapRows(graph.Options{}, nil, set.Test, func(x *graph.Node) *graph.Node { return graph.ArgMax(net.Forward(x), 1) })
	if err != nil {
		return 0, err
	}
	for i, label := range set.Labels.Test.Float32s() {
		if guesses.Float32s()[i] == label {
			accuracy++
		}
	}
	return accuracy / float64(guesses.Size()), nil
}
