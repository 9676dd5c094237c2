// Package builtin gathers the components that come with reef.
package builtin

import (
	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/experiments/gmmn"
	"github.com/reef/reef/riemann"
)

// Registry returns reef's model kinds, optimisers and selections, and then yours.
func Registry(yours ...experiments.Component) experiments.Registry {
	return append(experiments.Registry{
		gmm.Default(), gmmn.Default(),
		riemann.SGD{Momentum: 0.9}, riemann.DefaultAdam(), riemann.DefaultACClip(),
		experiments.Random{}, experiments.Balanced{}, experiments.Greedy{}, experiments.SemiGradient{Rounds: 10},
	}, yours...)
}
