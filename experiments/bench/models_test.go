package bench

import (
	"fmt"
	"math"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/losses"
)

// These are the models of peers/models.py, as a user writes them from graph's operations.

type node = *graph.Node

// weights is params, as nodes.
type weights func(name string, shape ...int) node

func composing(loss func(p weights, in []node) node) model {
	return func(p params, in []node) node {
		return loss(func(name string, shape ...int) node { return p(name, 0, shape...).Node(in[0].Graph()) }, in)
	}
}

// transformer is causal, with 4 layers of width 128 and 4 heads, on 16 sequences of 128 tokens out of 256.
func transformer(p weights, in []node) node {
	h := graph.Add(graph.Gather(p("embedding", 256, 128), in[0], 0), graph.Reshape(p("position", 128, 128), 1, 128, 128))
	for i := range 4 {
		name := func(part string) string { return fmt.Sprint(i, ".", part) }
		qkv := p.dense(name("qkv"), p.layerNorm(name("norm1"), h), 384)
		h = graph.Add(h, p.dense(name("out"), attend(qkv), 128))
		h = graph.Add(h, p.dense(name("down"), graph.GELU(p.dense(name("up"), p.layerNorm(name("norm2"), h), 512)), 128))
	}
	return losses.CrossEntropy(p.dense("head", p.layerNorm("norm", h), 256), in[1])
}

func attend(qkv node) node {
	heads := func(i int) node {
		return graph.Transpose(graph.Reshape(graph.Slice(qkv, 2, 128*i, 128*(i+1)), 16, 128, 4, 32), 0, 2, 1, 3)
	}
	scores := graph.Scale(graph.MatMul(heads(0), graph.Transpose(heads(1))), 1/math.Sqrt(32))
	earlier := graph.Lower(graph.Broadcast(graph.Scalar(qkv, 1), 1, 1, 128, 128))
	shares := graph.Softmax(graph.Where(earlier, scores, graph.Scalar(qkv, math.Inf(-1))), -1)
	return graph.Reshape(graph.Transpose(graph.MatMul(shares, heads(2)), 0, 2, 1, 3), 16, 128, 128)
}

// unet is the flow-matching loss on 32 images of 28×28, with 32 channels, and 64 at half size.
func unet(p weights, in []node) node {
	x, noise, t := graph.Reshape(in[0], 32, 1, 28, 28), graph.Reshape(in[1], 32, 1, 28, 28), graph.Reshape(in[2], 32, 1, 1, 1)
	time := graph.SiLU(p.dense("time", graph.Sin(p.dense("phase", in[2], 64)), 64))
	block := func(name string, h node, out int) node {
		y := p.conv(name+".conv1", p.activated(name+".norm1", h), out, 3, 1)
		y = graph.Add(y, graph.Reshape(p.dense(name+".time", time, out), 32, out, 1, 1))
		y = p.conv(name+".conv2", p.activated(name+".norm2", y), out, 3, 1)
		if graph.Length(h, 1) != out {
			h = p.conv(name+".skip", h, out, 1, 1)
		}
		return graph.Add(y, h)
	}
	skip := block("top", p.conv("in", between(x, noise, t), 32, 3, 1), 32)
	h := block("middle", p.conv("down", skip, 64, 3, 2), 64)
	h = graph.Reshape(graph.Broadcast(graph.Reshape(h, 32, 64, 14, 1, 14, 1), 32, 64, 14, 2, 14, 2), 32, 64, 28, 28)
	h = block("up", graph.Concat(1, h, skip), 32)
	return losses.MSE(p.conv("out", p.activated("norm", h), 1, 3, 1), graph.Sub(x, noise))
}

// lstm predicts the next of 100 vectors of 32 numbers with 128 units, in 32 sequences.
func lstm(p weights, in []node) node {
	drives := graph.Add(graph.MatMul(graph.Slice(in[0], 0, 0, 100), graph.Transpose(p("w", 512, 32))), graph.Reshape(p("b", 512), 1, 1, 512))
	h := graph.Broadcast(graph.Scalar(drives, 0), 32, 128)
	c, states := h, []node(nil)
	for t := range 100 {
		gates := graph.Add(graph.Reshape(graph.Slice(drives, 0, t, t+1), 32, 512), graph.MatMul(h, graph.Transpose(p("u", 512, 128))))
		gate := func(i int) node { return graph.Slice(gates, 1, 128*i, 128*(i+1)) }
		c = graph.Add(graph.Mul(graph.Sigmoid(gate(1)), c), graph.Mul(graph.Sigmoid(gate(0)), graph.Tanh(gate(2))))
		h = graph.Mul(graph.Sigmoid(gate(3)), graph.Tanh(c))
		states = append(states, graph.Reshape(h, 1, 32, 128))
	}
	return losses.MSE(p.dense("head", graph.Concat(0, states...), 32), graph.Slice(in[0], 0, 1, 101))
}

// critic is a 64-256-256-1 Wasserstein critic with its gradient penalty, a second derivative, on 256 rows.
func critic(p weights, in []node) node {
	f := func(x node) node {
		return p.dense("3", graph.Tanh(p.dense("2", graph.Tanh(p.dense("1", x, 256)), 256)), 1)
	}
	mixed := between(in[0], in[1], in[2])
	slope := graph.Gradients(graph.Sum(f(mixed)), mixed)[0]
	penalty := graph.Mean(graph.Square(graph.Shift(graph.Sqrt(graph.Sum(graph.Square(slope), 1)), -1)))
	return graph.Add(graph.Sub(graph.Mean(f(in[1])), graph.Mean(f(in[0]))), graph.Scale(penalty, 10))
}

// between is t·a + (1 − t)·b.
func between(a, b, t node) node {
	return graph.Add(graph.Mul(t, a), graph.Mul(graph.Shift(graph.Neg(t), 1), b))
}

// along lines a vector of parameters up with an axis of x.
func (p weights) along(name string, x node, axis int) node {
	shape := []int{1, 1, 1, 1}[:x.Dims()]
	shape[axis] = graph.Length(x, axis)
	return graph.Reshape(p(name, shape[axis]), shape...)
}

func (p weights) dense(name string, x node, out int) node {
	y := graph.MatMul(x, p(name+".w", graph.Length(x, -1), out))
	return graph.Add(y, p.along(name+".b", y, y.Dims()-1))
}

func (p weights) conv(name string, x node, out, size, stride int) node {
	y := graph.Conv2D(x, p(name+".w", out, graph.Length(x, 1), size, size), graph.Window{Stride: stride, Padding: size / 2})
	return graph.Add(y, p.along(name+".b", y, 1))
}

func standardized(x node) node {
	return graph.Div(graph.Sub(x, graph.Mean(x, -1)), graph.Sqrt(graph.Shift(graph.Variance(x, -1), 1e-5)))
}

func (p weights) affine(name string, x node, axis int) node {
	return graph.Add(graph.Mul(x, graph.Shift(p.along(name+".scale", x, axis), 1)), p.along(name+".shift", x, axis))
}

func (p weights) layerNorm(name string, x node) node { return p.affine(name, standardized(x), 2) }

// activated is SiLU after a norm over 8 groups of channels.
func (p weights) activated(name string, x node) node {
	return graph.SiLU(p.affine(name, graph.ReshapeLike(standardized(graph.Reshape(x, 32, 8, -1)), x), 1))
}
