// Package tutorial_test runs the code of the manual that has no program of its own.
package tutorial_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/losses"
	"github.com/reef/reef/riemann"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example_fitACurve() {
	init := layers.Init{Dtype: tensor.Float32, Rand: rand.New(rand.NewPCG(1, 2))}
	net := layers.NewMLP(init, "net", 1, []int{32}, 1, graph.Tanh)
	x := init.Uniform("x", 3, 200, 1).Value

	step := graph.NewFunction(graph.Options{Training: true}, func(g *graph.Graph, in []*graph.Node) []*graph.Node {
		loss := losses.MSE(net.Forward(in[0]), graph.Sin(in[0]))
		return append([]*graph.Node{loss}, graph.Gradients(loss, graph.Nodes(g, net.Params())...)...)
	})

	optimizer, err := riemann.NewOptimizer(riemann.DefaultAdam(), graph.Variables(net.Params())...)
	check(err)
	for t, rate := 0, riemann.Cosine(0.03, 2000); t < 2000; t++ {
		out, err := step.Run(x) // the loss, then its gradients
		check(err)
		check(optimizer.Step(out[1:], rate(t)))
	}

	probe := tensor.New(tensor.WithShape(2, 1), tensor.WithBacking([]float32{-1, math.Pi / 2}))
	y, err := graph.MapRows(graph.Options{}, nil, probe, net.Forward)
	check(err)
	fmt.Printf("%.1f\n", y.Float32s())
	// Output: [-0.8 1.0]
}

var asinh = &graph.Operation{
	Name: "Asinh",
	Forward: func(out *tensor.Dense, in []*tensor.Dense) error {
		for i, x := range in[0].Float64s() {
			out.Float64s()[i] = math.Asinh(x)
		}
		return nil
	},
	Gradient: func(in []*graph.Node, _, grad *graph.Node) []*graph.Node {
		return []*graph.Node{graph.Div(grad, graph.Sqrt(graph.Shift(graph.Square(in[0]), 1)))}
	},
}

func Example_operation() {
	err := graphtest.CheckOperation(asinh.Apply, []int{3, 4})
	fmt.Println(err)
	// Output: <nil>
}

func Example_activation() {
	registry := builtin.Registry(experiments.NewActivation("asinh", func(x *graph.Node) *graph.Node { return asinh.Apply(x) }))

	file, err := experiments.ReadFile("../../../experiments/quickstart.toml", registry, "model.activation=asinh", "train.steps=2", "model.hidden=[8]")
	check(err)
	c, err := file.Config()
	check(err)
	run, err := experiments.Train(context.Background(), c, experiments.Options{})
	check(err)
	fmt.Println(run.Summary.Status)
	// Output: done
}

func Example_experiment() {
	dir, err := os.MkdirTemp("", "reef")
	check(err)
	defer func() { _ = os.RemoveAll(dir) }()
	ctx, rows := context.Background(), data.Waveform(500, rand.New(rand.NewPCG(1, 2)))

	c := experiments.NewConfig(gmm.Default())
	c.Data.Tensor = rows // or c.Data.Path
	_, err = experiments.Train(ctx, c, experiments.Options{Dir: dir})
	check(err)

	run, err := experiments.Open(dir, builtin.Registry())
	check(err)
	scores, err := run.Score(rows)
	check(err)
	fmt.Println(len(scores.LogDensity))
	// Output: 500
}
