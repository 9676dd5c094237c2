package format

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reef/reef/internal/dense"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// A reading says how a test reads a file.
type reading struct {
	Options
	label  string // a name, or an index
	ignore []int
}

func (r reading) options() Options {
	o := r.Options
	o.Format, o.Decimal, o.Label = cmp.Or(o.Format, Auto), cmp.Or(o.Decimal, "auto"), r.label
	return o
}

func (r reading) file(name, contents string) (*table, error) {
	t := &table{reading: r}
	return t, Read(strings.NewReader(contents), name, t.options(), t)
}

func (r reading) path(path string) (*table, error) {
	t := &table{reading: r}
	return t, ReadPath(path, t.options(), t)
}

// A table is a Sink that keeps all rows.
type table struct {
	reading reading
	Layout
	features []int
	rows     int
	values   []float64
	labels   []string
	warnings string
}

func (t *table) options() Options {
	o := t.reading.options()
	o.Warn = func(message string) { t.warnings += message + "\n" }
	return o
}

// labelColumn is −1 if there is none.
func (t *table) labelColumn(width int) int {
	if j, err := strconv.Atoi(t.reading.label); err == nil {
		return (j + width) % width
	}
	if t.reading.label == "" {
		return -1
	}
	return slices.Index(t.Names, t.reading.label)
}

func (t *table) Features(width int) (features []int) {
	for j := range width {
		if j != t.labelColumn(width) && !slices.Contains(t.reading.ignore, j) {
			features = append(features, j)
		}
	}
	return features
}

func (t *table) Begin(l Layout) error {
	t.Layout = l
	t.features = t.Features(l.Width() - l.Index)
	return nil
}

func (*table) Skip(int) int { return 0 }

func (t *table) Add(row Row) error {
	for _, j := range t.features {
		v, err := t.number(row, j)
		if err != nil {
			return err
		}
		t.values = append(t.values, v)
	}
	j := t.labelColumn(t.Width() - t.Index)
	if j >= 0 {
		row.Label = row.Cells.Text(j)
	}
	if row.Label != "" {
		t.labels = append(t.labels, row.Label)
	}
	t.rows++
	return nil
}

func (t *table) number(row Row, j int) (float64, error) {
	if row.Cells == nil && !dense.Finite(row.Numbers[j]) {
		return 0, fmt.Errorf("row %d, column %d is %v", t.rows, j, row.Numbers[j])
	}
	if row.Numbers != nil {
		return row.Numbers[j], nil
	}
	v, err := row.Cells.Number(j)
	if err != nil {
		unit, n := row.Cells.Place()
		err = fmt.Errorf("%s %d, %s: %w", unit, n, t.Describe(j), err)
	}
	return v, err
}

// warned reports whether a warning has the given text or, for "", whether there was none.
func (t *table) warned(text string) bool {
	return strings.Contains(t.warnings, text) && (text != "" || t.warnings == "")
}
