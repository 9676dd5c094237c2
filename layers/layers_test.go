package layers_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers"
)

func seeded() layers.Init {
	return layers.Init{Dtype: tensor.Float64, Rand: rand.New(rand.NewPCG(1, 2))}
}

func forward(l layers.Layer, x *tensor.Dense) ([]*tensor.Dense, error) {
	return graph.NewFunction(graph.Native, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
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

func TestLayerGradients(t *testing.T) {
	init := seeded()
	shared := layers.NewDense(init, "shared", 3, 3, 1)
	for name, c := range map[string]struct {
		layer  layers.Layer
		params int
	}{
		"MLP":            {layers.NewMLP(init, "mlp", 3, []int{4, 1}, 2, graph.Tanh), 6},
		"shared weights": {layers.Sequential{shared, layers.Activation(graph.Sigmoid), shared}, 2},
	} {
		x, params := graphtest.Normal("x", init.Rand, 5, 3), c.layer.Params()
		err := graphtest.CheckGradients(func(g *graph.Graph) *graph.Node { return c.layer.Forward(x.Node(g)) }, append(params, x)...)
		if err != nil || len(params) != c.params {
			t.Errorf("%s: %d parameters, %v", name, len(params), err)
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
		"parameter d.weight has no value":                              layers.NewDense(seeded(), "d", 2, -1, 1),
	} {
		if _, err := forward(l, dense.New(tensor.Float64, 1, 2)); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "layers_test.go:") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
