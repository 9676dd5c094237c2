package layers_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/riemann"
)

func seeded() layers.Init {
	return layers.Init{Dtype: tensor.Float64, Rand: rand.New(rand.NewPCG(1, 2))}
}

func forward(l layers.Layer, x *tensor.Dense) ([]*tensor.Dense, error) {
	return graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
		return []*graph.Node{l.Forward(in[0])}
	}).Run(x)
}

func TestDenseValue(t *testing.T) {
	d := layers.NewDense(seeded(), "d", 2, 3, 1)
	copy(d.Weight.Value.Float64s(), []float64{1, 2, 3, 4, 5, 6})
	copy(d.Bias.Value.Float64s(), []float64{10, 20, 30})
	out, err := forward(d, dense.Wrap([]float64{1, 0, 1, -1}, 2, 2))
	if want := []float64{11, 22, 33, 7, 17, 27}; err != nil || !slices.Equal(out[0].Float64s(), want) {
		t.Errorf("got %v, %v; want %v", out, err, want)
	}
}

// causal also gives the attention rotary positions.
func causal(a *layers.MultiHeadAttention) *layers.MultiHeadAttention {
	a.Causal, a.RotaryBase = true, 100
	return a
}

// conditioned takes its condition from the first three pixels of each image.
type conditioned struct{ *layers.UNet }

func (c conditioned) Forward(x *graph.Node) *graph.Node {
	return c.UNet.Forward(x, graph.Slice(layers.Reshape(-1)(x), 1, 0, 3))
}

// shaken leaves no parameter at 0, where it would hide the gradients of others.
func shaken(l layers.Layer) layers.Layer {
	init := seeded()
	for _, p := range l.Params() {
		dense.AddScaled(p.Value, init.Normal("", 1, p.Value.Shape()...).Value, 0.2)
	}
	return l
}

func TestLayerGradients(t *testing.T) {
	init := seeded()
	shared, up := layers.NewDense(init, "shared", 3, 3, 1), graph.Window{Stride: 2, Padding: 1}
	for name, c := range map[string]struct {
		layer     layers.Layer
		in, out   []int
		trainable int
	}{
		"MLP":             {layers.NewMLP(init, "mlp", 3, []int{4, 1}, 2, graph.Tanh), []int{5, 3}, []int{5, 2}, 6},
		"Dense on rank 3": {shared, []int{2, 4, 3}, []int{2, 4, 3}, 2},
		"shared weights":  {layers.Sequential{shared, layers.Dropout(0.5), layers.Residual{Layer: shared}}, []int{5, 3}, []int{5, 3}, 2},
		"frozen":          {layers.Sequential{layers.Freeze(layers.NewDense(init, "d", 2, 3, 1)), shared}, []int{1, 2}, []int{1, 3}, 2},
		"LayerNorm":       {layers.NewLayerNorm(init, "n", 3), []int{2, 2, 3}, []int{2, 2, 3}, 2},
		"BatchNorm":       {layers.NewBatchNorm(init, "n", 3), []int{4, 3}, []int{4, 3}, 2},
		"BatchNorm, 4-D":  {layers.NewBatchNorm(init, "n", 2), []int{2, 2, 2, 3}, []int{2, 2, 2, 3}, 2},
		"down":            {layers.Sequential{layers.NewConv2D(init, "c", 2, 3, 3, graph.Window{Padding: 1}), layers.MaxPool2D(2), layers.Reshape(-1)}, []int{2, 2, 4, 4}, []int{2, 12}, 2},
		"up":              {layers.Sequential{layers.NewConvTranspose2D(init, "c", 2, 1, 4, up), layers.MeanPool2D(3)}, []int{1, 2, 3, 3}, []int{1, 1, 2, 2}, 2},
		"no bias":         {&layers.Dense{Weight: shared.Weight}, []int{2, 3}, []int{2, 3}, 1},
		"RMSNorm":         {layers.NewRMSNorm(init, "n", 3), []int{2, 2, 3}, []int{2, 2, 3}, 1},
		"GroupNorm":       {layers.NewGroupNorm(init, "n", 2, 4), []int{2, 4, 3}, []int{2, 4, 3}, 2},
		"Conv, 1-D":       {layers.NewConv(init, "c", 2, 3, []int{3}, graph.ConvOptions{Stride: []int{2}}), []int{2, 2, 7}, []int{2, 3, 3}, 2},
		"Conv, grouped":   {layers.NewConv(init, "c", 4, 2, []int{1, 2}, graph.ConvOptions{Groups: 2}), []int{1, 4, 2, 3}, []int{1, 2, 2, 2}, 2},
		"Upsample":        {layers.Upsample(2), []int{1, 2, 3}, []int{1, 2, 6}, 0},
		"Sinusoidal":      {layers.Sinusoidal(4), []int{2, 3}, []int{2, 3, 4}, 0},
		"attention":       {causal(layers.NewMultiHeadAttention(init, "a", 4, 2)), []int{2, 3, 4}, []int{2, 3, 4}, 4},
		"transformer":     {layers.NewTransformerBlock(init, "b", 4, 2, 5, graph.GELU), []int{2, 3, 4}, []int{2, 3, 4}, 12},
		"LSTM":            {layers.NewLSTM(init, "l", 2, 3), []int{2, 3, 2}, []int{2, 3, 3}, 4},
		"GRU":             {layers.NewGRU(init, "l", 2, 3), []int{2, 3, 2}, []int{2, 3, 3}, 4},
		"SpectralNorm":    {layers.NewSpectralNorm(init, layers.NewDense(init, "d", 4, 2, 1)), []int{2, 4}, []int{2, 2}, 2},
		"UNet":            {shaken(conditioned{layers.NewUNet(init, "u", 1, []int{2, 3}, 2, 3)}), []int{2, 1, 3, 4}, []int{2, 2, 3, 4}, 50},
	} {
		if err := graphtest.CheckLayer(c.layer, c.in...); err != nil || len(graph.Trainable(c.layer.Params())) != c.trainable {
			t.Errorf("%s: %d trainable parameters, %v", name, len(graph.Trainable(c.layer.Params())), err)
		}
		if out, err := forward(c.layer, dense.New(tensor.Float64, c.in...)); err != nil || !slices.Equal(out[0].Shape(), c.out) {
			t.Errorf("%s: got %v, %v; want the shape %v", name, out, err, c.out)
		}
	}
}

