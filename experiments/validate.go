package experiments

import (
	"cmp"
	"fmt"

	"github.com/reef/reef/experiments/batch"
	"github.com/reef/reef/experiments/internal/metric"
	"github.com/reef/reef/experiments/internal/store"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
)

// A validator watches one metric on the validation rows.
type validator struct {
	ValidateConfig
	metric metric.Metric
	name   string
	rows   batch.Batch
}

// newValidator returns nil if there is nothing to watch.
func (e *Experiment) newValidator() (*validator, error) {
	c, key := e.Config.Validate, "validate.metric"
	name := c.Metric
	if name == "" && len(e.Config.Evaluate.Metrics) > 0 {
		name, key = e.Config.Evaluate.Metrics[0], "evaluate.metrics"
	}
	asked := cmp.Or(keyIf(c.Patience > 0, "validate.patience"), keyIf(c.Every > 0, "validate.every"), keyIf(c.Metric != "", "validate.metric"))
	switch {
	case asked != "" && e.Data.Validation == nil:
		return nil, settings.Errorf(asked, "there are no validation rows; set data.split to three shares, such as [0.7, 0.1, 0.2], or to two beside a test file")
	case asked != "" && name == "":
		return nil, settings.Errorf(asked, "there is no metric to watch; set validate.metric")
	case name == "" || e.Data.Validation == nil:
		return nil, nil
	}
	m, err := e.metric(key, name, e.Data)
	rows, _ := e.Data.HeldOut()
	if c.Rows > 0 {
		rows = rows.Spread(max(c.Rows, m.LeastRows))
	}
	return &validator{c, m, "validation_" + name, rows}, err
}

func keyIf(set bool, key string) string {
	if set {
		return key
	}
	return ""
}

// note records a value of the metric at a step, and reports whether it is the best so far.
func (v *validator) note(s *store.Validation, value float64, step int) (best bool) {
	if v.metric.HigherIsBetter {
		value = -value
	}
	first, finite := s.BestStep == 0, dense.Finite(value)
	s.Stale++
	if finite && (first || value < s.Mark-v.MinChange) {
		s.Mark, s.Stale = value, 0
	}
	s.Stopped = v.Patience > 0 && s.Stale >= v.Patience
	best = finite && (first || value < s.Best)
	if best {
		s.Best, s.BestStep = value, step
	}
	return best
}

// validate adds the metric to values, and keeps the parameters if they are the best so far.
func (l *loop) validate(values map[string]float64) error {
	v := l.validator
	value, _, err := v.metric.On(v.rows)
	if err != nil {
		return fmt.Errorf("%s: %w", v.name, err)
	}
	values[v.name] = value
	if !dense.Finite(value) {
		l.warn("some validations were not finite, and could not count as the best")
	}
	if v.note(&l.Validation, value, l.Total) && v.Keep == "best" && !l.Stages[l.Stage].ChoosesBest {
		l.best = cloneAll(l.tensors())
	}
	return nil
}
