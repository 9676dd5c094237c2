package bench

import (
	"fmt"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/losses"
)

// These are the models of models_test.go, as a user writes them from layers.

func layeredTransformer(p params, in []node) node {
	embedding := layers.Embedding{Table: p("embedding", 0, 256, 128)}
	h := graph.Add(embedding.Forward(in[0]), graph.Reshape(p("position", 0, 128, 128).Node(in[0].Graph()), 1, 128, 128))
	for i := range 4 {
		name := func(part string) string { return fmt.Sprint(i, ".", part) }
		block := layers.TransformerBlock{
			Attention:   &layers.MultiHeadAttention{Input: p.dense(name("qkv"), 128, 384), Output: p.dense(name("out"), 128, 128), Heads: 4, Causal: true},
			FeedForward: layers.Sequential{p.dense(name("up"), 128, 512), layers.Activation(graph.GELU), p.dense(name("down"), 512, 128)},
			Norm1:       p.layerNorm(name("norm1")),
			Norm2:       p.layerNorm(name("norm2")),
		}
		h = block.Forward(h)
	}
	return losses.CrossEntropy(p.dense("head", 128, 256).Forward(p.layerNorm("norm").Forward(h)), in[1])
}

func layeredUNet(p params, in []node) node {
	x, noise, t := graph.Reshape(in[0], 32, 1, 28, 28), graph.Reshape(in[1], 32, 1, 28, 28), graph.Reshape(in[2], 32, 1, 1, 1)
	time := graph.SiLU(p.dense("time", 64, 64).Forward(graph.Sin(p.dense("phase", 1, 64).Forward(in[2]))))
	conv := func(name string, h node, out, size, stride int) node {
		filters := p(name+".w", 0, out, graph.Length(h, 1), size, size)
		c := layers.Conv2D{Filters: filters, Bias: p(name+".b", 0, out), Window: graph.Window{Stride: stride, Padding: size / 2}}
		return c.Forward(h)
	}
	activated := func(name string, h node) node {
		norm := layers.GroupNorm{Scale: p(name+".scale", 1, graph.Length(h, 1)), Shift: p(name+".shift", 0, graph.Length(h, 1)), Groups: 8}
		return graph.SiLU(norm.Forward(h))
	}
	block := func(name string, h node, out int) node {
		y := conv(name+".conv1", activated(name+".norm1", h), out, 3, 1)
		y = graph.Add(y, graph.Reshape(p.dense(name+".time", 64, out).Forward(time), 32, out, 1, 1))
		y = conv(name+".conv2", activated(name+".norm2", y), out, 3, 1)
		if graph.Length(h, 1) != out {
			h = conv(name+".skip", h, out, 1, 1)
		}
		return graph.Add(y, h)
	}
	skip := block("top", conv("in", between(x, noise, t), 32, 3, 1), 32)
	h := block("middle", conv("down", skip, 64, 3, 2), 64)
	h = block("up", graph.Concat(1, graph.Upsample(h, 2), skip), 32)
	return losses.MSE(conv("out", activated("norm", h), 1, 3, 1), graph.Sub(x, noise))
}

// layeredLSTM holds its matrices transposed, as the layer does, and takes its sequences along the first axis.
func layeredLSTM(p params, in []node) node {
	cell := layers.LSTM{
		Input:  &layers.Dense{Weight: p("w.T", 0, 32, 512), Bias: p("b", 0, 512)},
		Hidden: &layers.Dense{Weight: p("u.T", 0, 128, 512)},
	}
	x := graph.Transpose(in[0], 1, 0, 2)
	return losses.MSE(p.dense("head", 128, 32).Forward(cell.Forward(graph.Slice(x, 1, 0, 100))), graph.Slice(x, 1, 1, 101))
}

func (p params) dense(name string, in, out int) *layers.Dense {
	return &layers.Dense{Weight: p(name+".w", 0, in, out), Bias: p(name+".b", 0, out)}
}

func (p params) layerNorm(name string) *layers.LayerNorm {
	return &layers.LayerNorm{Scale: p(name+".scale", 1, 128), Shift: p(name+".shift", 0, 128)}
}
