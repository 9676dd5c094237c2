package experiments

import (
	"context"
	"path/filepath"

	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/mpi"
	"github.com/reef/reef/internal/site"
)

// Resume continues the run in o.Dir from its last checkpoint, to the result that
// it would have had unbroken. A run that is done is only opened.
func Resume(ctx context.Context, registry Registry, o Options) (_ *Run, err error) {
	defer site.Recover(&err)
	s, err := readStored(o.Dir)
	if err != nil {
		return nil, err
	}
	c, changed, err := s.config(registry, o.Overrides)
	if err == nil {
		err = checkChanges(changed, "threads", "train.checkpoint_seconds", "train.mpi", "debug.", "data.path", "data.test_path")
	}
	if err != nil {
		return nil, err
	}
	c.Data.Tensor = o.Tensor
	return onRanks(c, func() (*Run, error) { return s.resume(ctx, registry, c, o) })
}

func (s stored) resume(ctx context.Context, registry Registry, c Config, o Options) (_ *Run, err error) {
	defer site.Recover(&err)
	if !mpi.Follower() {
		unlock, err := disk.Lock(o.Dir)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	if summary, err := readSummary(o.Dir); err == nil && summary.Status == Done && disk.Exists(filepath.Join(o.Dir, modelFile)) {
		return Open(o.Dir, registry)
	}
	from, err := readCheckpoint(o.Dir)
	if err != nil {
		return nil, err
	}
	var e *Experiment
	if from == nil && c.Train.From != "" {
		e, err = Prepare(c)
	} else {
		e, err = prepare(c, s.space, s.preview)
	}
	if err != nil {
		return nil, err
	}
	if err := e.settle(); err != nil {
		return nil, err
	}
	if e.dataHash != s.DataHash {
		return nil, errChangedData(c.Data)
	}
	if !mpi.Follower() {
		e.Dir = o.Dir
	}
	return e.Run, e.train(ctx, from, o.Progress)
}
