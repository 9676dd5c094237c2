package flowtest_test

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/layers"
	"github.com/reef/reef/layers/flow"
	"github.com/reef/reef/layers/flow/flowtest"
)

func ExampleCheckLayer() {
	norm := flow.NewActNorm(layers.Init{Dtype: tensor.Float64}, "norm", 4)
	fmt.Println(flowtest.CheckLayer(flow.Sequential{flow.Squeeze{}, norm}, 1, 2, 2))
	// Output: <nil>
}
