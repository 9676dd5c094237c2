package layers_test

import (
	"math"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/layers/flow"
	"github.com/reef/reef/layers/mixture"
)

type node = *graph.Node

var engines = []graph.Engine{graph.Native, graph.Tape}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func TestNormsAtTheirLimits(t *testing.T) {
	type v = []float64
	near := func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a/b-1) < 1e-4 }
	for dtype, e := range map[tensor.Dtype]struct{ top, whole float64 }{tensor.Float32: {3e38, 1 << 23}, tensor.Float64: {1.7e308, 1 << 52}} {
		type row struct{ x, y, slope v } // the slope is that of y₀, in the first items of x
		cases := []row{
			{slices.Repeat(v{e.whole, e.whole + 1}, 50), slices.Repeat(v{-1, 1}, 50), nil},
			{v{e.top, -e.top, -e.top}, v{math.Sqrt2, -1 / math.Sqrt2, -1 / math.Sqrt2}, nil},
			{v{0, 0, -e.top}, v{1 / math.Sqrt2, 1 / math.Sqrt2, -math.Sqrt2}, nil},
			{v{1, math.NaN()}, v{math.NaN(), math.NaN()}, nil},
		}
		for _, s := range []float64{1e6, 1e13, math.Sqrt(e.top), e.top / 100} {
			cases = append(cases, row{v{s, s, 3 * s, 3 * s}, v{-1, -1, 1, 1}, v{0.5 / s, -0.5 / s}})
		}
		for _, level := range []float64{4321.7, -0.1, 1e20, e.top} {
			cases = append(cases, row{slices.Repeat(v{level}, 100), make(v, 100), v{0.99 / math.Sqrt(1e-5)}})
		}
		init := layers.Init{Dtype: dtype}
		for _, c := range cases {
			n := len(c.x)
			for name, f := range map[string]func(node) node{
				"LayerNorm": layers.NewLayerNorm(init, "n", n).Forward,
				"BatchNorm": func(x node) node {
					y := layers.NewBatchNorm(init, "n", 2).Forward(graph.Broadcast(graph.Reshape(x, n, 1), n, 2))
					return graph.Reshape(graph.Slice(y, 1, 0, 1), n)
				},
			} {
				for _, engine := range engines {
					out := must(graph.NewFunction(graph.Options{Engine: engine, Training: true}, func(_ *graph.Graph, in []node) []node {
						y := f(in[0])
						return append(graph.Gradients(graph.Slice(y, 0, 0, 1), in[0]), y)
					}).Run(dense.From(dtype, c.x, n)))
					slope, y := dense.Float64s(out[0])[:len(c.slope)], dense.Float64s(out[1])
					if !slices.EqualFunc(y, c.y, near) || !slices.EqualFunc(slope, c.slope, near) {
						t.Errorf("%s of %v…, %s, %v: got %v and %v; want %v and %v", name, c.x[:2], engine, dtype, y, slope, c.y, c.slope)
					}
				}
			}
		}
	}
}

func TestRMSNormAtItsLimits(t *testing.T) {
	x := dense.From(tensor.Float32, []float64{3e38, -3e38, 0, 0, 1e20, 1e20}, 3, 2)
	y := must(forward(layers.NewRMSNorm(layers.Init{Dtype: tensor.Float32}, "n", 2), x))[0]
	if !slices.Equal(y.Float32s(), []float32{1, -1, 0, 0, 1, 1}) {
		t.Errorf("got %v", y)
	}
}

func TestSpectralNormStartsFromZeros(t *testing.T) {
	d := layers.NewDense(seeded(), "d", 2, 2, 0)
	s, x := layers.NewSpectralNorm(seeded(), d), dense.Wrap([]float64{1, 1}, 1, 2)
	for _, c := range []struct{ weight, want []float64 }{{[]float64{0, 0, 0, 0}, []float64{0, 0}}, {[]float64{4, 0, 0, 0}, []float64{1, 0}}} {
		dense.Write(d.Weight.Value, 0, c.weight)
		y := must(graph.MapRows(graph.Options{Training: true}, nil, x, s.Forward))
		if !slices.Equal(y.Float64s(), c.want) {
			t.Errorf("the weight %v gives %v, want %v", c.weight, y, c.want)
		}
	}
}

