package experiments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/mpi"
	"github.com/reef/reef/internal/site"
	"github.com/reef/reef/riemann"
)

// Progress is the state of training after a step.
type Progress struct {
	Stage       string
	Step, Steps int // taken, and in all, in this stage
	Loss        float64
}

// A loop drives the stages of an experiment.
type loop struct {
	*Experiment
	position
	best      map[string]*tensor.Dense // parameters at the best validation
	stepper   Stepper                  // of the current stage; nil between stages
	validator *validator               // may be nil
	journal   *journal                 // nil without a folder
	observe   func(Progress)           // may be nil

	savedAt   time.Time
	savedStep int
}

// run trains from a checkpoint, or from the start if that is nil, to the end of the last stage.
func (l *loop) run(ctx context.Context, from *checkpoint) (err error) {
	defer site.Recover(&err)
	if l.validator, err = l.newValidator(); err != nil {
		return err
	}
	if from == nil {
		err = l.save()
	} else {
		l.best, l.savedAt = from.best, time.Now()
		err = l.restoreFrom(l.tensors(), from.params)
	}
	for ; err == nil && l.Stage < len(l.Stages); from = nil {
		if err = l.start(from); err == nil {
			err = l.checkCopies(adviceOnStarts)
		}
		if err == nil {
			err = l.runStage(ctx)
		}
	}
	return err
}

// start builds the stepper. A stage may set parameters as it starts, so in mid-stage they are restored again after.
func (l *loop) start(from *checkpoint) (err error) {
	if l.stepper, err = l.Stages[l.Stage].Start(); err != nil || l.Step == 0 {
		return err
	}
	if err := l.restoreFrom(l.tensors(), from.params); err != nil {
		return err
	}
	return l.restoreFrom(l.stepper.State(), from.state)
}

func (l *loop) restoreFrom(into, from map[string]*tensor.Dense) error {
	if err := restore(into, from); err != nil {
		return fmt.Errorf("the checkpoint in %s does not fit its %s: %w; undo any edit of that file", l.Dir, configFile, err)
	}
	return nil
}

func (l *loop) runStage(ctx context.Context) error {
	interval := time.Duration(min(l.Config.Train.CheckpointSeconds, 1e9) * float64(time.Second))
	for steps := l.stepper.Steps(); l.Step < steps && !l.Standing.Stopped; {
		stopping, err := l.stopping(ctx)
		if err != nil {
			return err
		}
		if stopping != nil || time.Since(l.savedAt) >= interval {
			if err := cmp.Or(l.saveProgress(), stopping); err != nil {
				return err
			}
		}
		loss, err := l.step()
		if c, ok := l.stepper.(Converger); ok && err == nil && c.Converged() {
			steps = l.Step
		}
		if err == nil && (l.Step == 1 || l.Step == steps) {
			err = l.checkCopies(adviceOnSteps)
		}
		if err == nil {
			err = l.record(steps)
		}
		if err != nil {
			return err
		}
		if l.observe != nil {
			l.observe(Progress{l.Stages[l.Stage].Name, l.Step, steps, loss})
		}
	}
	stepper, _ := l.stepper.(Warner)
	model, _ := l.Model.(Warner)
	for _, w := range []Warner{stepper, model} {
		if w != nil && w.Warning() != "" && !slices.Contains(l.Warnings, w.Warning()) {
			l.Warnings = append(l.Warnings, w.Warning())
		}
	}
	l.Stage, l.Step, l.stepper = l.Stage+1, 0, nil
	return l.save()
}

// stopping returns the error of ctx or, if only that of another rank has ended, context.Canceled. So all ranks stop at one step.
func (l *loop) stopping(ctx context.Context) (cause, err error) {
	cause = ctx.Err()
	if l.ranks() == nil {
		return cause, nil
	}
	votes := []float64{0}
	if cause != nil {
		votes[0] = 1
	}
	if err = mpi.Sum(l.ranks(), votes); votes[0] > 0 {
		cause = cmp.Or(cause, context.Canceled)
	}
	return cause, err
}

