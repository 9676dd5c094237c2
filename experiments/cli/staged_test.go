package cli_test

import (
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/losses"
)

// staged is a kind with three stages: a gradient one, one that sets parameters as it starts, and a stepper of its own.
type staged struct{}

func (staged) Name() string                   { return "staged" }
func (staged) Defaults(c *experiments.Config) { c.Evaluate.Metrics = []string{"height"} }

func (staged) Build(s experiments.Setup) (experiments.Model, error) {
	return stagedModel{layers.NewDense(s.Init, "first", s.Width, s.Width, 1), layers.NewDense(s.Init, "second", s.Width, s.Width, 1), layers.NewBatchNorm(s.Init, "norm", s.Width)}, nil
}

type stagedModel struct {
	first, second *layers.Dense
	norm          *layers.BatchNorm
}

func (m stagedModel) Params() []*graph.Param {
	return layers.Sequential{m.first, m.second, m.norm}.Params()
}

func (m stagedModel) Metrics(*data.Set) map[string]experiments.Metric {
	depth := func(*tensor.Dense) (float64, error) { return -float64(m.first.Bias.Value.Float32s()[0]), nil }
	return map[string]experiments.Metric{"height": {Measure: depth, HigherIsBetter: true}} // the first validation stays the best
}

func (m stagedModel) Stages(e *experiments.Experiment) ([]experiments.Stage, error) {
	rebuild := func(name string, l *layers.Dense) experiments.Stage {
		return e.Gradient(name, experiments.Objective{
			Feed: experiments.Feed{Rows: e.Data.Train}, Params: l.Params(),
			Loss: func(x *graph.Node) *graph.Node {
				return losses.MSE(l.Forward(m.norm.Forward(graph.Dropout(x, 0.3))), x)
			},
		})
	}
	return []experiments.Stage{
		rebuild("pretrain", m.first),
		{Name: "finetune", Start: func() (experiments.Stepper, error) {
			m.second.Bias.Value.Float32s()[0] += m.first.Bias.Value.Float32s()[0]
			return rebuild("finetune", m.second).Start()
		}},
		{Name: "wander", Start: func() (experiments.Stepper, error) {
			return walker{m.first.Bias.Value, tensor.New(tensor.Of(tensor.Float32), tensor.WithShape(1)), e.StepRand("wander")}, nil
		}},
	}, nil
}

// A walker moves a parameter at a random velocity.
type walker struct {
	position, velocity *tensor.Dense
	random             func(step int) *rand.Rand
}

func (walker) Steps() int { return 30 }

func (w walker) State() map[string]*tensor.Dense {
	return map[string]*tensor.Dense{"velocity": w.velocity}
}

func (w walker) Step(step int) (float64, error) {
	w.velocity.Float32s()[0] += w.random(step).Float32()
	w.position.Float32s()[0] += w.velocity.Float32s()[0]
	return float64(w.position.Float32s()[0]), nil
}

// careless starts a parameter from Data.Train, which under MPI differs between the ranks.
type careless struct{}

func (careless) Name() string                   { return "careless" }
func (careless) Defaults(c *experiments.Config) { c.Evaluate.Metrics = []string{"height"} }

func (careless) Build(s experiments.Setup) (experiments.Model, error) {
	m, err := staged{}.Build(s)
	return carelessModel{m.(stagedModel)}, err
}

type carelessModel struct{ stagedModel }

func (m carelessModel) Stages(e *experiments.Experiment) ([]experiments.Stage, error) {
	copy(m.first.Bias.Value.Raw, e.Data.Train.Raw)
	return m.stagedModel.Stages(e)
}