func TestStartsAtTheirLimits(t *testing.T) {
	init := layers.Init{Dtype: tensor.Float32}
	batch, x := layers.NewBatchNorm(init, "n", 1), dense.From(tensor.Float32, []float64{1e15, 3e15}, 2, 1)
	must(graph.MapRows(graph.Options{Training: true}, nil, x, batch.Forward))
	act := flow.NewActNorm(init, "n", 2)
	if err := flow.Start(act, dense.From(tensor.Float32, slices.Repeat([]float64{4321.7, 1e30, 4321.7, 3e30}, 50), 100, 2)); err != nil {
		t.Fatal(err)
	}
	plu := must(layers.NewInvertible(seeded(), "m", layers.PLU, 1))
	if err := plu.Set(dense.Wrap([]float64{1e-320}, 1, 1)); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ got, want float64 }{
		"running mean":      {dense.At(batch.Mean.Value, 0), 2e14},
		"running variance":  {dense.At(batch.Variance.Value, 0), 2e29},
		"ActNorm's centre":  {dense.At(act.Shift.Value, 0) + float64(float32(4321.7)), 0},
		"ActNorm's scale":   {dense.At(act.LogScale.Value, 1), -math.Log(1e30)},
		"a subnormal pivot": {dense.At(plu.Params()[3].Value, 0), -736.82724},
	} {
		if !(math.Abs(c.got-c.want) <= 1e-6*math.Abs(c.want)) {
			t.Errorf("%s is %v, want %v", name, c.got, c.want)
		}
	}
}

func TestAMixtureWithAWeightOfZero(t *testing.T) {
	for _, form := range []mixture.Form{mixture.Diagonal, mixture.Full, mixture.SPD} {
		for _, engine := range engines {
			loss := func(k int) []*tensor.Dense {
				m := must(mixture.New(form, tensor.Float32, k, 2))
				logits := m.Params()[slices.IndexFunc(m.Params(), func(p *graph.Param) bool { return p.Name == "logits" })]
				dense.Write(logits.Value, 0, []float64{0, math.Inf(-1)}[:k])
				return must(graph.NewFunction(graph.Options{Engine: engine}, func(g *graph.Graph, in []node) []node {
					loss := graph.Sum(m.Loss(in[0], mixture.Prior{Means: 1}, 10))
					return append([]node{loss}, graph.Gradients(loss, graph.Nodes(g, graph.Trainable(m.Params()))...)...)
				}).Run(dense.From(tensor.Float32, []float64{1, 2}, 1, 2)))
			}
			got, want := loss(2), loss(1)
			if graph.Item(got[0]) != graph.Item(want[0]) || slices.ContainsFunc(got, func(t *tensor.Dense) bool { return !dense.AllFinite(t) }) {
				t.Errorf("%s, %s: got %v; want the loss %v, and finite gradients", form, engine, got, want[0])
			}
		}
	}
}

// A formula is a layer made of its parts.
type formula struct {
	layers.Activation
	params []*graph.Param
}

func (f formula) Params() []*graph.Param { return f.params }

// gradientLayer returns the gradients of Σ sin l(x), in x and the parameters, as one vector.
func gradientLayer(l layers.Layer) formula {
	return formula{func(x node) node {
		grads := graph.Gradients(graph.Sum(graph.Sin(l.Forward(x))), append(graph.Nodes(x.Graph(), graph.Trainable(l.Params())), x)...)
		for i, grad := range grads {
			grads[i] = graph.Reshape(grad, -1)
		}
		return graph.Concat(0, grads...)
	}, l.Params()}
}

