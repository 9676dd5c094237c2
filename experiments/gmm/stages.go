package gmm

import (
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/layers/mixture"
	"github.com/reef/reef/riemann"
)

// A fit is the training of a model in one experiment.
type fit struct {
	*Model
	*experiments.Experiment
	prior    mixture.Prior
	descends bool // by a stochastic optimiser
}

// Stages starts the mixture from the rows, unless the run starts from another, and fits it by train.method.
func (m *Model) Stages(e *experiments.Experiment) ([]experiments.Stage, error) {
	c, train := m.config, e.Config.Train
	f := fit{Model: m, Experiment: e}
	_, f.descends = train.Method.(riemann.Rule)
	f.prior = c.prior(f.descends)
	switch {
	case c.Loss != "nll" && !f.descends:
		return nil, settings.Errorf("model.loss", "%s needs a stochastic optimiser, and train.method is %s; set that to adam", c.Loss, train.Method.Name())
	case c.Loss != "nll" && f.prior != mixture.Prior{}:
		return nil, settings.Errorf("model.prior", "a prior belongs to a likelihood, and model.loss is %s; set it to off", c.Loss)
	case train.From != "" && c.Restarts > 1:
		return nil, settings.Errorf("model.restarts", "train.from is the one start; set it to 1")
	case c.Restarts > 1 && e.Config.Validate.Patience > 0:
		return nil, settings.Errorf("validate.patience", "it would stop the run before the later of model.restarts; set one of the two back")
	case train.From == "":
		if err := f.start(0); err != nil {
			return nil, err
		}
	}
	return []experiments.Stage{{Name: "fit", ChoosesBest: c.Restarts > 1, Start: func() (experiments.Stepper, error) {
		s, err := f.stepper()
		if err != nil || c.Restarts == 1 || s.Steps() == 0 {
			return s, err
		}
		return f.restarting(s), nil
	}}}, nil
}

func (c Config) prior(descends bool) mixture.Prior {
	if c.UsePrior == "off" || c.UsePrior == "auto" && descends && c.Prior == mixture.DefaultPrior() {
		return mixture.Prior{}
	}
	return c.Prior
}

// startRows bounds the rows that a start looks at.
const startRows = 100_000

func (f fit) start(attempt int) error {
	label, purpose := mixture.KMeans, "start"
	if f.config.Start == "partition" || f.config.Start == "auto" && f.descends && f.config.Covariance.Flexible() && f.config.Loss == "nll" {
		label = mixture.Partition
	}
	if attempt > 0 {
		purpose = fmt.Sprint("start ", attempt)
	}
	rows, weights, err := f.Data.Spread(startRows)
	if err != nil {
		return err
	}
	if weights != nil {
		floats.Scale(float64(len(weights))/floats.Sum(weights), weights)
	}
	return f.Start(rows, weights, label, f.Rand(purpose))
}

// restandardize suits the units of another run's parameters to this run's form.
func (f fit) restandardize() error {
	rows, weights, err := f.Data.Spread(startRows)
	if err != nil {
		return err
	}
	if err := f.Restandardize(rows, weights); err != nil {
		return settings.Errorf("train.from", "%w; use its model.covariance, or start anew", err)
	}
	return nil
}

func (f fit) stepper() (experiments.Stepper, error) {
	if f.Config.Train.From != "" {
		if err := f.restandardize(); err != nil {
			return nil, err
		}
	}
	if method, ok := f.Config.Train.Method.(emMethod); ok {
		return f.emStepper(method)
	}
	f.setRows(float64(f.Data.Rows()), f.Data.MeanWeight())
	if f.confined() {
		f.Confine()
	}
	loss := f.loss
	if f.config.Loss != "nll" {
		loss = func(batch *graph.Node) *graph.Node { return f.SlicedWasserstein(batch, f.config.Slices) }
	}
	return f.Gradient("fit", experiments.Objective{Params: f.Params(), Loss: loss}).Start()
}

// confined reports whether a gradient method needs bounds to keep the components from collapsing.
func (f fit) confined() bool {
	_, em := f.Config.Train.Method.(emMethod)
	return !em && f.prior.Covariances == 0
}

func (f fit) loss(rows *graph.Node) *graph.Node {
	return f.Loss(rows, f.prior, float64(f.Data.Rows()))
}

// meanOver averages a formula of one number a row over all training rows.
func (m *Model) meanOver(set *data.Set, formula func(rows *graph.Node) *graph.Node) (mean float64, _ error) {
	const blockRows = 256
	f := graph.NewFunction(graph.Options{Engine: m.setup.Engine}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
		return []*graph.Node{formula(in[0])}
	})
	rows := float64(set.Rows())
	err := set.Pass(blockRows, func(block *tensor.Dense, weights []float64) error {
		out, err := f.Run(block)
		for i := 0; err == nil && i < len(weights); i++ {
			mean += weights[i] * dense.At(out[0], i) / rows
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return total(set, mean)
}

// total adds a number up over the MPI ranks, if there are several.
func total(set *data.Set, own float64) (float64, error) {
	sum := dense.Wrap([]float64{own}, 1)
	err := set.Share.Sum(sum)
	return graph.Item(sum), err
}
