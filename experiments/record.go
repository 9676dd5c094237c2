package experiments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reef/reef/riemann"
)

// record validates, writes a log row and saves a picture of samples, each only if it is due. steps is the length of the stage.
func (l *loop) record(steps int) error {
	due := func(every, times int) bool {
		return l.Step == steps || l.Step%cmp.Or(every, l.interval(steps, times)) == 0
	}
	validating := l.inLastStage() && l.validator != nil && due(l.validator.Every, 20)
	if validating || due(l.Config.Train.LogEvery, 200) {
		if err := l.logRow(validating); err != nil {
			return err
		}
	}
	if l.log != nil && l.inLastStage() && l.Space.Image != nil && due(0, 10) && l.sampler() != nil {
		return l.average.during(l.snapshot)
	}
	return nil
}

// interval returns the number of steps between events that should happen about the given number of times in a stage, or
// less often. With 20 epochs or more it is a whole number of epochs, so the mean loss over it does not depend on which
// rows were drawn.
func (l *loop) interval(steps, times int) int {
	unit := 1
	if s, ok := l.stepper.(Epochal); ok && 20*s.StepsPerEpoch() <= steps {
		unit = max(1, s.StepsPerEpoch())
	}
	return max(1, steps/times/unit) * unit
}

func (l *loop) logRow(validating bool) error {
	values := map[string]float64{"loss": l.LossSum / float64(l.LossCount)}
	l.LossSum, l.LossCount = 0, 0
	if err := l.noteOrthogonality(values, l.orthogonal()); err != nil {
		return err
	}
	if validating {
		if err := l.average.during(func() error { return l.validate(values) }); err != nil {
			return fmt.Errorf("step %d: %w", l.Total, err)
		}
	}
	if l.log == nil {
		return nil
	}
	return l.log.Row(LogRow{Stage: l.Stages[l.Stage].Name, Step: l.Total, Seconds: l.TrainSeconds, Values: values})
}

// snapshot stores a picture of samples, and logs it for TensorBoard. If the samples are not finite it skips the picture
// without an error, since a flow's samples can overflow while its loss is fine.
func (l *loop) snapshot() error {
	samples, err := l.shownSamples(36)
	if errors.Is(err, riemann.ErrNonFinite) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("step %d: %w", l.Total, err)
	}
	picture := l.canvas().Grid(samples)
	if err := l.folder().WriteSnapshot(l.Total, picture); err != nil {
		return err
	}
	return l.log.Picture(l.Total, "samples", picture)
}

// summarise describes the run as it stands, given what ended it.
func (l *loop) summarise(status Status, cause error) Summary {
	s := Summary{
		Status: status, Steps: l.Total, BestStep: l.Validation.BestStep, StoppedEarly: l.Validation.Stopped,
		TrainSeconds: l.TrainSeconds, SelectionSeconds: l.SelectionSeconds, Warning: strings.Join(slices.Concat(l.Edits, l.Warnings), "; and "),
	}
	if len(l.Stages) == 1 && l.Epochs > 0 {
		s.EpochSeconds = l.TrainSeconds / l.Epochs
	}
	if cause != nil && !errors.Is(cause, context.Canceled) {
		s.Error = cause.Error()
	}
	if status != Done && status != Running && l.log != nil {
		s.CheckpointStep = &l.savedStep
	}
	return s
}
