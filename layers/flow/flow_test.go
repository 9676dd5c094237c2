package flow_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/layers/flow"
	"github.com/reef/reef/layers/flow/flowtest"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func seeded() layers.Init {
	return layers.Init{Dtype: tensor.Float64, Rand: rand.New(rand.NewPCG(1, 2))}
}

func forward(l flow.Layer, x *tensor.Dense) []*tensor.Dense {
	return must(graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
		y, logDet := l.Forward(in[0])
		return []*graph.Node{y, logDet}
	}).Run(x))
}

func TestLayerLaws(t *testing.T) {
	init := seeded()
	conv := func(in, out int) layers.Layer {
		return layers.NewConv2D(init, "conv", in, out, 3, graph.Window{Padding: 1})
	}
	check := func(name string, l flow.Layer, shape ...int) {
		if err := flowtest.CheckLayer(l, shape...); err != nil {
			t.Errorf("%s on %v: %v", name, shape, err)
		}
	}
	for _, shape := range [][]int{{3}, {3, 4, 4}} {
		check("actnorm", flow.NewActNorm(init, "norm", 3), shape...)
		check("inverted", flow.Inverted{Layer: flow.NewActNorm(init, "norm", 3)}, shape...)
	}
	check("affine", flow.Coupling{Network: conv(1, 4)}, 3, 4, 4)
	check("additive", flow.Coupling{Network: conv(1, 2), Additive: true}, 3, 4, 4)
	check("dense", flow.Coupling{Network: layers.NewDense(init, "dense", 2, 6, 1)}, 5)
	check("spline", flow.SplineCoupling{Network: layers.NewDense(init, "dense", 2, 3*11, 1), Bins: 4, Bound: 1.5}, 5)
	check("spline", flow.SplineCoupling{Network: conv(1, 2*5), Bins: 2, Bound: 3}, 3, 2, 2)
	check("spline glow", must(flow.Glow{Levels: 1, Depth: 2, Width: 4, Mixing: layers.PLU, Bins: 3}.New(init, 3)), 3)
	check("swap", flow.Swap{}, 5)
	check("logit", flow.Inverted{Layer: flow.Logit{}}, 2, 2, 2)
	check("flat", flow.Flat{Layer: flow.NewActNorm(init, "norm", 8)}, 2, 2, 2)
	check("squeeze", flow.Squeeze{}, 2, 4, 6)
	check("split", flow.Split{Prior: conv(2, 4), Rest: flow.NewActNorm(init, "norm", 2)}, 4, 2, 3)
	for _, form := range []layers.MatrixForm{layers.Free, layers.PLU, layers.Orthogonal} {
		for _, shape := range [][]int{{5}, {1, 4, 4}, {3, 4, 4}} {
			check(string(form), must(flow.NewMixing(init, "mixing", form, shape[0])), shape...)
			check("glow "+string(form), must(flow.Glow{Levels: 2, Depth: 1, Dense: 1, Width: 9, Mixing: form, Additive: form == layers.PLU}.New(init, shape...)), shape...)
		}
	}
}

// faulty doubles its input, and has one thing wrong.
type faulty struct{ logDet, back, leak float64 }

func (faulty) Params() []*graph.Param { return nil }

func (f faulty) Forward(x *graph.Node) (y, logDet *graph.Node) {
	return graph.Add(graph.Scale(x, 2), graph.Scale(graph.Mean(x, 0), 2*f.leak)), graph.Scalar(x, f.logDet)
}

func (f faulty) Inverse(y *graph.Node) *graph.Node {
	return graph.Scale(graph.Sub(y, graph.Scale(graph.Mean(y, 0), f.leak/(1+f.leak))), f.back)
}

