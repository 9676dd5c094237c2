package graphtest_test

import (
	"fmt"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
)

func ExampleCheckOperation() {
	mish := func(in ...*graph.Node) *graph.Node { return graph.Mul(in[0], graph.Tanh(graph.Softplus(in[0]))) }
	fmt.Println(graphtest.CheckOperation(mish, []int{3, 4}))
	// Output: <nil>
}
