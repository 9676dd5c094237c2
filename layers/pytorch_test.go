package layers_test

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/losses"
)

// A twin is the same model as its namesake in testdata/pytorch.py.
type twin struct {
	layers.Layer
	forward    layers.Activation // nil for the layer's own
	evaluation bool
}

func twins(init layers.Init) map[string]twin {
	constant := func(like node, items []float64, shape ...int) node {
		return graph.Constant(like.Graph(), dense.Wrap(items, shape...))
	}
	embedding, rms := layers.NewEmbedding(init, "m", 3, 3), layers.NewRMSNorm(init, "m", 3)
	attention := layers.NewMultiHeadAttention(init, "m", 8, 2)
	pre, post := layers.NewTransformerBlock(init, "m", 4, 2, 5, graph.GELU), layers.NewTransformerBlock(init, "m", 4, 2, 4, graph.ReLU)
	pre.Attention.Causal, post.PostNorm = true, true
	lstm, ahead, back := layers.NewLSTM(init, "m", 2, 2), layers.NewGRU(init, "m", 3, 2), layers.NewGRU(init, "m.l0_reverse", 3, 2)
	back.Reverse = true
	two := []int{2}
	return map[string]twin{
		"Linear":          {Layer: layers.NewDense(init, "m", 3, 3, 1)},
		"Linear, no bias": {Layer: &layers.Dense{Weight: init.Zeros("m.weight", 3, 2)}},
		"Embedding":       {Layer: embedding, forward: func(x node) node { return graph.Mul(x, embedding.Forward(constant(x, []float64{2, 0}, 2))) }},
		"Conv1d":          {Layer: layers.NewConv(init, "m", 2, 3, []int{3}, graph.ConvOptions{Stride: two, Padding: two, Dilation: two})},
		"Conv2d":          {Layer: layers.NewConv2D(init, "m", 2, 2, 2, graph.Window{})},
		"Conv2d, groups":  {Layer: layers.NewConv(init, "m", 4, 2, []int{1, 2}, graph.ConvOptions{Groups: 2})},
		"ConvTranspose2d": {Layer: layers.NewConvTranspose2D(init, "m", 2, 1, 2, graph.Window{Stride: 2})},
		"Upsample":        {Layer: layers.Upsample(2, 3)},
		"LayerNorm":       {Layer: layers.NewLayerNorm(init, "m", 3)},
		"BatchNorm":       {Layer: layers.NewBatchNorm(init, "m", 3), evaluation: true},
		"RMSNorm":         {Layer: rms, forward: func(x node) node { return rms.Forward(graph.Scale(x, 4)) }},
		"GroupNorm":       {Layer: layers.NewGroupNorm(init, "m", 2, 4)},
		"Sinusoidal":      {Layer: layers.Sinusoidal(6)},
		"attention, padded": {Layer: attention, forward: func(x node) node {
			return attention.Attend(x, layers.AttendOptions{Mask: constant(x, []float64{1, 1, 0, 1, 1, 1}, 2, 1, 1, 3)})
		}},
		"attention, cross": {Layer: attention, forward: func(x node) node {
			return attention.Attend(graph.Slice(x, 1, 0, 1), layers.AttendOptions{Memory: graph.Slice(x, 1, 1, 3)})
		}},
		"attention, rotary":      {Layer: causal(layers.NewMultiHeadAttention(init, "m", 8, 2))},
		"transformer, causal":    {Layer: pre},
		"transformer, post-norm": {Layer: post},
		"LSTM, state": {Layer: lstm, forward: func(x node) node {
			items := graph.Split(graph.Reshape(x, 2, 6), 1, 3)
			_, h, c := lstm.Scan(x, items[0], items[1])
			return graph.Concat(1, h, c)
		}},
		"LSTM, two layers":         {Layer: layers.Sequential{layers.NewLSTM(init, "m", 3, 2), layers.NewLSTM(init, "m.l1", 2, 2)}},
		"GRU, bidirectional":       {Layer: layers.Sequential{ahead, back}, forward: func(x node) node { return graph.Concat(2, ahead.Forward(x), back.Forward(x)) }},
		"spectral Linear":          {Layer: layers.NewSpectralNorm(init, layers.NewDense(init, "m", 3, 3, 1))},
		"spectral Conv2d":          {Layer: layers.NewSpectralNorm(init, layers.NewConv2D(init, "m", 2, 3, 2, graph.Window{})), evaluation: true},
		"spectral ConvTranspose2d": {Layer: layers.NewSpectralNorm(init, layers.NewConvTranspose2D(init, "m", 2, 3, 2, graph.Window{}))},
		"UNet":                     {Layer: conditioned{layers.NewUNet(init, "m", 1, []int{2, 4}, 1, 3)}},
		"cross entropy": {Layer: layers.Activation(func(x node) node {
			return losses.CrossEntropyWith(x, constant(x, []float64{2, -100, 0, 2}, 4), losses.CrossEntropyOptions{Ignore: []int{-100}, Smoothing: 0.1})
		})},
	}
}

