package experiments

import (
	"fmt"
	"time"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/riemann"
	"github.com/reef/reef/selection"
	"github.com/reef/reef/selection/kernel"
)

// Batches is the [selection] and [train] tables applied to some rows: what each
// step trains on, and how far it goes. A stepper of your own starts from it.
type Batches struct {
	Size     int // rows in a full batch
	Steps    int
	PerEpoch int // steps
	Rate     riemann.Schedule

	rows      *tensor.Dense
	selector  selection.Selector
	buffers   resizable
	skipShort bool
	clock     *time.Duration
}

// A Feed says what to make batches of.
type Feed struct {
	// Rows are the examples: usually Experiment.Data.Train.
	Rows *tensor.Dense
	// FullBatches leaves out the short last batch of an epoch, for a loss that compares whole batches.
	FullBatches bool
}

// Batches builds the batches of the named stage. The selectors that need the model's samples are refused.
func (e *Experiment) Batches(stage string, f Feed) (*Batches, error) { return e.batches(stage, f, nil) }

func (e *Experiment) batches(stage string, f Feed, samples selection.Samples) (*Batches, error) {
	rows, err := dense.Table(f.Rows)
	if err != nil {
		return nil, fmt.Errorf("the rows of stage %s: %w", stage, err)
	}
	train := e.Config.Train
	b := &Batches{Size: min(train.Batch, dense.Rows(rows)), rows: rows, clock: &e.selecting}
	b.buffers = newResizable(rows.Dtype(), b.Size, rows.Shape()[1:]...)
	b.selector, err = e.Config.Selection.Selector(Candidates{
		Rows: rows, Batch: b.Size, Rand: e.Rand(stage + "/selection"), Samples: samples, kind: e.Config.Model.Name(),
		Kernel: func() (kernel.Gaussian, error) { return e.kernelFor(rows) },
	})
	if err != nil {
		return nil, err
	}
	b.PerEpoch = b.selector.StepsPerEpoch()
	if _, random := e.Config.Selection.(Random); random && f.FullBatches && dense.Rows(rows)%b.Size > 0 {
		b.skipShort, b.PerEpoch = true, b.PerEpoch-1
	}
	if b.Steps = train.Steps; b.Steps == 0 {
		b.Steps = train.Epochs * b.PerEpoch
	}
	b.Rate = train.schedule(b.Steps, b.PerEpoch)
	return b, nil
}

// At returns the batch of a step, valid until the next call.
func (b *Batches) At(step int) (*tensor.Dense, error) {
	if b.skipShort {
		step += step / b.PerEpoch
	}
	start := time.Now()
	picks, err := b.selector.Batch(step)
	*b.clock += time.Since(start)
	if err != nil {
		return nil, err
	}
	if len(picks) == 0 || len(picks) > b.Size {
		return nil, fmt.Errorf("the selector gave %d rows; want 1 to %d", len(picks), b.Size)
	}
	batch := b.buffers.rows(len(picks))
	dense.Gather(batch, b.rows, picks)
	return batch, nil
}

func (c TrainConfig) schedule(steps, perEpoch int) riemann.Schedule {
	warmup := min(max(c.Warmup, 0), steps)
	if c.Warmup < 0 && c.Schedule == "cosine" {
		warmup = min(perEpoch, steps/20)
	}
	falling := max(1, steps-warmup)
	return riemann.WarmUp(warmup, map[string]riemann.Schedule{
		"constant": riemann.Constant(c.Rate),
		"linear":   riemann.Linear(c.Rate, falling),
		"cosine":   riemann.Cosine(c.Rate, falling),
	}[c.Schedule])
}

// A resizable is one buffer, seen with as many rows as a batch has.
type resizable struct {
	full  *tensor.Dense
	views map[int]*tensor.Dense
}

func newResizable(dtype tensor.Dtype, rows int, rest ...int) resizable {
	return resizable{dense.New(dtype, append([]int{rows}, rest...)...), map[int]*tensor.Dense{}}
}

func (r resizable) rows(n int) *tensor.Dense {
	if r.views[n] == nil {
		r.views[n] = dense.Strip(r.full, 0, n)
	}
	return r.views[n]
}
