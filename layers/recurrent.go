package layers

import (
	"fmt"
	"math"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/op"
)

// An LSTM (Hochreiter and Schmidhuber 1997) reads sequences of N×L×in. With the gates i, f, g, o = Input(x) + Hidden(h), a step is
//
//	c ← σ(f)·c + σ(i)·tanh(g)
//	h ← σ(o)·tanh(c)
type LSTM struct {
	Input, Hidden *Dense // in×4·hidden and hidden×4·hidden
	Reverse       bool   // reads from the last item to the first
}

// NewLSTM draws its weights evenly from ±1/√hidden.
func NewLSTM(init Init, name string, in, hidden int) *LSTM {
	return &LSTM{Input: newGates(init, name+".ih", in, hidden, 4), Hidden: newGates(init, name+".hh", hidden, hidden, 4)}
}

// Forward starts from zeros, and returns every h, as N×L×hidden.
func (l *LSTM) Forward(x *graph.Node) *graph.Node {
	y, _, _ := l.Scan(x, nil, nil)
	return y
}

// Scan is Forward from the state h, c, and also returns the last state. Each is N×hidden, or nil for zeros.
func (l *LSTM) Scan(x, h, c *graph.Node) (y, lastH, lastC *graph.Node) {
	h, c = startState(x, h, l.Hidden), startState(x, c, l.Hidden)
	y = scan(l.Input.Forward(x), l.Reverse, func(input *graph.Node) *graph.Node {
		gates := graph.Split(graph.Add(input, l.Hidden.Forward(h)), 1, 4)
		c = graph.Add(graph.Mul(graph.Sigmoid(gates[1]), c), graph.Mul(graph.Sigmoid(gates[0]), graph.Tanh(gates[2])))
		h = graph.Mul(graph.Sigmoid(gates[3]), graph.Tanh(c))
		return h
	})
	return y, h, c
}

// Params lists those of Input, then of Hidden.
func (l *LSTM) Params() []*graph.Param { return Params(l) }

// A GRU (Cho et al. 2014) reads sequences of N×L×in. With r, z, n = Input(x) and r′, z′, n′ = Hidden(h), a step is, as in PyTorch,
//
//	h ← σ(z + z′)·h + (1 − σ(z + z′))·tanh(n + σ(r + r′)·n′)
type GRU struct {
	Input, Hidden *Dense // in×3·hidden and hidden×3·hidden
	Reverse       bool   // reads from the last item to the first
}

// NewGRU draws its weights evenly from ±1/√hidden.
func NewGRU(init Init, name string, in, hidden int) *GRU {
	return &GRU{Input: newGates(init, name+".ih", in, hidden, 3), Hidden: newGates(init, name+".hh", hidden, hidden, 3)}
}

// Forward starts from zeros, and returns every h, as N×L×hidden.
func (l *GRU) Forward(x *graph.Node) *graph.Node {
	y, _ := l.Scan(x, nil)
	return y
}

// Scan is Forward from the state h, which is N×hidden or nil for zeros, and also returns the last state.
func (l *GRU) Scan(x, h *graph.Node) (y, lastH *graph.Node) {
	h = startState(x, h, l.Hidden)
	y = scan(l.Input.Forward(x), l.Reverse, func(input *graph.Node) *graph.Node {
		a, b := graph.Split(input, 1, 3), graph.Split(l.Hidden.Forward(h), 1, 3)
		reset, keep := graph.Sigmoid(graph.Add(a[0], b[0])), graph.Sigmoid(graph.Add(a[1], b[1]))
		candidate := graph.Tanh(graph.Add(a[2], graph.Mul(reset, b[2])))
		h = graph.Add(candidate, graph.Mul(keep, graph.Sub(h, candidate)))
		return h
	})
	return y, h
}

// Params lists those of Input, then of Hidden.
func (l *GRU) Params() []*graph.Param { return Params(l) }

func newGates(init Init, name string, in, hidden, gates int) *Dense {
	return &Dense{init.Uniform(name+".weight", 1/math.Sqrt(float64(hidden)), in, gates*hidden), init.Zeros(name+".bias", gates*hidden)}
}

// startState returns state, or zeros if that is nil.
func startState(x, state *graph.Node, hidden *Dense) *graph.Node {
	if state != nil {
		return state
	}
	return op.Filled(x, 0, []int{graph.Length(x, 0), graph.Length(graph.Nodes(x.Graph(), hidden.Params())[0], 0)})
}

// scan unrolls step over axis 1 of inputs, and stacks the results in their places.
func scan(inputs *graph.Node, reverse bool, step Activation) *graph.Node {
	shape := op.ShapeOf(inputs)
	if len(shape) != 3 {
		return op.Fail(inputs, fmt.Errorf("the input has %d axes; want sequences as N×L×width", len(shape)))
	}
	items := graph.Split(inputs, 1, shape[1])
	for t := range items {
		if reverse {
			t = len(items) - 1 - t
		}
		items[t] = step(graph.Reshape(items[t], shape[0], shape[2]))
	}
	return graph.Stack(1, items...)
}
