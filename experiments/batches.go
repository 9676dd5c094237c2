package experiments

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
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

	source   source
	buffers  resizable
	share    *data.Share                        // if other ranks hold some of the rows
	spread   func(n int) (*tensor.Dense, error) // evenly spaced rows
	kernel   func() (kernel.Kernel, error)
	clock    *time.Duration
	step     int  // the one last asked for
	keepLast bool // an epoch's short batch
}

// A source gives the rows that hold a step's batch, a selector over them, and the step as that counts it.
type source func(step int) (rows *tensor.Dense, s selection.Selector, at int, err error)

// A Feed says what to make batches of.
type Feed struct {
	// Rows are the examples: usually Experiment.Data.Train.
	Rows *tensor.Dense
	// FullBatches leaves out the short last batch of an epoch, for a loss that compares whole batches.
	FullBatches bool
	// Encode, if set, maps the rows before any are selected: all of them as the stage starts or, on a stream, each buffer.
	Encode func(rows *tensor.Dense) (*tensor.Dense, error)
}

// Batches builds the batches of the named stage. A selector that matches samples gets those of the model, if that is a Sampler.
func (e *Experiment) Batches(stage string, f Feed) (*Batches, error) { return e.batches(stage, f, nil) }

func (e *Experiment) batches(stage string, f Feed, samples selection.Samples) (*Batches, error) {
	rows, err := f.encoded(f.Rows)
	if err != nil {
		return nil, fmt.Errorf("the rows of stage %s: %w", stage, err)
	}
	train := e.Config.Train
	own, count := f.Rows == e.Data.Train, dense.Rows(rows)
	if e.Data.Stream != nil {
		count = e.Data.Stream.Rows
	} else if e.Data.Share != nil {
		count = e.Data.Share.Rows
	}
	_, random := e.Config.Selection.(Random)
	b := &Batches{Size: min(train.Batch, count), clock: &e.selecting, share: e.Data.Share, keepLast: random && !f.FullBatches}
	if sampler, ok := e.Model.(Sampler); ok && samples == nil && own && f.Encode == nil {
		random := e.StepRand(stage + "/samples")
		samples = func(step int) (*tensor.Dense, error) {
			return jury{Run: e.Run}.checked(sampler.Sample(b.Size, random(step)))
		}
	}
	var current selection.Samples
	if samples != nil {
		current = func(int) (*tensor.Dense, error) { return samples(b.step) }
	}
	b.buffers = newResizable(rows.Dtype(), b.Size, rows.Shape()[1:]...)
	b.spread = func(n int) (*tensor.Dense, error) {
		if b.share != nil {
			return b.share.Spread(rows, n)
		}
		return dense.Spread(rows, n), nil
	}
	b.kernel = sync.OnceValues(func() (kernel.Kernel, error) {
		some, err := b.spread(1000) // as many as a ladder looks at
		if err != nil {
			return kernel.Kernel{}, err
		}
		return e.kernelFor(some)
	})
	build := func(block *tensor.Dense, purpose string) (selection.Selector, error) {
		c := Candidates{
			Rows: block, Weights: e.Data.Weights.Train, Rand: e.Rand(stage + purpose), Samples: current, Kernel: b.kernel,
			Position: func() (int, int) { return b.step, b.Steps }, kind: e.Config.Model.Name(), share: b.share,
		}
		if c.Batch = min(b.Size, c.count()); b.share != nil {
			c.Weights = b.share.Weights
		}
		return e.Config.Selection.Selector(c)
	}
	aligned := dense.Rows(rows) == dense.Rows(e.Data.Train)
	switch {
	case !own && (e.Data.Stream != nil || !aligned && (e.Data.Weights.Train != nil || b.share != nil)):
		return nil, e.errOwnRows(stage)
	case e.Data.Stream != nil:
		err = b.fromStream(e, f, rows, build)
	default:
		err = b.fromMemory(rows, count, random, build)
	}
	if err != nil {
		return nil, err
	}
	if b.Steps = train.Steps; b.Steps == 0 {
		b.Steps = train.Epochs * b.PerEpoch
	}
	b.Rate = train.schedule(b.Steps, b.PerEpoch)
	return b, nil
}

func (e *Experiment) errOwnRows(stage string) error {
	return settings.Errorf("model.kind", "stage %s of %s trains on rows of its own, which data.stream, data.weight and train.mpi do not reach; turn them off", stage, e.Config.Model.Name())
}

func (f Feed) encoded(rows *tensor.Dense) (_ *tensor.Dense, err error) {
	if rows, err = dense.Table(rows); err != nil || f.Encode == nil {
		return rows, err
	}
	if rows, err = f.Encode(rows); err != nil {
		return nil, err
	}
	return dense.Table(rows)
}

type selectorBuilder func(block *tensor.Dense, purpose string) (selection.Selector, error)

func (b *Batches) fromMemory(all *tensor.Dense, count int, random bool, build selectorBuilder) error {
	selector, err := build(all, "/selection")
	if err != nil {
		return err
	}
	perEpoch := selector.StepsPerEpoch()
	if b.PerEpoch = perEpoch; random && !b.keepLast {
		b.PerEpoch = count / b.Size
	}
	b.source = func(step int) (*tensor.Dense, selection.Selector, int, error) {
		return all, selector, step/b.PerEpoch*perEpoch + step%b.PerEpoch, nil
	}
	return nil
}

// At returns the batch of a step, valid until the next call. Under MPI every rank gets all of it.
func (b *Batches) At(step int) (*tensor.Dense, error) {
	b.step = step
	rows, selector, step, err := b.source(step)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	picks, err := selector.Batch(step)
	*b.clock += time.Since(start)
	if err != nil {
		return nil, err
	}
	count := Candidates{Rows: rows, share: b.share}.count()
	if len(picks) == 0 || len(picks) > b.Size || slices.Min(picks) < 0 || slices.Max(picks) >= count {
		return nil, fmt.Errorf("the selector %T gave the rows %.80s; want 1 to %d of them, each from 0 to %d", selector, fmt.Sprint(picks), b.Size, count-1)
	}
	batch := b.buffers.rows(len(picks))
	if b.share != nil {
		return batch, b.share.Take(batch, rows, picks)
	}
	dense.Gather(batch, rows, picks)
	return batch, nil
}

func (c TrainConfig) schedule(steps, perEpoch int) riemann.Schedule {
	warmup := min(max(c.Warmup, 0), steps)
	if c.Warmup < 0 && c.Schedule == "cosine" {
		warmup = min(perEpoch, steps/20)
	}
	falling := max(1, steps-warmup)
	return riemann.WarmUp(warmup, map[string]riemann.Schedule{
		"constant":  riemann.Constant(c.Rate),
		"geometric": riemann.Geometric(c.Rate, falling),
		"linear":    riemann.Linear(c.Rate, falling),
		"cosine":    riemann.Cosine(c.Rate, falling),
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
