package store

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"

	"github.com/reef/reef/internal/dense"
)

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
		nullable[name] = nil
		if dense.Finite(v) {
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
		v := math.NaN()
		if json.Unmarshal(raw, &v) == nil {
			numbers[name] = v
		}
	}
	return numbers, nil
}
