package graph_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

var windows = []graph.Window{{}, {Padding: 1}, {Padding: 2, Dilation: 2}, {Stride: 2}, {Stride: 2, Padding: 1, Dilation: 2}, {Stride: 3, Padding: 2}}

// convolve is the definition, in loops.
func convolve(x, filters *tensor.Dense, w graph.Window) (y []float64) {
	s, f, stride, dilation := x.Shape(), filters.Shape(), max(1, w.Stride), max(1, w.Dilation)
	for image := range s[0] * f[0] {
		n, o := image/f[0], image%f[0]
		for top := -w.Padding; top+dilation*(f[2]-1) < s[2]+w.Padding; top += stride {
			for left := -w.Padding; left+dilation*(f[3]-1) < s[3]+w.Padding; left += stride {
				sum := 0.0
				for tap := range f[1] * f[2] * f[3] {
					c, i, j := tap/(f[2]*f[3]), top+dilation*(tap/f[3]%f[2]), left+dilation*(tap%f[3])
					if i >= 0 && i < s[2] && j >= 0 && j < s[3] {
						sum += dense.At(x, ((n*s[1]+c)*s[2]+i)*s[3]+j) * dense.At(filters, o*f[1]*f[2]*f[3]+tap)
					}
				}
				y = append(y, sum)
			}
		}
	}
	return y
}

func TestConvolutionMatchesItsDefinitionAndItsTransposeIsItsAdjoint(t *testing.T) {
	next := seeded().NormFloat64
	for _, w := range windows {
		for _, shapes := range [][2][]int{{{1, 1, 5, 5}, {1, 1, 3, 3}}, {{2, 3, 5, 11}, {2, 3, 3, 1}}, {{30, 2, 23, 23}, {3, 2, 3, 3}}, {{2, 7, 5, 6}, {3, 7, 3, 2}}, {{2, 3, 4, 5}, {2, 3, 1, 1}}} {
			x, filters := dense.Generate(tensor.Float64, next, shapes[0]...), dense.Generate(tensor.Float64, next, shapes[1]...)
			out, err := graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []node) []node {
				y := graph.Conv2D(in[0], in[1], w)
				w.Extra = 2 // covers what the strides leave over
				back := graph.ConvTranspose2D(y, in[1], w)
				return []node{y, graph.Slice(graph.Slice(back, 2, 0, shapes[0][2]), 3, 0, shapes[0][3])}
			}).Run(x, filters)
			if err != nil {
				t.Fatal(err)
			}
			if !alike(out[0].Float64s(), convolve(x, filters, w), 1e-12) {
				t.Errorf("%+v on %v: the convolution differs", w, shapes)
			}
			if a, b := floats.Dot(out[1].Float64s(), x.Float64s()), dense.SquaredNorm(out[0]); math.Abs(a-b) > 1e-10*b {
				t.Errorf("%+v on %v: ⟨CᵀCx, x⟩ = %v, but ⟨Cx, Cx⟩ = %v", w, shapes, a, b)
			}
		}
	}
}

// The tensors are large enough to be joined, packed and fetched ahead in pieces.
func TestANetworkOnManyImagesAgreesWithTheTape(t *testing.T) {
	network := func(_ *graph.Graph, in []node) []node {
		h := graph.Concat(0, graph.Tanh(in[0]), graph.Square(in[0]))
		h = graph.Tanh(graph.Conv(h, in[1], graph.ConvOptions{Padding: []int{1}, Groups: 2}))
		h = graph.Conv(graph.Mul(h, graph.Sigmoid(h)), in[1], graph.ConvOptions{Stride: []int{2}, Groups: 2})
		loss := graph.Mean(graph.Sin(graph.MatMul(graph.Reshape(h, -1, 121), graph.Transpose(in[2]))))
		return append(graph.Gradients(loss, in...), loss)
	}
	next := seeded().NormFloat64
	in := []*tensor.Dense{dense.Generate(tensor.Float64, next, 9, 6, 24, 24), dense.Generate(tensor.Float64, next, 6, 3, 3, 3), dense.Generate(tensor.Float64, next, 250, 121)}
	got, err := graph.NewFunction(graph.Options{}, network).Run(in...)
	if err != nil {
		t.Fatal(err)
	}
	want, err := graph.NewFunction(graph.Options{Engine: graph.Tape}, network).Run(in...)
	if err != nil {
		t.Fatal(err)
	}
	for i := range want {
		if !floats.EqualApprox(dense.Float64s(got[i]), dense.Float64s(want[i]), 1e-10) {
			t.Errorf("output %d differs", i)
		}
	}
}

func TestImageGradients(t *testing.T) {
	for _, w := range windows {
		checkTwice(t, fmt.Sprintf("Conv2D %+v", w), func(in []node) node { return graph.Conv2D(in[0], in[1], w) }, []int{2, 2, 4, 5}, []int{3, 2, 2, 3})
		checkTwice(t, fmt.Sprintf("Conv2D to one channel %+v", w), func(in []node) node { return graph.Conv2D(in[0], in[1], w) }, []int{2, 3, 4, 5}, []int{1, 3, 2, 3})
		checkTwice(t, fmt.Sprintf("ConvTranspose2D %+v", w), func(in []node) node { return graph.ConvTranspose2D(in[0], in[1], w) }, []int{2, 2, 3, 2}, []int{2, 3, 2, 3})
	}
	checkTwice(t, "MaxPool2D", func(in []node) node { return graph.MaxPool2D(in[0], 3, 2) }, []int{1, 2, 5, 6})
	checkTwice(t, "MeanPool2D", func(in []node) node { return graph.MeanPool2D(in[0], 2, 1) }, []int{1, 1, 3, 4})
}

func TestPoolingValues(t *testing.T) {
	x := []float64{1, 2, 3, 4, 9, 8, 7, 6, 5, 9, 0, 0, 0, 0, 9}
	checkValues(t, []valueCase{
		{"MaxPool2D", func(x node) node { return graph.MaxPool2D(x, 2, 2) }, []int{1, 1, 3, 5}, x, []float64{8, 6}},
		{"MeanPool2D", func(x node) node { return graph.MeanPool2D(x, 2, 3) }, []int{1, 1, 3, 5}, x, []float64{4.5, 6.75}},
	})
}
