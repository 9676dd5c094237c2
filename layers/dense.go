package layers

import (
	"fmt"
	"math"

	"github.com/reef/reef/graph"
)

// Dense is x·W + b, for x of shape N×in.
type Dense struct {
	Weight *graph.Param // in×out
	Bias   *graph.Param // out
}

// NewDense draws the weights from N(0, gain/in) and zeroes the bias. A gain of 2 suits a ReLU after it; otherwise use 1.
func NewDense(init Init, name string, in, out int, gain float64) *Dense {
	return &Dense{
		Weight: init.Normal(name+".weight", math.Sqrt(gain/float64(in)), in, out),
		Bias:   init.Zeros(name+".bias", out),
	}
}

// Forward returns N×out.
func (d *Dense) Forward(x *graph.Node) *graph.Node {
	g := x.Graph()
	return graph.Add(graph.MatMul(x, d.Weight.Node(g)), graph.Reshape(d.Bias.Node(g), 1, -1))
}

// Params lists the weight and the bias.
func (d *Dense) Params() []*graph.Param { return []*graph.Param{d.Weight, d.Bias} }

// An MLP is dense layers with an activation after each but the last.
type MLP struct {
	Hidden Sequential
	Output *Dense
}

// NewMLP returns the network in → hidden… → out. Its dense layers are named name.0, name.1, and so on.
func NewMLP(init Init, name string, in int, hidden []int, out int, activation Activation) *MLP {
	m := new(MLP)
	for i, width := range hidden {
		m.Hidden = append(m.Hidden, NewDense(init, fmt.Sprint(name, ".", i), in, width, 2), activation)
		in = width
	}
	m.Output = NewDense(init, fmt.Sprint(name, ".", len(hidden)), in, out, 1)
	return m
}

// Forward returns N×out.
func (m *MLP) Forward(x *graph.Node) *graph.Node { return m.Output.Forward(m.Hidden.Forward(x)) }

// Params lists the parameters from input to output.
func (m *MLP) Params() []*graph.Param { return append(m.Hidden.Params(), m.Output.Params()...) }
