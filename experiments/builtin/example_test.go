package builtin_test

import (
	"fmt"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
)

func ExampleRegistry() {
	for _, component := range builtin.Registry() {
		if kind, ok := component.(experiments.Kind); ok {
			fmt.Println(kind.Name())
		}
	}
	// Unordered output:
	// gmm
	// gmmn
	// autoencoder
	// glow
	// mdn
	// flowmatch
}
