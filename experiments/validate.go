package experiments

import (
	"cmp"
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
)

// A validator watches one metric on the validation rows.
type validator struct {
	ValidateConfig
	metric  Metric
	name    string
	rows    *tensor.Dense
	weights []float64
}

// newValidator returns nil if there is nothing to watch.
func (e *Experiment) newValidator() (*validator, error) {
	c, key := e.Config.Validate, "validate.metric"
	name := c.Metric
	if metrics := e.Config.Evaluate.Metrics; name == "" && len(metrics) > 0 {
		name, key = metrics[0], "evaluate.metrics"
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
	v := &validator{c, m, "validation_" + name, e.Data.Validation, e.Data.Weights.Validation}
	if n := max(c.Rows, m.leastRows); c.Rows > 0 {
		if v.rows = dense.Spread(v.rows, n); v.weights != nil {
			v.weights = dense.Spread(dense.Wrap(v.weights, len(v.weights)), n).Float64s()
		}
	}
	return v, err
}

func keyIf(set bool, key string) string {
	if set {
		return key
	}
	return ""
}

// A standing is how validation has gone so far. Scores are signed so that lower is better.
type standing struct {
	Best     float64 `json:"best"`
	BestStep int     `json:"best_step"` // 0 before the first validation
	Mark     float64 `json:"mark"`      // the score at the last progress
	Stale    int     `json:"stale"`     // validations since then
	Stopped  bool    `json:"stopped"`
}

// judge notes a value of the metric at a step, and reports whether it is the best so far.
func (v *validator) judge(s *standing, value float64, step int) (best bool) {
	if v.metric.HigherIsBetter {
		value = -value
	}
	first, finite := s.BestStep == 0, dense.Finite(value)
	if s.Stale++; finite && (first || value < s.Mark-v.MinChange) {
		s.Mark, s.Stale = value, 0
	}
	s.Stopped = v.Patience > 0 && s.Stale >= v.Patience
	if best = finite && (first || value < s.Best); best {
		s.Best, s.BestStep = value, step
	}
	return best
}

// validate measures the metric, and keeps the parameters if they are the best so far.
func (l *loop) validate() (float64, error) {
	value, _, err := l.validator.metric.weighted(l.validator.rows, l.validator.weights)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", l.validator.name, err)
	}
	if l.validator.judge(&l.Standing, value, l.Total) && l.validator.Keep == "best" {
		l.best = cloneAll(l.tensors())
	}
	return value, nil
}