func TestTheLawsCatchFaults(t *testing.T) {
	for want, l := range map[string]faulty{"the Jacobian has 2.079": {math.Ln2, 0.5, 0}, "away from x": {3 * math.Ln2, 1, 0}, "another row": {3 * math.Ln2, 0.5, 1}} {
		if err := flowtest.CheckLayer(l, 3); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestStartStandardisesEachChannelAndSparesAConstantOne(t *testing.T) {
	init := seeded()
	for _, dtype := range []tensor.Dtype{tensor.Float32, tensor.Float64} {
		init.Dtype = dtype
		x := dense.Generate(dtype, func() float64 { return 7 + 3*init.Rand.NormFloat64() }, 50, 2, 2, 2)
		for i := range 50 {
			dense.Write(x, 8*i, []float64{0.1, 0.1, 0.1, 0.1})
		}
		second := flow.NewActNorm(init, "second", 2)
		l := flow.Sequential{flow.NewActNorm(init, "first", 2), second}
		if err := flow.Start(l, x); err != nil {
			t.Fatal(err)
		}
		out := forward(l, x)
		var sums, squares [2]float64
		for i, v := range dense.Float64s(out[0]) {
			sums[i/4%2], squares[i/4%2] = sums[i/4%2]+v/200, squares[i/4%2]+v*v/200
		}
		got := slices.Concat(sums[:], squares[:], dense.Float64s(second.LogScale.Value)) // the second sees what the first gives
		if !floats.EqualApprox(got, []float64{0, 0, 0, 1, 0, 0}, 1e-5) || math.Abs(graph.Item(out[1])+4*math.Log(3)) > 0.5 {
			t.Errorf("%v: means, mean squares and later scales %v; log-determinant %v", dtype, got, graph.Item(out[1]))
		}
	}
}

func TestSqueezeOrdersChannelsAsPixelUnshuffle(t *testing.T) {
	got := forward(flow.Squeeze{}, dense.Wrap([]float64{0, 1, 2, 3, 4, 5, 6, 7}, 1, 1, 2, 4))[0]
	if !slices.Equal(got.Float64s(), []float64{0, 2, 1, 3, 4, 6, 5, 7}) || !dense.SameShape(got.Shape(), []int{1, 4, 1, 2}) {
		t.Errorf("got %v", got)
	}
}

func TestTheDensityIntegratesToOneAndHasGradients(t *testing.T) {
	const cells, reach = 400, 24.0
	init := seeded()
	l := must(flow.Glow{Levels: 1, Depth: 2, Width: 4, Mixing: layers.PLU}.New(init, 2))
	params := graph.Trainable(l.Params())
	for _, p := range params {
		dense.AddScaled(p.Value, graphtest.Normal("", init.Rand, p.Value.Shape()...).Value, 0.1)
	}
	var grid []float64
	for i := range cells * cells {
		grid = append(grid, reach*((float64(i/cells)+0.5)/cells-0.5), reach*((float64(i%cells)+0.5)/cells-0.5))
	}
	logs := must(graph.MapRows(graph.Options{}, nil, dense.Wrap(grid, cells*cells, 2), func(x *graph.Node) *graph.Node { return flow.LogDensity(l, x) }))
	if mass := math.Exp(floats.LogSumExp(logs.Float64s())) * reach * reach / cells / cells; math.Abs(mass-1) > 1e-3 {
		t.Errorf("the mass is %v", mass)
	}
	x := graphtest.Normal("x", init.Rand, 3, 2)
	if err := graphtest.CheckGradients(func(g *graph.Graph) *graph.Node { return flow.LogDensity(l, x.Node(g)) }, append(params, x)...); err != nil {
		t.Error(err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	glow := flow.Glow{Levels: 3, Depth: 1, Width: 4, Mixing: layers.Free}
	_, odd := glow.New(seeded(), 1, 28, 28)
	_, narrow := glow.New(seeded(), 1)
	for want, err := range map[string]error{
		"multiple of 8": odd, "two columns": narrow,
		"(2, 1)":    flow.Start(flow.Coupling{Network: layers.NewDense(seeded(), "half", 2, 2, 1)}, dense.New(tensor.Float64, 2, 4)),
		"no axis 2": flow.Start(flow.Squeeze{}, dense.New(tensor.Float64, 2, 4)),
		"(1, 4, 1)": flow.Start(flow.NewActNorm(seeded(), "norm", 3), dense.New(tensor.Float64, 2, 4)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
