package graph_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/internal/dense"
)

// BenchmarkCompile builds, differentiates and compiles an unrolled network with so many nodes before its gradients.
func BenchmarkCompile(b *testing.B) {
	for _, nodes := range []int{4000, 16_000, 100_000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			rng, all := rand.New(rand.NewPCG(1, 2)), 0
			for b.Loop() {
				params := []*graph.Param{graphtest.Normal("shared", rng, 16, 16)}
				err := graph.NewFunction(graph.Options{Training: true}, func(g *graph.Graph, in []node) []node {
					h := in[0]
					for len(g.AllNodes()) < nodes {
						bias := graphtest.Normal(fmt.Sprint("bias", len(params)), rng, 1, 16)
						h = graph.Add(h, graph.Mul(h, graph.Tanh(graph.Add(graph.MatMul(h, params[0].Node(g)), bias.Node(g)))))
						params = append(params, bias)
					}
					grads := graph.Gradients(graph.Sum(h), graph.Nodes(g, params)...)
					all = len(g.AllNodes())
					return grads
				}).Compile(dense.New(tensor.Float64, 4, 16))
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(all), "nodes")
		})
	}
}

// BenchmarkLengths runs attention written out, with its gradients, at every length to 128, and reports the memory that the function keeps.
func BenchmarkLengths(b *testing.B) {
	for b.Loop() {
		before := liveMB()
		f := graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []node) []node {
			h := in[0]
			for range 4 {
				h = graph.Add(h, graph.GELU(graph.MatMul(graph.Softmax(graph.MatMul(h, graph.Transpose(h)), -1), h)))
			}
			return graph.Gradients(graph.Sum(h), in...)
		})
		for length := 1; length <= 128; length++ {
			if _, err := f.Run(dense.New(tensor.Float32, 16, length, 32)); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(liveMB()-before, "live-MB")
		runtime.KeepAlive(f)
	}
}

// liveMB is the size of the heap after a collection.
func liveMB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

// BenchmarkGradient times a function with its gradients, and reports the memory that it keeps.
func BenchmarkGradient(b *testing.B) {
	conv := func(o graph.ConvOptions) func(in []node) node {
		return func(in []node) node { return graph.Conv(in[0], in[1], o) }
	}
	attend := func(in []node) node {
		return graph.Attention(in[0], in[1], in[2], graph.AttentionOptions{Causal: true})
	}
	for _, c := range []struct {
		name   string
		f      func(in []node) node
		shapes [][]int
	}{
		{"conv-512", conv(graph.ConvOptions{Padding: []int{1}}), [][]int{{64, 512, 8, 8}, {512, 512, 3, 3}}},
		{"depthwise", conv(graph.ConvOptions{Padding: []int{1}, Groups: 64}), [][]int{{32, 64, 28, 28}, {64, 1, 3, 3}}},
		{"attention-128", attend, slices.Repeat([][]int{{16, 4, 128, 32}}, 3)},
		{"attention-4096", attend, slices.Repeat([][]int{{4096, 64}}, 3)},
		{"attention-16384", attend, slices.Repeat([][]int{{16384, 64}}, 3)},
	} {
		b.Run(c.name, func(b *testing.B) {
			var inputs []*tensor.Dense
			for _, shape := range c.shapes {
				inputs = append(inputs, dense.Generate(tensor.Float32, seeded().NormFloat64, shape...))
			}
			before := liveMB()
			f := graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []node) []node {
				return graph.Gradients(graph.Sum(graph.Square(c.f(in))), in...)
			})
			for b.Loop() {
				if _, err := f.Run(inputs...); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(math.Max(0, liveMB()-before), "live-MB")
			runtime.KeepAlive(f)
		})
	}
}
