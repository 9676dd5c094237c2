package layers_test

import (
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/alloctest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers"
)

func function(formula func(x node) node) *graph.Function {
	return graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []node) []node { return []node{formula(in[0])} })
}

// items returns items from to to of one sequence.
func items(x *tensor.Dense, from, to int) *tensor.Dense {
	return dense.View(dense.Strip(dense.View(x, x.Shape()[1:]...), from, to), 1, to-from, x.Shape()[2])
}

func TestCacheGivesWhatTheWholeSequenceDoes(t *testing.T) {
	const length = 9
	for dtype, tolerance := range map[tensor.Dtype]float64{tensor.Float32: 1e-5, tensor.Float64: 1e-12} {
		init := seeded()
		init.Dtype = dtype
		block, x := layers.NewTransformerBlock(init, "b", 8, 2, 6, graph.GELU), init.Normal("", 1, 1, length, 8).Value
		causal(block.Attention)
		for _, kept := range []int{3, length, 20} {
			window := dense.New(tensor.Float64, length, length)
			for at := range length * length {
				if at/length-at%length <= kept {
					window.Float64s()[at] = 1
				}
			}
			want := must(function(func(x node) node {
				return block.Attend(x, layers.AttendOptions{Mask: graph.Constant(x.Graph(), window)})
			}).Run(x))[0]

			cache := block.Attention.NewCache(1, kept)
			step := function(func(x node) node { return block.Attend(x, layers.AttendOptions{Cache: cache}) })
			for _, cuts := range [][]int{{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, {0, 3, 4, 5, 6, 7, 8, 9}} { // the second starts with a prompt
				cache.Reset()
				for i, to := range cuts[1:] {
					got := must(step.Run(items(x, cuts[i], to)))[0]
					if !floats.EqualApprox(dense.Float64s(got), dense.Float64s(items(want, cuts[i], to)), tolerance) {
						t.Errorf("%v, a cache of %d: items %d to %d differ", dtype, kept, cuts[i], to)
					}
				}
			}
			one := []*tensor.Dense{items(x, 0, 1)}
			if alloctest.Warm(func() { must(step.Run(one...)) }) > 0 {
				t.Error("a warm step allocates")
			}
		}
	}
}

func TestCacheTakesAMaskAndRefusesMistakes(t *testing.T) {
	a, x := causal(layers.NewMultiHeadAttention(seeded(), "a", 4, 2)), seeded().Normal("", 1, 1, 3, 4).Value
	masked := func(cache *layers.Cache, mask ...float64) []float64 {
		return must(function(func(x node) node {
			return a.Attend(x, layers.AttendOptions{Cache: cache, Mask: graph.Constant(x.Graph(), dense.Wrap(mask, 1, 1, 1, len(mask)))})
		}).Run(x))[0].Float64s()
	}
	if !floats.EqualApprox(masked(a.NewCache(1, 2), 1, 1, 1, 0, 1), masked(nil, 1, 0, 1), 1e-12) {
		t.Error("an empty cache changes what a mask shows")
	}
	for want, options := range map[string]func(x node) layers.AttendOptions{
		"the cache is for 2 sequences": func(node) layers.AttendOptions { return layers.AttendOptions{Cache: a.NewCache(2, 5)} },
		"cache.keys has no value":      func(node) layers.AttendOptions { return layers.AttendOptions{Cache: a.NewCache(1, 0)} },
		"not both":                     func(x node) layers.AttendOptions { return layers.AttendOptions{Cache: a.NewCache(1, 5), Memory: x} },
	} {
		_, err := function(func(x node) node { return a.Attend(x, options(x)) }).Run(x)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