// wave is the formula by which both languages fill their tensors.
func wave(dtype tensor.Dtype, shape []int, phase float64) *tensor.Dense {
	i := -1.0
	return dense.Generate(dtype, func() float64 {
		i++
		return math.Sin(phase + i + i*i/7)
	}, shape...)
}

// run returns the output, and the gradients of a weighted sum of that: in the input, and then in each trainable parameter.
func (c twin) run(x *tensor.Dense) []*tensor.Dense {
	if c.forward == nil {
		c.forward = c.Forward
	}
	return must(graph.NewFunction(graph.Options{Training: !c.evaluation}, func(g *graph.Graph, in []node) []node {
		y := c.forward(in[0])
		sum := graph.Sum(graph.Mul(y, graph.Constant(g, wave(x.Dtype(), y.Shape(), 0.25))))
		return append([]node{y}, graph.Gradients(sum, append(in, graph.Nodes(g, graph.Trainable(c.Params()))...)...)...)
	}).Run(x))
}

// A reference is what PyTorch computes.
type reference struct {
	Tensors               map[string][]int // the shapes in the state_dict
	Input                 []int
	Output, InputGradient []float64
	Slopes                []float64 // the products of the parameters' gradient with the weights of the phases 100, 200 and 300
}

// load gives params the weights of a phase, through a file in PyTorch's layout.
func (r reference) load(t *testing.T, params []*graph.Param, phase float64) {
	t.Helper()
	state := map[string]stored{}
	for i, key := range slices.Sorted(maps.Keys(r.Tensors)) {
		items := dense.Float64s(wave(tensor.Float64, r.Tensors[key], phase+float64(i)))
		if strings.HasSuffix(key, "running_var") {
			floats.AddConst(2, items)
		}
		state[key] = encode("F64", r.Tensors[key], items...)
	}
	if err := layers.LoadPyTorch(foreignFile(t, state), params, nil); err != nil {
		t.Fatal(err)
	}
}

func TestLayersEqualPyTorch(t *testing.T) {
	references := must(disk.ReadJSON[map[string]reference]("testdata/pytorch.json"))
	for dtype, tolerance := range map[tensor.Dtype]float64{tensor.Float32: 1e-4, tensor.Float64: 1e-10} {
		init := seeded()
		init.Dtype = dtype
		all := twins(init)
		if len(all) != len(references) {
			t.Fatalf("%d models, and %d references", len(all), len(references))
		}
		for name, c := range all {
			want := references[name]
			want.load(t, c.Params(), 0)
			out := c.run(wave(dtype, want.Input, 0.5))
			slopes := make([]float64, 3)
			for i := range slopes {
				want.load(t, c.Params(), 100*float64(i+1))
				for j, p := range graph.Trainable(c.Params()) {
					slopes[i] += dense.Dot(p.Value, out[2+j])
				}
			}
			for what, pair := range map[string][2][]float64{
				"output": {dense.Float64s(out[0]), want.Output}, "input's gradient": {dense.Float64s(out[1]), want.InputGradient}, "parameters' gradient": {slopes, want.Slopes},
			} {
				if !floats.EqualApprox(pair[0], pair[1], tolerance) {
					t.Errorf("%s, %v: the %s is %v, want %v", name, dtype, what, pair[0], pair[1])
				}
			}
		}
	}
}
