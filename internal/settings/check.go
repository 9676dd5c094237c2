package settings

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Check returns an Error for the first value of config that its tags forbid.
func Check[C any](table string, config C) error {
	for _, f := range Fields(table, config) {
		if f.IsComponent() && f.Value.IsNil() {
			return Errorf(f.Key, "nothing is chosen")
		}
		if f.Has("added") && f.Value.Kind() == reflect.String && f.Value.IsZero() { // a struct literal older than the key leaves it empty
			continue
		}
		items := []reflect.Value{f.Value}
		if f.Value.Kind() == reflect.Slice {
			items = nil
			for i := range f.Value.Len() {
				items = append(items, f.Value.Index(i))
			}
		}
		for _, item := range items {
			if err := checkItem(item, f.Tag); err != nil {
				return &Error{Key: f.Key, Err: err}
			}
		}
	}
	return nil
}

func checkItem(v reflect.Value, tag reflect.StructTag) error {
	choices := strings.Fields(tag.Get("choices"))
	if len(choices) > 0 && !slices.Contains(choices, v.String()) {
		return unknownChoice(v.String(), choices)
	}
	interval := tag.Get("range")
	if interval != "" && !parseInterval(interval).contains(v.Convert(reflect.TypeFor[float64]()).Float()) {
		return fmt.Errorf("%v is out of range; want a number %v", v, parseInterval(interval))
	}
	if v.CanFloat() && math.IsNaN(v.Float()) {
		return errors.New("want a number, not nan")
	}
	return nil
}

func unknownChoice(word string, choices []string) error {
	return fmt.Errorf("%q is unknown; choose one of %s", word, strings.Join(choices, ", "))
}

type interval struct {
	low, high         float64
	withLow, withHigh bool
}

func parseInterval(text string) interval {
	low, high, _ := strings.Cut(text[1:len(text)-1], ",")
	i := interval{withLow: text[0] == '[', withHigh: text[len(text)-1] == ']'}
	i.low, _ = strconv.ParseFloat(strings.TrimSpace(low), 64)
	i.high, _ = strconv.ParseFloat(strings.TrimSpace(high), 64)
	return i
}

func (i interval) contains(x float64) bool {
	return (x > i.low || i.withLow && x == i.low) && (x < i.high || i.withHigh && x == i.high)
}

func (i interval) String() string {
	bound := func(relation, orEqual string, closed bool, x float64) string {
		if closed {
			relation = orEqual
		}
		const longest = len("16777216")
		digits := strconv.FormatFloat(x, 'f', -1, 64)
		if len(digits) > longest {
			digits = strconv.FormatFloat(x, 'g', -1, 64)
		}
		return relation + " " + digits
	}
	text := bound(">", "≥", i.withLow, i.low)
	if i.high < 1e300 {
		text += " and " + bound("<", "≤", i.withHigh, i.high)
	}
	return text
}

// Allowed describes the values that the tags of f allow, or returns "".
func (f Field) Allowed() string {
	interval := f.Tag.Get("range")
	if interval != "" {
		return parseInterval(interval).String()
	}
	return strings.Join(strings.Fields(f.Tag.Get("choices")), ", ")
}
