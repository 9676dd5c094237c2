package gated_test

import (
	"math/rand/v2"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/docs/examples/gated"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/losses"
	"github.com/reef/reef/riemann"
	"github.com/reef/reef/riemann/riemanntest"
)

func TestLaws(t *testing.T) {
	init := layers.Init{Dtype: tensor.Float64, Rand: rand.New(rand.NewPCG(1, 2))}
	layer := gated.New(init, "gated", 6, 2)
	if err := graphtest.CheckLayer(layer, 4, 6); err != nil {
		t.Error(err)
	}
	if err := riemanntest.CheckManifold(riemann.Stiefel{}, layer.Directions.Value, init.Rand); err != nil {
		t.Error(err)
	}
}

func TestLearnsAnotherLayerAndStaysOrthonormal(t *testing.T) {
	init := layers.Init{Dtype: tensor.Float64, Rand: rand.New(rand.NewPCG(1, 2))}
	teacher, student := gated.New(init, "teacher", 6, 2), gated.New(init, "student", 6, 2)
	x := init.Normal("x", 1, 256, 6).Value
	step := graph.NewFunction(graph.Options{}, func(g *graph.Graph, in []*graph.Node) []*graph.Node {
		loss := losses.MSE(student.Forward(in[0]), teacher.Forward(in[0]))
		return append([]*graph.Node{loss}, graph.Gradients(loss, graph.Nodes(g, student.Params())...)...)
	})
	optimizer, err := riemann.NewOptimizer(riemann.DefaultAdam(), graph.Variables(student.Params())...)
	var out []*tensor.Dense
	for i, rate := 0, riemann.Cosine(0.05, 1000); i < 1000 && err == nil; i++ {
		if out, err = step.Run(x); err == nil {
			err = optimizer.Step(out[1:], rate(i))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	if loss, off := graph.Item(out[0]), riemann.OrthogonalityError(student.Directions.Value); loss > 1e-6 || off > 1e-12 {
		t.Errorf("the loss is %g, and the directions are %g from orthonormal", loss, off)
	}
}
