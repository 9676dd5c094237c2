// Package centroids is an example model kind that fits one Gaussian, with a diagonal covariance, to each class. It is the
// smallest kind that samples by class: it asks for the classes in Build, and uses the labels in FromNoise. Start from
// [Config]; the example command myreef registers it.
package centroids

import (
	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/batch"
	"github.com/reef/reef/graph"
)

// Config is the [model] table. The tag sampling lets a key be overridden on a stored run.
type Config struct {
	Spread float64 `toml:"spread" sampling:"" range:"[0,10]" help:"multiplies the noise of samples"`
}

// Name is the value of model.kind.
func (Config) Name() string { return "centroids" }

// Defaults scales the data, and judges samples.
func (Config) Defaults(c *experiments.Config) {
	c.Data.Scale, c.Train.Rate, c.Train.Steps, c.Evaluate.Metrics = true, 0.05, 300, []string{"mmd2"}
}

// Build makes a mean and a deviation for each class and column.
func (c Config) Build(s experiments.Setup) (experiments.Model, error) {
	classes, err := s.Classes()
	if err != nil {
		return nil, err
	}
	return model{s.Width, c.Spread, s.Zeros("means", classes, s.Width), s.Zeros("log_deviations", classes, s.Width)}, nil
}

type model struct {
	width                int
	spread               float64
	means, logDeviations *graph.Param
}

func (m model) Params() []*graph.Param { return []*graph.Param{m.means, m.logDeviations} }

// of returns a row for each label. A deviation is at least 0.01, since a column may be constant.
func (m model) of(labels *graph.Node) (mean, deviation *graph.Node) {
	g := labels.Graph()
	return graph.Gather(m.means.Node(g), labels, 0), graph.Shift(graph.Exp(graph.Gather(m.logDeviations.Node(g), labels, 0)), 0.01)
}

// loss is the negative log-density of each row in its class, less a constant.
func (m model) loss(rows batch.Nodes) *graph.Node {
	mean, deviation := m.of(rows.Labels())
	z := graph.Div(graph.Sub(rows.Features(), mean), deviation)
	return graph.Sum(graph.Add(graph.Scale(graph.Square(z), 0.5), graph.Log(deviation)), 1)
}

func (m model) Stages(e *experiments.Experiment) ([]experiments.Stage, error) {
	return []experiments.Stage{e.Gradient("fit", experiments.Objective{Params: m.Params(), BatchLoss: m.loss})}, nil
}

func (m model) NoiseWidth() int { return m.width }

// FromNoise gives the model "reef sample", with --label, and "reef export --function sample".
func (m model) FromNoise(noise, labels *graph.Node) *graph.Node {
	mean, deviation := m.of(labels)
	return graph.Add(mean, graph.Mul(graph.Scale(deviation, m.spread), noise))
}
