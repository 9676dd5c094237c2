package format

import (
	"slices"
	"strings"
	"testing"
)

func TestBytesAreCutIntoWindows(t *testing.T) {
	var got table
	var warning string
	o := Options{Format: "bytes", Window: 2, Warn: func(message string) { warning = message }}
	err := Read(strings.NewReader("a\né!"), "t.txt", o, &got)
	if err != nil || got.rows != 2 || !slices.Equal(got.values, []float64{'a', '\n', 0xc3, 0xa9}) || !strings.Contains(warning, "the last 1 bytes") {
		t.Errorf("got %+v, %q, %v", got, warning, err)
	}
	o.Window = 0
	if err := Read(strings.NewReader("ab"), "t.txt", o, &got); err == nil || !strings.Contains(err.Error(), "data.window") {
		t.Errorf("no window gives %v", err)
	}
}
