package experiments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/internal/metric"
	"github.com/reef/reef/experiments/internal/store"
	"github.com/reef/reef/internal/memory"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/ranks"
	"github.com/reef/reef/internal/site"
	"github.com/reef/reef/riemann"
)

// Options are the parts of a call to Train or Resume that a Config does not hold.
type Options struct {
	// Dir is the run folder. For Train it must be new or empty, or "" to keep the run in memory.
	Dir string
	// Progress, if set, is called after each step.
	Progress func(Progress)
	// Notice, if set, is called by Resume with messages for the user: how a new length changes the schedule, and which of
	// the run's settings were edited.
	Notice func(text string)
	// Overrides, for Resume, may change train.steps or train.epochs, threads, train.checkpoint_seconds, train.mpi,
	// train.mpi_library, [debug] and the data's paths.
	Overrides []string
	// Tensor gives Resume the data again, for a run that was trained on rows in memory (Config.Data.Tensor).
	Tensor *tensor.Dense
}

// Train runs an experiment. If ctx ends, it writes a checkpoint and returns the
// context's error. Once training has begun, it returns the run even with an error.
//
// With train.mpi, call it on every rank, and once in a process. Each gets the run, and rank 0 alone writes the folder.
func Train(ctx context.Context, c Config, o Options) (*Run, error) {
	return onRanks(c, func() (*Run, error) { return begin(ctx, c, o) })
}

func begin(ctx context.Context, c Config, o Options) (*Run, error) {
	if ranks.Follower() {
		o.Dir = ""
	}
	if o.Dir != "" {
		if err := store.Folder(o.Dir).CheckVacant(); err != nil {
			return nil, err
		}
	}
	e, err := Prepare(c)
	if err == nil {
		err = cmp.Or(e.Check(), ctx.Err())
	}
	if err != nil {
		return nil, err
	}
	e.Dir = o.Dir
	if e.Dir != "" {
		unlock, err := e.folder().Claim()
		if err != nil {
			return nil, err
		}
		defer unlock()
		if err := e.create(); err != nil {
			return nil, err
		}
	}
	return e.Run, e.train(ctx, nil, o.Progress)
}

// Check starts each stage and discards its stepper, to find mistakes in graphs and settings before training. A later
// stage may depend on what the earlier ones learn, so after the first stage only a ConfigError or a lack of memory is
// reported.
func (e *Experiment) Check() (err error) {
	defer blameMemory(&err, "train.batch")
	defer site.Recover(&err)
	before, traced := cloneAll(e.tensors()), len(e.functions)
	for i, stage := range e.Stages {
		_, err := stage.Start()
		_, misconfigured := errors.AsType[*ConfigError](err)
		if misconfigured || errors.Is(err, memory.ErrShort) || err != nil && i == 0 {
			return err
		}
	}
	if err := e.checkFromNoise(); err != nil {
		return err
	}
	e.functions = slices.Delete(e.functions, traced, len(e.functions))
	return restore(e.tensors(), before)
}

// limitThreads caps the kernels' threads, unless threads is 0, and returns the function that undoes it.
func limitThreads(threads int) (undo func()) {
	if threads <= 0 {
		return func() {}
	}
	was := parallel.SetLimit(threads)
	return func() { parallel.SetLimit(was) }
}

// train runs the loop and records how it ended.
func (e *Experiment) train(ctx context.Context, from *store.Checkpoint, observe func(Progress)) (err error) {
	defer func() {
		for _, loader := range e.loaders {
			loader.Close()
		}
	}()
	l := &loop{Experiment: e, observe: observe, average: average{tensors: store.Tensors{}}}
	if from != nil {
		l.Position, l.savedStep = from.Position, from.Total
	}
	if e.Dir != "" {
		if l.log, err = e.folder().OpenLog(l.LogSizes); err != nil {
			return err
		}
		defer l.log.Close()
		if err := e.folder().WriteSummary(l.summarise(Running, nil)); err != nil {
			return err
		}
	}
	if err = l.run(ctx, from); err == nil {
		err = l.finish()
	}
	if err = e.ranks().Agree(err); err == nil {
		return nil
	}

	status := Failed
	switch {
	case errors.Is(err, cmp.Or(ctx.Err(), context.Canceled)): // this rank's context, or another's, has ended
		status = Interrupted
	case errors.Is(err, riemann.ErrNonFinite):
		status, err = Diverged, e.adviseOnDivergence(err)
	}
	e.Summary = l.summarise(status, err)
	if e.Dir != "" {
		// Errors here are dropped in favour of err: on a full disk, these writes fail too.
		_ = e.folder().WriteSummary(e.Summary)
		_ = e.writeReport(status == Interrupted)
	}
	return err
}

func (e *Experiment) adviseOnDivergence(err error) error {
	if !e.Config.Train.descends() {
		return fmt.Errorf("%w; look for extreme values in the data, and train with dtype = \"float64\"", err)
	}
	err = fmt.Errorf("%w; lower train.rate from %g, or set train.clip", err, e.Config.Train.Rate)
	if !e.Config.Debug.Finite {
		err = fmt.Errorf("%w; debug.finite=true names the operation", err)
	}
	return err
}

// finish sets the final parameters, measures the model and writes the results. It stores the model first, so that a later
// failure cannot lose it, and the summary last, because that marks the run as done.
func (l *loop) finish() (err error) {
	defer site.Recover(&err)
	if len(l.best) > 0 {
		err = l.restoreCheckpoint(l.tensors(), l.best)
	} else {
		err = l.average.apply(l.Model.Params())
	}
	if err != nil {
		return err
	}
	if err := l.normalise(); err != nil {
		return err
	}
	if l.Dir != "" {
		if err := l.folder().WriteModel(l.tensors()); err != nil {
			return err
		}
	}
	if l.Dir != "" && l.Config.Debug.Profile {
		if err := l.folder().WriteProfile(l.writeProfile); err != nil {
			return err
		}
	}
	metrics, rising, err := l.measure(l.Data)
	if err != nil {
		return err
	}
	l.warn(metric.Warning(metrics))
	l.warn(l.wildSamples())
	l.Summary = l.summarise(Done, nil)
	l.Summary.Metrics, l.Summary.HigherIsBetter = metrics, strings.Join(rising, " ")
	if err := l.storeTable(); err != nil {
		return err
	}
	if err := l.storeNeighbours(); err != nil || l.Dir == "" {
		return err
	}
	if err := l.writeReport(true); err != nil {
		return err
	}
	return l.folder().Finish(l.Summary)
}
