package cli

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
)

// withData finds a way to read the named data or, without any, a built-in set that suits the kind. It returns a config even with an error.
func withData(c experiments.Config, args []string) (_ experiments.Config, notes []string, err error) {
	switch {
	case len(args) == 0:
		for _, c.Data.Name = range []string{"digits", "waveform"} {
			if _, err = data.Load(c.Data, c.Seed, tensor.Float32); err == nil {
				break
			}
		}
		return c, nil, err
	case slices.Contains(data.Names(), args[0]): // loading it might start a download
		c.Data.Name = args[0]
		return c, nil, nil
	}
	if _, err := os.Stat(args[0]); err != nil {
		return c, nil, usageErrorf("%s: %w; give a data file, or one of %s", args[0], errors.Unwrap(err), strings.Join(data.Names(), ", "))
	}
	if c.Data.Path, err = filepath.Abs(args[0]); err != nil {
		return c, nil, err
	}
	c.Data.Split = []float64{0.8, 0.2}
	c.Data, notes, err = withColumns(c.Data)
	return c, notes, err
}

// withColumns keeps columns of text, and counters, out of the features. The last column of text becomes the label.
func withColumns(given data.Config) (c data.Config, notes []string, _ error) {
	const mostText = 20
	c = given
	c.Split, c.Scale, c.Whiten = nil, false, false
	set, first := data.Load(c, 1, tensor.Float64)
	for err := first; err != nil; set, err = data.Load(c, 1, tensor.Float64) {
		cell, ok := errors.AsType[interface {
			error
			Column() data.Column
		}](err)
		if !ok || len(c.Ignore) == mostText {
			return given, nil, first
		}
		c.Ignore = append(c.Ignore, cell.Column())
	}
	text := c.Ignore
	for i, column := range text {
		c.Label, c.Ignore = column, slices.Delete(slices.Clone(text), i, i+1)
		if labelled, err := data.Load(c, 1, tensor.Float64); err != nil || !allText(labelled.Labels.Classes) {
			return given, nil, cmp.Or(first, err)
		}
		notes = append(notes, "column "+settings.Literal(column)+" holds text, so it is no feature")
	}
	for j, name := range set.Columns {
		if counts(set.Train, j) && set.Width > 1 {
			c.Ignore = append(c.Ignore, data.ColumnNamed(name))
			notes = append(notes, "column "+settings.Literal(data.ColumnNamed(name))+" only counts the rows, so it is no feature")
		}
	}
	if len(text) == 0 && set.Image == nil {
		notes = append(notes, "if a column holds classes, name it as data.label")
	}
	given.Label, given.Ignore = c.Label, c.Ignore
	return given, notes, nil
}

// allText tells a column of classes from one of numbers with a missing value.
func allText(cells []string) bool {
	return len(cells) > 0 && !slices.ContainsFunc(cells, func(cell string) bool {
		_, err := strconv.ParseFloat(cell, 64)
		return err == nil
	})
}

// counts reports whether column j rises by 1 from row to row, over ten rows or more.
func counts(rows *tensor.Dense, j int) bool {
	for i := range dense.Rows(rows) {
		if dense.At(rows, i*dense.Width(rows)+j) != dense.At(rows, j)+float64(i) {
			return false
		}
	}
	return dense.Rows(rows) >= 10
}