func TestEmbedding(t *testing.T) {
	e, indices := layers.NewEmbedding(seeded(), "e", 3, 2), dense.Wrap([]float64{2, 0, 2}, 1, 3)
	table := e.Table.Value.Float64s()
	if out, err := forward(e, indices); err != nil || !slices.Equal(out[0].Float64s(), slices.Concat(table[4:], table[:2], table[4:])) {
		t.Errorf("got %v, %v", out, err)
	}
	if err := graphtest.CheckGradients(func(g *graph.Graph) *graph.Node { return e.Forward(graph.Constant(g, indices)) }, e.Table); err != nil {
		t.Error(err)
	}
}

func TestNormalisationValues(t *testing.T) {
	x, batch := dense.Wrap([]float64{1, 10, 3, 30}, 2, 2), layers.NewBatchNorm(seeded(), "n", 2)
	check := func(what string, l layers.Layer, training bool, x *tensor.Dense, want ...float64) {
		t.Helper()
		if got, err := graph.MapRows(graph.Options{Training: training}, nil, x, l.Forward); err != nil || !floats.EqualApprox(got.Float64s(), want, 1e-4) {
			t.Errorf("%s: got %v, %v; want %v", what, got, err, want)
		}
	}
	check("LayerNorm", layers.NewLayerNorm(seeded(), "n", 2), false, x, -1, 1, -1, 1)
	check("BatchNorm in training", batch, true, x, -1, -1, 1, 1)
	// The running means are now 0.2 and 2, and the variances 0.9 + 0.1·2 and 0.9 + 0.1·200.
	running := []float64{0.8 / math.Sqrt(1.1), 8 / math.Sqrt(20.9), 2.8 / math.Sqrt(1.1), 28 / math.Sqrt(20.9)}
	check("on one row", batch, true, dense.Strip(x, 0, 1), running[:2]...)
	check("in evaluation", batch, false, x, running...)
	batch.Fixed = true
	check("fixed", batch, true, x, running...)

	twice := layers.NewBatchNorm(seeded(), "n", 2)
	check("used twice", layers.Sequential{twice, twice}, true, x, -1, -1, 1, 1)
	if got := twice.Mean.Value.Float64s(); !floats.EqualApprox(got, []float64{0.18, 1.8}, 1e-12) {
		t.Errorf("after means of (2, 20) and then 0, the running mean is %v", got)
	}
}

func TestInitialisers(t *testing.T) {
	init := seeded()
	for want, p := range map[float64]*graph.Param{
		3: init.Uniform("uniform", 3, 100, 100), 2.0 / 300: init.Glorot("glorot", 100, 200),
		2.0 / 90: layers.NewConv2D(init, "conv", 10, 100, 3, graph.Window{}).Filters, 1.0 / 400: init.On(riemann.Stiefel{}, "on", 400, 20),
	} {
		if got := stat.Variance(p.Value.Float64s(), nil); math.Abs(got-want) > 0.05*want {
			t.Errorf("%s has variance %g, want %g", p.Name, got, want)
		}
	}
}

func TestMLPStartsAtTheRightScale(t *testing.T) {
	params := layers.NewMLP(seeded(), "net", 100, []int{200}, 100, graph.ReLU).Params()
	for i, want := range []float64{2.0 / 100, 0, 1.0 / 200, 0} {
		if got := stat.Variance(params[i].Value.Float64s(), nil); math.Abs(got-want) > 0.05*want {
			t.Errorf("%s has variance %g, want %g", params[i].Name, got, want)
		}
	}
}

func TestMistakesNameTheLayerAndLine(t *testing.T) {
	for want, l := range map[string]layers.Layer{
		"layers.MLP.Forward: MatMul: the shapes are (1, 2) and (3, 4)": layers.NewMLP(seeded(), "net", 3, nil, 4, graph.ReLU),
		"(1, 2), does not match n.scale":                               layers.NewLayerNorm(seeded(), "n", 1),
		"must keep the shape":                                          layers.Residual{Layer: layers.NewDense(seeded(), "d", 2, 1, 1)},
		"3 groups do not divide the 2 channels of n.scale":             layers.NewGroupNorm(seeded(), "n", 3, 2),
		"want N×L×width, and a number of heads":                        layers.NewMultiHeadAttention(seeded(), "a", 2, 1),
		"want sequences as N×L×width":                                  layers.NewLSTM(seeded(), "l", 2, 3),
		"parameter l.hh.weight has no value":                           layers.NewGRU(seeded(), "l", 2, 0),
		"need an even width":                                           layers.Sinusoidal(3),
		"parameter n.scale.u has no value":                             layers.NewSpectralNorm(seeded(), layers.NewRMSNorm(seeded(), "n", 2)),
		"want a row for each image": layers.Activation(func(x *graph.Node) *graph.Node {
			return layers.NewUNet(seeded(), "u", 1, []int{2}, 1, 2).Forward(x, graph.Reshape(x, -1))
		}),
		"parameter d.weight has no value": layers.NewDense(seeded(), "d", 2, -1, 1),
	} {
		if _, err := forward(l, dense.New(tensor.Float64, 1, 2)); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "layers_test.go:") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
