package cpu

import (
	"slices"

	"github.com/reef/reef/internal/ir"
)

// maxSwept is the most layouts in a sweep: those of a result and three operands.
const maxSwept = 4

// A sweep walks layouts of one shape together, a matrix at a time.
type sweep struct {
	cols, rows           int   // the lengths of the last two axes, once merged
	outer                []int // the lengths of the other axes, innermost first
	start                [maxSwept]int
	colStride, rowStride [maxSwept]int
	outerStrides         [][maxSwept]int
}

func newSweep(layouts ...ir.Layout) *sweep {
	merged := ir.Merge(layouts...)
	lengths := slices.Clone(merged[0].Shape)
	slices.Reverse(lengths)
	lengths = append(lengths, 1, 1)[:max(2, len(lengths))]
	s, strides := &sweep{cols: lengths[0], rows: lengths[1], outer: lengths[2:]}, make([][maxSwept]int, len(lengths))
	for i, l := range merged {
		s.start[i], strides[0][i] = l.Offset, 1
		for axis, stride := range l.Strides {
			strides[len(l.Strides)-1-axis][i] = stride
		}
	}
	s.colStride, s.rowStride, s.outerStrides = strides[0], strides[1], strides[2:]
	return s
}

// piece returns the size of the largest matrix that starts at item from and ends before item to. It sets at to the
// matrix's offset in each layout.
func (s *sweep) piece(from, to int, at *[maxSwept]int) (rows, cols int) {
	line, col := from/s.cols, from%s.cols
	row := line % s.rows
	for i := range at {
		at[i] = s.start[i] + row*s.rowStride[i] + col*s.colStride[i]
	}
	rest := line / s.rows
	for axis, n := range s.outer {
		for i := range at {
			at[i] += rest % n * s.outerStrides[axis][i]
		}
		rest /= n
	}
	if col > 0 || to-from < s.cols {
		return 1, min(to-from, s.cols-col)
	}
	return min((to-from)/s.cols, s.rows-row), s.cols
}
