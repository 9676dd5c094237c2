package experiments

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"

	"github.com/reef/reef/internal/dense"
)

// Status says how far a run has come.
type Status string

// The values of Status.
const (
	Pending     Status = "pending" // a trial that has not begun
	Running     Status = "running" // or killed without warning
	Interrupted Status = "interrupted"
	Diverged    Status = "diverged" // the loss or a gradient was not finite
	Failed      Status = "failed"
	Done        Status = "done"
)

// A Summary is the outcome of a run. In summary.json the metrics stand beside the other fields.
type Summary struct {
	Status           Status  `json:"status"`
	Error            string  `json:"error,omitempty"`
	Steps            int     `json:"steps"`
	CheckpointStep   *int    `json:"checkpoint_step,omitempty"` // where a run that is not done would resume
	BestStep         int     `json:"best_step,omitempty"`       // of the best validation
	StoppedEarly     bool    `json:"stopped_early,omitempty"`
	TrainSeconds     float64 `json:"train_seconds"` // spent in steps: no loading, validation or checkpoints
	SelectionSeconds float64 `json:"selection_seconds"`
	Warning          string  `json:"warning,omitempty"`
	EpochSeconds     float64 `json:"epoch_seconds,omitempty"` // for a run of one stage
	// the part of that spent choosing batches

	Metrics map[string]float64 `json:"-"`
	// HigherIsBetter names those metrics, separated by spaces.
	HigherIsBetter string `json:"higher_is_better,omitempty"`
}

// A LogRow is a line of metrics.jsonl. There the values stand beside the other fields.
type LogRow struct {
	Stage   string  `json:"stage"`
	Step    int     `json:"step"` // steps taken, over all stages
	Seconds float64 `json:"seconds"`

	Values map[string]float64 `json:"-"` // "loss", the mean since the row before, and any validation metric
}

// The fields alone, without the methods below.
type (
	summaryFields Summary
	logRowFields  LogRow
)

// MarshalJSON writes one flat object.
func (s Summary) MarshalJSON() ([]byte, error) { return marshalFlat(summaryFields(s), s.Metrics) }

// UnmarshalJSON reads one flat object.
func (s *Summary) UnmarshalJSON(text []byte) (err error) {
	s.Metrics, err = unmarshalFlat(text, (*summaryFields)(s))
	return err
}

// MarshalJSON writes one flat object.
func (r LogRow) MarshalJSON() ([]byte, error) { return marshalFlat(logRowFields(r), r.Values) }

// UnmarshalJSON reads one flat object.
func (r *LogRow) UnmarshalJSON(text []byte) (err error) {
	r.Values, err = unmarshalFlat(text, (*logRowFields)(r))
	return err
}

// marshalFlat writes numbers after the fields. JSON has no NaN or infinity, so those are null.
func marshalFlat[F any](fields F, numbers map[string]float64) ([]byte, error) {
	head, err := json.Marshal(fields)
	if err != nil || len(numbers) == 0 {
		return head, err
	}
	nullable := map[string]*float64{}
	for name, v := range numbers {
		if nullable[name] = nil; dense.Finite(v) {
			nullable[name] = &v
		}
	}
	tail, err := json.Marshal(nullable)
	return bytes.Join([][]byte{head[:len(head)-1], bytes.TrimPrefix(tail, []byte("{"))}, []byte(",")), err
}

// unmarshalFlat fills fields, and returns the numbers that are none of them.
func unmarshalFlat[F any](text []byte, fields *F) (map[string]float64, error) {
	var all, known map[string]json.RawMessage
	if err := json.Unmarshal(text, fields); err != nil {
		return nil, err
	}
	again, _ := json.Marshal(fields)
	_, _ = json.Unmarshal(text, &all), json.Unmarshal(again, &known) // both are objects
	maps.DeleteFunc(all, func(name string, _ json.RawMessage) bool { return known[name] != nil })
	numbers := map[string]float64{}
	for name, raw := range all {
		if v := math.NaN(); json.Unmarshal(raw, &v) == nil {
			numbers[name] = v
		}
	}
	return numbers, nil
}
