// Package losses holds training objectives, as formulas on graph nodes. Each returns a scalar.
package losses

import "github.com/reef/reef/graph"

// NLL is the negative log-likelihood in nats a row, given each row's log-density.
func NLL(logDensity *graph.Node) *graph.Node { return graph.Neg(graph.Mean(logDensity)) }
