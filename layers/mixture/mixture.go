// Package mixture holds Gaussian mixtures as differentiable layers.
//
// N counts rows, D dimensions and K components.
package mixture

import (
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
)

// A Mixture is one way to parameterise K Gaussians and their weights.
type Mixture interface {
	Params() []*graph.Param
	// Start sets the parameters from the rows of x (N×D), given a component for each.
	Start(x *tensor.Dense, labels []int, rng *rand.Rand) error
	// LogJoint returns log πₖ + log N(xᵢ; μₖ, Σₖ), as N×K.
	LogJoint(x *graph.Node) *graph.Node
	// Sample draws n rows, in float64.
	Sample(n int, rng *rand.Rand) (*tensor.Dense, error)
	// Gaussians returns the mixture in the usual terms: that of x, or of x·basis (D×d) if basis is not nil.
	Gaussians(basis *tensor.Dense) (Gaussians, error)
}

// Gaussians is a mixture in the usual terms, in float64.
type Gaussians struct {
	Weights     *tensor.Dense // K
	Means       *tensor.Dense // K×D
	Covariances *tensor.Dense // K×D×D
}

// LogDensity returns the log-density of each row of x, as N×1.
func LogDensity(m Mixture, x *graph.Node) *graph.Node { return graph.LogSumExp(m.LogJoint(x), 1) }

// RandomLabels gives each of n rows one of k components, uniformly: the partition start.
func RandomLabels(n, k int, rng *rand.Rand) []int {
	labels := make([]int, n)
	for i := range labels {
		labels[i] = rng.IntN(k)
	}
	return labels
}
