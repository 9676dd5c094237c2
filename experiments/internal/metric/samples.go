package metric

import (
	"gorgonia.org/tensor"

	"github.com/reef/reef/selection/kernel"
)

// maxComparedRows bounds the rows that a metric compares in pairs, because its cost is quadratic in them.
const maxComparedRows = 10_000

// A Generator is what the metrics of samples know of a model and its data.
type Generator struct {
	// Sample draws from the same noise every time, so that values compare.
	Sample func(n int) (*tensor.Dense, error)
	// Learned returns rows and n samples in the space where the model learns, with its kernel there.
	Learned func(rows *tensor.Dense, n int) (k kernel.Kernel, _, samples *tensor.Dense, err error)
	// Invert maps rows to the data's own units, in float64.
	Invert func(rows *tensor.Dense) *tensor.Dense

	Train   *tensor.Dense
	NoTrain error         // why Train is not all the training rows
	Labels  *tensor.Dense // of Train, or nil
	Weights []float64     // likewise
	Tuning  *tensor.Dense // rows to choose a metric's own settings on: never the test rows

	Samples, ParzenSamples int
	ParzenWidth            float64 // 0 is the best on Tuning
	Batch                  int
}

// OfSamples returns the metrics that compare samples with data, by name.
func OfSamples(g Generator) map[string]Metric {
	return map[string]Metric{
		"class_distance": classDistance(g),
		"copies":         copies(g),
		"coverage":       coverage(g),
		"curvature":      curvature(g),
		"mmd2":           mmd2(g),
		"novelty":        novelty(g),
		"w2":             wasserstein(g),
		"parzen":         parzen(g),
	}
}
