package experiments

import (
	"cmp"
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/riemann"
)

// An lbfgsStepper takes a step of L-BFGS on all the rows: an epoch.
type lbfgsStepper struct {
	search *riemann.Search
	steps  int
	fall   float64 // of the loss, in the last step
}

func (s *lbfgsStepper) Steps() int                      { return s.steps }
func (*lbfgsStepper) StepsPerEpoch() int                { return 1 }
func (s *lbfgsStepper) State() map[string]*tensor.Dense { return s.search.State() }
func (s *lbfgsStepper) Converged() bool                 { return s.search.Converged() }

func (s *lbfgsStepper) Step(int) (float64, error) {
	before, err := s.search.Step()
	s.fall = before - s.search.Value()
	return before, err
}

func (s *lbfgsStepper) Warning() string {
	if s.fall < 1e-3 || s.Converged() {
		return ""
	}
	return fmt.Sprintf("the loss still fell by %.2g in the last step of lbfgs; raise train.epochs", s.fall)
}

// newLBFGSStepper averages the loss over blocks of rows, each with the same noise at every pass.
func (e *Experiment) newLBFGSStepper(name string, o Objective, method riemann.LBFGS) (Stepper, error) {
	const blockRows = 512
	set := e.Data
	switch own := o.Rows == set.Train; {
	case o.Generator != nil:
		return nil, settings.Errorf("train.method", "lbfgs needs a loss without fresh noise, and %s draws samples at each step; use adam", e.Config.Model.Name())
	case !own && (set.Stream != nil || set.Weights.Train != nil || set.Share != nil):
		return nil, e.errOwnRows(name)
	case !own:
		set = &data.Set{Train: o.Rows}
	}
	params, err := e.trainable(name, o.Params)
	if err != nil {
		return nil, err
	}
	sums := e.differentiate(params, func(in ...*graph.Node) *graph.Node {
		whole := new(split)
		batch, _ := whole.rows(in[0])
		loss, weights := o.Loss(batch), in[1]
		byRow := dense.Size(op.ShapeOf(loss)) == dense.Size(weights.Shape())
		switch {
		case byRow:
			loss = graph.Sum(graph.Mul(graph.Reshape(loss, -1), weights))
		case set.Weights.Train != nil:
			return op.Fail(loss, fmt.Errorf("lbfgs can weigh rows only if the loss gives a number for each, and that of %s is a mean; turn data.weight off", name))
		default:
			loss = graph.Mul(graph.Reshape(loss), graph.Sum(weights))
		}
		if loss = e.penalised(loss, graph.Sum(weights), params); op.Failure(loss) == nil && e.Config.Train.MPI && (!byRow || whole.draws.Any()) {
			return op.FailWith(batch.Graph(), settings.Errorf("train.method",
				"under train.mpi, lbfgs needs a loss without noise that gives a number for each row, unlike that of %s, or one with the penalty srip; use adam", name))
		}
		return loss
	})
	random, rows := e.StepRand(name+"/noise"), float64(set.Rows())
	search, err := method.NewSearch(func(grads []*tensor.Dense) (mean float64, _ error) {
		for _, g := range grads {
			dense.Clear(g)
		}
		index := 0
		err := set.Pass(blockRows, func(block *tensor.Dense, weights []float64) (err error) {
			if block, err = o.encoded(block); err != nil {
				return err
			}
			sums.Rand, index = random(index), index+1
			out, err := sums.Run(block, dense.From(block.Dtype(), weights, len(weights)))
			if err != nil {
				return err
			}
			for i, g := range grads {
				dense.AddScaled(g, out[i+1], 1/rows)
			}
			mean += graph.Item(out[0]) / rows
			return nil
		})
		value := dense.Wrap([]float64{mean}, 1)
		if err == nil {
			err = set.Share.Sum(append([]*tensor.Dense{value}, grads...)...)
		}
		return graph.Item(value), err
	}, graph.Variables(params)...)
	if err != nil {
		return nil, err
	}
	first, err := o.encoded(dense.Strip(set.Train, 0, min(blockRows, dense.Rows(set.Train))))
	if err != nil {
		return nil, err
	}
	return &lbfgsStepper{search: search, steps: cmp.Or(e.Config.Train.Steps, e.Config.Train.Epochs)}, sums.Compile(first, dense.New(first.Dtype(), dense.Rows(first)))
}
