package glow

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// findQuanta looks at all pixels together, and at each column of a table alone.
func (m *Model) findQuanta(rows *tensor.Dense) {
	quantum, table := m.config.Quantum, dense.Mat(rows)
	if quantum < 0 && m.setup.Image != nil {
		quantum = gridOf(dense.Float64s(rows))
	}
	for j := range m.setup.Width {
		own := quantum
		if own < 0 {
			own = gridOf(mat.Col(nil, j, table))
		}
		dense.Write(m.quanta.Value, j, []float64{own})
	}
}

// gridOf returns the gap of an even grid of up to 4096 levels that holds all values, 1 if they are all equal, and otherwise 0.
func gridOf(values []float64) float64 {
	slices.Sort(values)
	levels := slices.Compact(values)
	span := levels[len(levels)-1] - levels[0]
	if span == 0 {
		return 1
	}
	gap := span
	for i, level := range levels[1:] {
		gap = min(gap, level-levels[i])
	}
	gap = span / math.Round(span/gap)
	if span/gap >= 4096 || slices.ContainsFunc(levels, func(v float64) bool { return math.Abs(math.Remainder((v-levels[0])/gap, 1)) > 0.01 }) {
		return 0
	}
	return gap
}
