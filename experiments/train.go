package experiments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/mpi"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/site"
	"github.com/reef/reef/riemann"
)

// Options are the parts of a call to Train or Resume that do not change the result.
type Options struct {
	// Dir is the run folder. For Train it must be new or empty, or "" to keep the run in memory.
	Dir string
	// Progress, if set, is called after each step.
	Progress func(Progress)
	// Overrides, for Resume, may change threads, train.checkpoint_seconds, train.mpi, train.mpi_library, [debug] and the data's paths.
	Overrides []string
	// Tensor, for Resume, is the data of a run that had it in memory.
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
	if mpi.Follower() {
		o.Dir = ""
	}
	if o.Dir != "" {
		if err := checkVacant(o.Dir); err != nil {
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
	if e.Dir = o.Dir; e.Dir != "" {
		unlock, err := claim(e.Dir)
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

// Check starts each stage and drops it, which finds mistakes in its graph and its settings. A later
// stage may need what the earlier ones learn, so there only a ConfigError counts.
func (e *Experiment) Check() (err error) {
	defer site.Recover(&err)
	before, traced := cloneAll(e.tensors()), len(e.functions)
	for i, stage := range e.Stages {
		_, err := stage.Start()
		if _, misconfigured := errors.AsType[*ConfigError](err); misconfigured || err != nil && i == 0 {
			return err
		}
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
func (e *Experiment) train(ctx context.Context, from *checkpoint, observe func(Progress)) (err error) {
	defer func() {
		for _, closeFile := range e.closers {
			closeFile()
		}
	}()
	l := &loop{Experiment: e, observe: observe}
	if from != nil {
		l.position, l.savedStep = from.position, from.Total
	}
	if e.Dir != "" {
		if l.journal, err = openJournal(e.Dir, l.LogSizes); err != nil {
			return err
		}
		defer l.journal.close()
		if err := disk.WriteJSON(e.path(summaryFile), l.summarise(Running, nil)); err != nil {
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
	case errors.Is(err, cmp.Or(ctx.Err(), context.Canceled)): // or another rank's has ended
		status = Interrupted
	case errors.Is(err, riemann.ErrNonFinite):
		status, err = Diverged, e.adviseOnDivergence(err)
	}
	if e.Summary = l.summarise(status, err); e.Dir != "" {
		// The first error is the one to tell: on a full disk these fail too.
		_ = disk.WriteJSON(e.path(summaryFile), e.Summary)
		_ = e.writeReport(status == Interrupted)
	}
	return err
}

func (e *Experiment) adviseOnDivergence(err error) error {
	if _, descends := e.Config.Train.Method.(riemann.Rule); !descends {
		return fmt.Errorf("%w; look for extreme values in the data, and train with dtype = \"float64\"", err)
	}
	if err = fmt.Errorf("%w; lower train.rate from %g, or set train.clip", err, e.Config.Train.Rate); !e.Config.Debug.Finite {
		err = fmt.Errorf("%w; debug.finite=true names the operation", err)
	}
	return err
}

// finish stores the model before anything else can fail, and the summary last, as the mark of a finished run.
func (l *loop) finish() (err error) {
	defer site.Recover(&err)
	if len(l.best) > 0 {
		if err := l.restoreFrom(l.tensors(), l.best); err != nil {
			return err
		}
	}
	if err := l.normalise(); err != nil {
		return err
	}
	if l.Dir != "" {
		if err := (disk.Archive{Tensors: l.tensors()}).Write(l.path(modelFile), ""); err != nil {
			return err
		}
	}
	if l.Dir != "" && l.Config.Debug.Profile {
		if err := disk.Write(l.path(profileFile), l.writeProfile); err != nil {
			return err
		}
	}
	l.Summary = l.summarise(Done, nil)
	l.Summary.HigherIsBetter = l.risingMetrics()
	if l.Summary.Metrics, err = l.measure(l.Data); err != nil {
		return err
	}
	if err := l.storeNeighbours(); err != nil || l.Dir == "" {
		return err
	}
	if err := l.writeReport(true); err != nil {
		return err
	}
	if err := disk.WriteJSON(l.path(summaryFile), l.Summary); err != nil {
		return err
	}
	_ = os.Remove(l.path(previousFile)) // it only takes room now
	return nil
}
