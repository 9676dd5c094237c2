package data

import (
	"fmt"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/internal/vec"
)

// maxValues bounds rows × columns of a file: 16 GB in float64.
const maxValues = 1<<31 - 1

// A table is the features of a file.
type table struct {
	Schema
	values    *tensor.Dense // N×Width: float64, float32 or, to spare memory, bytes
	labels    []string      // the label column, if there is one
	gap       int           // the first line among the rows that has only empty cells, or 0
	unitBytes bool          // bytes stand for 0 to 1
}

func (t *table) row(dst []float64, i int) {
	dense.Read(dst, t.values, i*t.Width)
	if t.unitBytes {
		for j := range dst {
			dst[j] /= 255
		}
	}
}

func (t *table) setImage(shape []int) error {
	if len(shape) == 0 {
		return nil
	}
	if t.Image = imageShape(shape); t.Image == nil || dense.Size(shape) != t.Width {
		return settings.Errorf("data.shape", "%v does not describe a row of %d features; want [height, width], or [channels, height, width] with 1 or 3 channels", shape, t.Width)
	}
	return nil
}

// imageShape returns channels, height and width, or nil for what is no image.
func imageShape(shape []int) []int {
	switch {
	case len(shape) == 2:
		return []int{1, shape[0], shape[1]}
	case len(shape) == 3 && (shape[0] == 1 || shape[0] == 3):
		return slices.Clone(shape)
	case len(shape) == 3 && shape[2] == 1:
		return []int{1, shape[0], shape[1]}
	}
	return nil
}

// columns are the places in a file of its features, and of its label or else −1.
type columns struct {
	features []int
	label    int
}

// A picker finds the columns of a file. header may be nil.
type picker func(header []string, width int) (columns, error)

// features picks all but the label and the ignored columns.
func (c Config) features(header []string, width int) (picked columns, err error) {
	dropped := map[int]bool{}
	picked.label = -1
	for i, column := range append([]Column{c.Label}, c.Ignore...) {
		if column == (Column{}) {
			continue
		}
		j, err := column.find(header, width)
		if err != nil {
			return picked, &settings.Error{Key: []string{"data.label", "data.ignore"}[min(i, 1)], Err: err}
		}
		if dropped[j] = true; i == 0 {
			picked.label = j
		}
	}
	for j := range width {
		if !dropped[j] {
			picked.features = append(picked.features, j)
		}
	}
	if len(picked.features) == 0 {
		return picked, settings.Errorf("data.label", "no column is left of the %d in the file; if it has more, set data.delimiter", width)
	}
	return picked, nil
}

func (c Column) find(header []string, width int) (int, error) {
	named := func(name string) bool { return name == c.name }
	if !slices.ContainsFunc(header, named) {
		named = func(name string) bool { return strings.EqualFold(name, c.name) }
	}
	switch j := slices.IndexFunc(header, named); {
	case c.indexed && (c.index < -width || c.index >= width):
		return 0, fmt.Errorf("there is no column %d among %d; count from 0, or from −1 at the end", c.index, width)
	case c.indexed:
		return (c.index + width) % width, nil
	case header == nil:
		return 0, fmt.Errorf("the file has no header to find %q in; give the column's index, or set data.header = true", c.name)
	case j < 0:
		return 0, fmt.Errorf("no column is named %q; the header has %s", c.name, brief(header))
	case slices.ContainsFunc(header[j+1:], named):
		return 0, fmt.Errorf("two columns are named %q; give the index of one", c.name)
	default:
		return j, nil
	}
}

// like picks the features of schema from another file.
func (c Config) like(schema Schema) picker {
	return func(header []string, width int) (columns, error) {
		picked, err := c.features(header, width)
		switch {
		case header != nil && schema.Columns != nil:
			if picked.features, err = byName(header, schema.Columns); slices.Contains(picked.features, picked.label) {
				picked.label = -1
			}
			return picked, err
		case width == schema.Width:
			return Config{}.features(nil, width)
		case err != nil || len(picked.features) != schema.Width:
			return picked, fmt.Errorf("it has %d columns, but the training data has %d features; give it those columns, in that order", width, schema.Width)
		}
		return picked, nil
	}
}

// byName finds each name in header; a repeated name finds the next column that has it.
func byName(header, names []string) (kept []int, err error) {
	places := map[string][]int{}
	for j, name := range header {
		places[Text(name)] = append(places[Text(name)], j)
	}
	for _, name := range names {
		free := places[Text(name)]
		if len(free) == 0 {
			return nil, fmt.Errorf("it has no column %q, which the training data has; its header has %s", name, brief(header))
		}
		kept, places[Text(name)] = append(kept, free[0]), free[1:]
	}
	return kept, nil
}

func brief(names []string) string {
	if len(names) > 12 {
		names = append(slices.Clone(names[:12]), "…")
	}
	return strings.Join(strings.Fields(strings.Join(names, ", ")), " ")
}

func fromTensor(t *tensor.Dense, pick picker) (*table, error) {
	t, err := dense.Plain(t)
	if err != nil {
		return nil, fmt.Errorf("data: %w", err)
	}
	if dense.Single(t) {
		return fromArray(t.Float32s(), t.Shape(), pick)
	}
	return fromArray(t.Float64s(), t.Shape(), pick)
}

// fromArray makes a table of an array whose first axis counts the rows. A vector is one column.
func fromArray[T vec.Float | uint8](items []T, shape []int, pick picker) (*table, error) {
	if len(shape) == 0 || len(items) == 0 {
		return nil, fmt.Errorf("the array has shape %v; want one row or more", shape)
	}
	rows, width := shape[0], dense.Size(shape[1:])
	picked, err := pick(nil, width)
	if err != nil {
		return nil, err
	}
	kept := picked.features
	t, features := &table{Schema: Schema{Width: len(kept)}}, items
	if len(kept) == width {
		t.Image = imageShape(shape[1:])
	} else {
		features = make([]T, 0, rows*len(kept))
	}
	for i := range rows {
		if picked.label >= 0 {
			t.labels = append(t.labels, fmt.Sprint(items[i*width+picked.label]))
		}
		for _, j := range kept {
			v := items[i*width+j]
			if !dense.Finite(float64(v)) {
				return nil, fmt.Errorf("row %d, column %d (both from 0) is %v; mend or remove the row, or drop the column with data.ignore = [%d]", i, j, v, j)
			}
			if len(kept) < width {
				features = append(features, v)
			}
		}
	}
	t.values = dense.Wrap(features, rows, len(kept))
	return t, nil
}
