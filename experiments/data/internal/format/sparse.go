package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/memory"
)

// A sparse matrix lists the entries that are not 0, in any order. Those at one place add up.
type sparse struct {
	rows, width int
	entries     []entry
}

type entry struct {
	row, column int
	value       float64
}

var errSparse = errors.New("the indices of the sparse matrix do not fit its shape; save it again")

func (s *sparse) add(e entry) (err error) {
	if s.entries, err = memory.Grow(s.entries, 1, "the entries of a sparse matrix", smallerFile); err != nil {
		return err
	}
	s.entries = append(s.entries, e)
	return nil
}

// addCompressed adds entries in the form that lists those of row i from starts[i] to starts[i+1].
func (s *sparse) addCompressed(starts, columns, values []float64) error {
	if len(starts) != s.rows+1 {
		return errSparse
	}
	for i := range s.rows {
		from, to := int(starts[i]), int(starts[i+1])
		if from < 0 || to < from || to > min(len(columns), len(values)) {
			return errSparse
		}
		for k := from; k < to; k++ {
			if err := s.add(entry{i, int(columns[k]), values[k]}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sparse) transpose() {
	s.rows, s.width = s.width, s.rows
	for k, e := range s.entries {
		s.entries[k] = entry{e.column, e.row, e.value}
	}
}

// read adds the rows, dense. It fills in their shape and number in layout.
func (s *sparse) read(layout Layout, labels []string, into Sink) error {
	if slices.ContainsFunc(s.entries, func(e entry) bool { return e.row < 0 || e.row >= s.rows || e.column < 0 || e.column >= s.width }) {
		return errSparse
	}
	if s.width < 1 || s.width > MaxWidth || float64(s.rows)*float64(s.width) > MaxValues {
		return fmt.Errorf("%d rows of %d columns do not fit the limits of 1 to %d values in a row, and %d in all; %s", s.rows, s.width, MaxWidth, MaxValues, smallerSparse)
	}
	layout.Shape, layout.Rows, layout.Type, layout.Smaller = []int{s.width}, s.rows, tensor.Float64, smallerSparse
	if err := into.Begin(layout); err != nil {
		return err
	}
	slices.SortStableFunc(s.entries, func(a, b entry) int { return cmp.Compare(a.row, b.row) })
	row, rest := Row{Numbers: make([]float64, s.width)}, s.entries
	for i := range s.rows {
		clear(row.Numbers)
		for ; len(rest) > 0 && rest[0].row == i; rest = rest[1:] {
			cell, value := &row.Numbers[rest[0].column], rest[0].value
			if *cell != 0 { // adding to 0 would lose the sign of −0
				value += *cell
			}
			*cell = value
		}
		if labels != nil {
			row.Label = labels[i]
		}
		if err := into.Add(row); err != nil {
			return err
		}
	}
	return nil
}

const smallerSparse = "reef holds rows dense, so point data.path at a file with fewer rows or lower indices"
