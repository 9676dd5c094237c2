package bench

import (
	"math/rand/v2"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/experiments/gmmn"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/losses"
	"github.com/reef/reef/riemann"
)

// workload sets what all share with peers.py: float32, Adam, and fresh random batches of raw rows.
func workload(kind experiments.Kind, batch, batches, width int, draw func() float64) experiments.Config {
	c := experiments.NewConfig(kind)
	c.Dtype, c.Selection = "float32", experiments.Random{}
	c.Data.Tensor, c.Data.Whiten, c.Data.Scale = dense.Generate(tensor.Float32, draw, batch*batches, width), false, false
	c.Train.Method, c.Train.Rate, c.Train.Schedule, c.Train.Batch = riemann.DefaultAdam(), 1e-3, "constant", batch
	return c
}

func mixture(size int) experiments.Config {
	kind := gmm.Default()
	kind.Components, kind.Covariance = size, "orthogonal"
	return workload(kind, 128, 100, size, rand.New(rand.NewPCG(0, 0)).NormFloat64)
}

func generator(size int) experiments.Config {
	kind, rng := gmmn.Default(), rand.New(rand.NewPCG(0, 0))
	kind.Bandwidths, kind.Prior = []float64{2, 5, 10, 20, 40, 80}, "uniform"
	return workload(kind, 1000, 5, size, func() float64 {
		if rng.Float64() < 0.2 { // as sparse as handwritten digits
			return rng.Float64()
		}
		return 0
	})
}

func BenchmarkStep(b *testing.B) {
	b.Run("gmm-21", func(b *testing.B) { steps(b, mixture(21)) })
	b.Run("gmm-90", func(b *testing.B) { steps(b, mixture(90)) })
	b.Run("gmmn-32", func(b *testing.B) { steps(b, generator(32)) })
	b.Run("gmmn-32-composed", func(b *testing.B) {
		c := generator(32)
		c.Model = composed{c.Model.(gmmn.Config)}
		steps(b, c)
	})
	b.Run("gmmn-784", func(b *testing.B) { steps(b, generator(784)) })
}

func steps(b *testing.B, c experiments.Config) {
	e, err := experiments.Prepare(c)
	if err != nil {
		b.Fatal(err)
	}
	stepper, err := e.Stages[0].Start()
	if err == nil {
		_, err = stepper.Step(0)
	}
	b.ReportAllocs()
	for step := 1; err == nil && b.Loop(); step++ {
		_, err = stepper.Step(step)
	}
	if err != nil {
		b.Fatal(err)
	}
}

// composed is the GMMN as a user would write it: noise in the graph, and MMD from primitives.
type composed struct{ gmmn.Config }

func (c composed) Resolve(*tensor.Dense) (experiments.Kind, error) { return c, nil }

func (c composed) Build(s experiments.Setup) (experiments.Model, error) {
	m, err := c.Config.Build(s)
	if err != nil {
		return nil, err
	}
	return composedModel{m.(*gmmn.Model), c.Latent}, nil
}

type composedModel struct {
	*gmmn.Model
	latent int
}

func (m composedModel) Stages(e *experiments.Experiment) ([]experiments.Stage, error) {
	loss := func(batch *graph.Node) *graph.Node {
		noise := graph.Shift(graph.Scale(graph.Uniform(graph.Slice(batch, 1, 0, m.latent)), 2), -1)
		return graph.Sqrt(losses.ComposedMMD2(m.Kernel(), batch, m.Forward(noise)))
	}
	return []experiments.Stage{e.Gradient("fit", experiments.Objective{Feed: experiments.Feed{Rows: e.Data.Train}, Params: m.Params(), Loss: loss})}, nil
}
