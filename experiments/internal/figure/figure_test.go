package figure_test

import (
	"bytes"
	"image/png"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/experiments/internal/figure"
	"github.com/reef/reef/internal/dense"
)

func TestAModelGetsTheFiguresThatSuitIt(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		width                        int
		image                        []int
		samples, marginal, neighbour bool
		classes                      []string
		want                         []string
	}{
		{width: 3},
		{width: 1, samples: true, marginal: true, want: []string{"samples"}},
		{width: 3, samples: true, marginal: true, want: []string{"samples", "density"}},
		{width: 3, classes: []string{"a", "b"}, want: []string{"classes"}},
		{width: 4, image: []int{2, 2}, classes: []string{"a", "b"}, want: []string{"classes", "data"}},
		{width: 4, image: []int{2, 2}, want: []string{"data"}},
		{width: 4, image: []int{2, 2}, samples: true, neighbour: true, want: []string{"samples", "data", "neighbours"}},
	} {
		draw := func(n int) *tensor.Dense { return dense.Generate(tensor.Float64, rng.Float64, n, c.width) }
		config := data.DefaultConfig()
		config.Tensor = draw(50)
		config.Shape = c.image
		set, err := data.Load(config, 1, tensor.Float64)
		if err != nil {
			t.Fatal(err)
		}
		m := figure.Model{Canvas: figure.Canvas{Space: set.Space, Preview: set.Train}}
		if c.samples {
			m.Sample = func(n int) (*tensor.Dense, error) { return draw(n), nil }
		}
		if c.classes != nil {
			m.Space.Classes, m.SampleClass = c.classes, func(_, n int) (*tensor.Dense, error) { return draw(n), nil }
		}
		if c.marginal {
			m.Marginal = func(*tensor.Dense) (func(u, v float64) float64, error) {
				return func(u, v float64) float64 { return math.Exp(-u*u - v*v) }, nil
			}
		}
		if c.neighbour {
			m.Sampled, m.Nearest = set.Train, set.Train
		}
		figures, err := figure.Of(m)
		var names []string
		for _, f := range figures {
			var encoded bytes.Buffer
			if err := f.Drawing.Encode(&encoded, "png"); err != nil {
				t.Fatal(err)
			}
			if _, err := png.Decode(&encoded); err != nil || f.Title == "" || f.Caption == "" {
				t.Errorf("%s lacks words, or is no PNG: %v", f.Name, err)
			}
			names = append(names, f.Name)
		}
		if err != nil || !slices.Equal(names, c.want) {
			t.Errorf("%+v: got %q, %v", c, names, err)
		}
	}
}