func (l *loop) step() (float64, error) {
	start := time.Now()
	l.selecting = 0
	loss, err := l.stepper.Step(l.Step)
	l.TrainSeconds += time.Since(start).Seconds()
	l.SelectionSeconds += l.selecting.Seconds()
	if err == nil && !dense.Finite(l.LossSum+loss) {
		err = fmt.Errorf("the loss is %v, which is %w", loss, riemann.ErrNonFinite)
	}
	if err != nil {
		return 0, fmt.Errorf("step %d: %w", l.Total+1, err)
	}
	if s, ok := l.stepper.(Epochal); ok {
		l.Epochs += 1 / float64(max(1, s.StepsPerEpoch()))
	}
	l.Step, l.Total, l.LossSum, l.LossCount = l.Step+1, l.Total+1, l.LossSum+loss, l.LossCount+1
	return loss, nil
}

// record validates, logs and draws, each when it is due.
func (l *loop) record(steps int) (err error) {
	due := func(every, times int) bool {
		return l.Step == steps || l.Step%cmp.Or(every, l.interval(steps, times)) == 0
	}
	last := l.Stage == len(l.Stages)-1
	validating := last && l.validator != nil && due(l.validator.Every, 20)
	if validating || due(l.Config.Train.LogEvery, 200) {
		row := LogRow{l.Stages[l.Stage].Name, l.Total, l.TrainSeconds, map[string]float64{"loss": l.LossSum / float64(l.LossCount)}}
		l.LossSum, l.LossCount = 0, 0
		if err := l.noteOrthogonality(row.Values, l.orthogonal()); err != nil {
			return err
		}
		if validating {
			if row.Values[l.validator.name], err = l.validate(); err != nil {
				return fmt.Errorf("step %d: %w", l.Total, err)
			}
		}
		err = l.journal.row(row)
	}
	if _, samples := l.Model.(Sampler); err == nil && last && samples && l.journal != nil && l.Space.Image != nil && due(0, 10) {
		return l.snapshot()
	}
	return err
}

// interval cuts steps into about the given number of parts, or fewer. If there are many
// epochs the parts are whole ones, whose mean loss has none of the noise of the batches.
func (l *loop) interval(steps, times int) int {
	unit := 1
	if s, ok := l.stepper.(Epochal); ok && 20*s.StepsPerEpoch() <= steps {
		unit = max(1, s.StepsPerEpoch())
	}
	return max(1, steps/times/unit) * unit
}

// saveProgress leaves alone the checkpoint at the start of a stage, which was taken before Start.
func (l *loop) saveProgress() error {
	if l.Step == 0 {
		return nil
	}
	return l.save()
}

// save writes a checkpoint, but never one that is not finite.
func (l *loop) save() (err error) {
	c := checkpoint{params: l.tensors(), best: l.best}
	for _, name := range sortedKeys(c.params) {
		if !dense.AllFinite(c.params[name]) {
			return fmt.Errorf("step %d: parameter %s is %w", l.Total, name, riemann.ErrNonFinite)
		}
	}
	if l.journal != nil {
		if l.stepper != nil {
			c.state = l.stepper.State()
		}
		if l.LogSizes, err = l.journal.sync(); err != nil {
			return err
		}
		c.position = l.position
		if err := c.write(l.Dir); err != nil {
			return err
		}
	}
	l.savedAt, l.savedStep = time.Now(), l.Total
	return nil
}

// summarise describes the run as it stands, given what ended it.
func (l *loop) summarise(status Status, cause error) Summary {
	s := Summary{
		Status: status, Steps: l.Total, BestStep: l.Standing.BestStep, StoppedEarly: l.Standing.Stopped,
		TrainSeconds: l.TrainSeconds, SelectionSeconds: l.SelectionSeconds, Warning: strings.Join(l.Warnings, "; and "),
	}
	if len(l.Stages) == 1 && l.Epochs > 0 {
		s.EpochSeconds = l.TrainSeconds / l.Epochs
	}
	if cause != nil && !errors.Is(cause, context.Canceled) {
		s.Error = cause.Error()
	}
	if status != Done && status != Running && l.journal != nil {
		s.CheckpointStep = &l.savedStep
	}
	return s
}
