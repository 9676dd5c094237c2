package mixture

import (
	"gonum.org/v1/gonum/floats"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

// findSpikes marks, in K×D, the numbers in which a component's rows all have one value, as in a column that is mostly 0.
// Its variance there is little more than the prior gave it. The density needs that variance, but a sample should have the value itself.
func (e *EM) findSpikes(covariances vec.Matrix[float64]) []float64 {
	const slack = 1.5 // gaps in a third of the rows raise the variance so much
	m, a := e.mixture, e.prior.Covariances
	spikes := make([]float64, m.k*m.d)
	for k, count := range e.counts {
		if a == 0 || count < max(10, 1000*a) { // too few rows to tell
			continue
		}
		for j, step := range m.steps {
			at := j * (m.d + 1)
			if e.diagonal {
				at = j
			}
			given := dense.At(m.noise.Value, at) + a*dense.At(m.spread.Value, at)/count
			if step != 0 && covariances.Row(k % covariances.Rows)[at] <= slack*given {
				spikes[k*m.d+j] = 1
			}
		}
	}
	return spikes
}

// flatten sets to 0 the deviations from the mean of component k, where that has a spike.
func (m *Mixture) flatten(deviations []float64, k int) {
	for j := 0; m.spikes != nil && j < m.d; j++ {
		if dense.At(m.spikes.Value, k*m.d+j) != 0 {
			deviations[j] = 0
		}
	}
}

// hasSteps reports whether the spacing of any number is known.
func (c Columns) hasSteps() bool { return floats.Norm(c.Steps, 1) > 0 }
