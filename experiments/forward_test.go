package experiments_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/report"
)

// These are the released fields and methods of the types that are aliases, which .ci/api cannot follow. If one changes, this does not compile.
var (
	_ = experiments.Summary{
		Status: experiments.Status(text), Error: text, Steps: count, CheckpointStep: &count, BestStep: count, StoppedEarly: false,
		TrainSeconds: number, SelectionSeconds: number, Warning: text, EpochSeconds: number, Metrics: map[string]float64{}, HigherIsBetter: text,
	}
	_ = experiments.LogRow{Stage: text, Step: count, Seconds: number, Values: map[string]float64{}}
	_ = map[experiments.Setting]bool{{Key: text, Value: text}: true}
	_ = experiments.SlurmConfig{
		Partition: text, Time: experiments.SlurmAmount(text), CPUs: count, Memory: experiments.SlurmAmount(text), Concurrent: count, Options: []string{},
	}
	_ = experiments.Submission{Trials: []int{}, Queued: count, Script: text, Job: text}
	_ = experiments.ConfigError{Place: text, Key: text, Err: error(nil)}

	_ interface{ Facts() []report.Fact } = experiments.Summary{}
	_ toml.Unmarshaler                   = new(experiments.SlurmAmount)
	_ interface{ Unwrap() error }        = new(experiments.ConfigError)
	_ error                              = new(experiments.ConfigError)
	_ experiments.Component              = interface{ Name() string }(nil)
	_ interface{ Name() string }         = experiments.Component(nil)

	_ = []json.Marshaler{experiments.Summary{}, experiments.LogRow{}}
	_ = []json.Unmarshaler{new(experiments.Summary), new(experiments.LogRow)}

	text   string
	count  int
	number float64
)

func TestStatusesKeepTheirReleasedValues(t *testing.T) {
	got := fmt.Sprint([]experiments.Status{experiments.Pending, experiments.Running, experiments.Interrupted, experiments.Diverged, experiments.Failed, experiments.Done})
	if got != "[pending running interrupted diverged failed done]" {
		t.Error(got)
	}
}