func TestSecondDerivatives(t *testing.T) {
	init, table, images := seeded(), []int{3, 2}, []int{2, 2, 2, 2}
	check := func(name string, l layers.Layer, shape []int) {
		rng := seeded().Rand // its own, as the layers come in any order
		for _, p := range graph.Trainable(l.Params()) {
			dense.AddScaled(p.Value, dense.Generate(tensor.Float64, rng.NormFloat64, p.Value.Shape()...), 0.1)
		}
		if err := graphtest.CheckLayer(gradientLayer(l), shape...); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	fixed, embedding := layers.NewBatchNorm(init, "n", 2), layers.NewEmbedding(init, "e", 3, 2)
	fixed.Fixed = true
	network := mixture.NewNetwork(init, "n", 2, nil, 2, 2, graph.Tanh)
	for name, l := range map[string]layers.Layer{
		"MLP":             layers.NewMLP(init, "m", 2, []int{3}, 2, graph.GELU),
		"Residual":        layers.Residual{Layer: layers.Sequential{layers.NewDense(init, "d", 2, 2, 1), layers.Dropout(0.3)}},
		"Autoencoder":     layers.NewAutoencoder(init, "a", 2, []int{2, 1}),
		"LayerNorm":       layers.Sequential{layers.Activation(func(x node) node { return graph.Transpose(x) }), layers.NewLayerNorm(init, "n", 3)},
		"BatchNorm":       layers.NewBatchNorm(init, "n", 2),
		"fixed BatchNorm": fixed,
		"Orthonormalize":  layers.Activation(layers.Orthonormalize),
		"Embedding":       formula{func(x node) node { return graph.Mul(x, embedding.Forward(graph.Arange(x, 3))) }, embedding.Params()},
		"mixture.Network": formula{func(x node) node { return network.LogDensity(x, graph.Cos(x)) }, network.Params()},
	} {
		check(name, l, table)
	}
	for name, l := range map[string]layers.Layer{
		"BatchNorm of images": layers.NewBatchNorm(init, "n", 2),
		"down":                layers.Sequential{layers.NewConv2D(init, "c", 2, 1, 3, graph.Window{Padding: 1}), layers.MaxPool2D(2)},
		"up":                  layers.Sequential{layers.NewConvTranspose2D(init, "c", 2, 1, 2, graph.Window{}), layers.MeanPool2D(3)},
	} {
		check(name, l, images)
	}
	conv := func(out int) layers.Layer { return layers.NewConv2D(init, "c", 1, out, 1, graph.Window{}) }
	for name, l := range map[string]flow.Layer{
		"ActNorm":  flow.NewActNorm(init, "n", 2),
		"Coupling": flow.Sequential{flow.Coupling{Network: conv(2)}, flow.Swap{}, flow.Coupling{Network: conv(1), Additive: true}},
		"Split":    flow.Split{Prior: layers.Sequential{conv(2), layers.Activation(graph.Tanh)}, Rest: flow.Flat{Layer: flow.NewActNorm(init, "n", 4)}},
		"Logit":    flow.Sequential{flow.Squeeze{}, flow.Inverted{Layer: flow.Logit{}}},
		"free":     must(flow.NewMixing(init, "m", layers.Free, 2)),
		"PLU":      must(flow.NewMixing(init, "m", layers.PLU, 2)),
		"rotation": must(flow.NewMixing(init, "m", layers.Orthogonal, 2)),
	} {
		check(name, formula{func(x node) node { return flow.LogDensity(l, x) }, l.Params()}, images)
		check(name+" backwards", formula{func(x node) node {
			y, _ := l.Forward(x)
			return l.Inverse(graph.Scale(y, 0.5))
		}, l.Params()}, images)
	}
	for _, form := range []mixture.Form{mixture.Spherical, mixture.Diagonal, mixture.Tied, mixture.Full, mixture.Free, mixture.PLU, mixture.Orthogonal, mixture.SPD} {
		m := must(mixture.New(form, tensor.Float64, 2, 2))
		check(string(form), formula{func(x node) node {
			data := graph.Normal(x)
			return graph.Add(m.Loss(x, mixture.DefaultPrior(), 10), m.SlicedWasserstein(data, 2))
		}, m.Params()}, table)
	}
}
