package flow_test

import (
	"fmt"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/layers/flow"
	"github.com/reef/reef/layers/flow/flowtest"
)

// Positive maps any number to a positive one.
type Positive struct{}

func (Positive) Params() []*graph.Param            { return nil }
func (Positive) Inverse(y *graph.Node) *graph.Node { return graph.Log(y) }

func (Positive) Forward(x *graph.Node) (y, logDet *graph.Node) { return graph.Exp(x), flow.SumRows(x) }

// A layer of your own, and the check of its laws.
func Example() {
	err := flowtest.CheckLayer(Positive{}, 2, 4, 4)
	fmt.Println(err)
	// Output: <nil>
}
