package experiments

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/riemann"
	"github.com/reef/reef/selection"
)

// An Objective is a loss to descend.
type Objective struct {
	Feed
	Params []*graph.Param
	// Loss returns a scalar. samples is nil without a Generator.
	Loss func(batch, samples *graph.Node) *graph.Node
	// Generator, if set, draws a sample for each row of a full batch, at every step.
	Generator *Generator
}

// A Generator makes a step's samples from noise.
type Generator struct {
	Width   int                               // of the noise
	Noise   func(dst *tensor.Dense, step int) // fills Batch×Width, the same for the same step
	Forward func(noise *graph.Node) *graph.Node
}

// Gradient returns a stage that descends o as the [selection] and [train] tables say.
func (e *Experiment) Gradient(name string, o Objective) Stage {
	return Stage{Name: name, Start: func() (Stepper, error) { return e.newGradientStepper(name, o) }}
}

// Optimizer returns the optimiser of the [train] table, for params.
func (e *Experiment) Optimizer(params []*graph.Param) (*riemann.Optimizer, error) {
	o, err := riemann.NewOptimizer(e.Config.Train.Method, graph.Variables(params)...)
	if err == nil {
		o.Clip = e.Config.Train.Clip
	}
	return o, err
}

type gradientStepper struct {
	*riemann.Optimizer
	batches   *Batches
	generator *Generator
	inputs    []*tensor.Dense // the batch, and the noise of a generator
	loss      *graph.Function // returns the loss, then its gradients
}

func (s *gradientStepper) Steps() int { return s.batches.Steps }

func (s *gradientStepper) StepsPerEpoch() int { return s.batches.PerEpoch }

func (s *gradientStepper) Step(step int) (_ float64, err error) {
	if s.generator != nil {
		s.generator.Noise(s.inputs[1], step)
	}
	if s.inputs[0], err = s.batches.At(step); err != nil {
		return 0, err
	}
	out, err := s.loss.Run(s.inputs...)
	if err != nil {
		return 0, err
	}
	loss, grads := dense.At(out[0], 0), out[1:]
	if !dense.Finite(loss) {
		return loss, nil
	}
	return loss, s.Optimizer.Step(grads, s.batches.Rate(step))
}

func (e *Experiment) newGradientStepper(name string, o Objective) (_ Stepper, err error) {
	if o.Loss == nil {
		return nil, fmt.Errorf("the objective of stage %s has no Loss", name)
	}
	s := &gradientStepper{generator: o.Generator}
	if s.batches, err = e.Batches(name, o.Feed, s.samples(e.Config.Engine)); err != nil {
		return nil, err
	}
	if s.Optimizer, err = e.Optimizer(o.Params); err != nil {
		return nil, err
	}
	s.inputs = append(s.inputs, s.batches.buffers.full)
	if s.generator != nil {
		s.inputs = append(s.inputs, dense.New(e.Config.dtype(), s.batches.Size, s.generator.Width))
	}
	s.loss = graph.NewFunction(e.Config.Engine, func(g *graph.Graph, in []*graph.Node) []*graph.Node {
		var samples *graph.Node
		if s.generator != nil {
			samples = s.generator.Forward(in[1])
		}
		loss := o.Loss(in[0], samples)
		return append([]*graph.Node{loss}, graph.Gradients(loss, graph.Nodes(g, o.Params)...)...)
	})
	return s, s.loss.Compile(s.inputs...)
}

// samples lets a selector see what the loss will: the generator on this step's noise.
func (s *gradientStepper) samples(engine graph.Engine) selection.Samples {
	if s.generator == nil {
		return nil
	}
	forward := graph.Unary(engine, s.generator.Forward)
	return func(int) (*tensor.Dense, error) {
		samples, err := forward(s.inputs[1])
		if err == nil && !dense.Finite(dense.SquaredNorm(samples)) {
			err = fmt.Errorf("the samples are %w", riemann.ErrNonFinite)
		}
		return samples, err
	}
}
