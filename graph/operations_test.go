package graph_test

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

// A sampler makes constants whose items are −0.5, 1.25, 0.25, −0.75, 1, 0, …: ((7i + 3) mod 11 − 5)/4.
type sampler func(shape ...int) node

func withSampler(f func(s sampler) node) func(like node) node {
	return func(like node) node {
		return f(func(shape ...int) node {
			items := make([]float64, volume(shape))
			for i := range items {
				items[i] = float64((7*i+3)%11-5) / 4
			}
			return constant(like, shape, items...)
		})
	}
}

// flatPair lists the items of both results of an operation.
func flatPair(a, b node) node { return graph.Concat(0, graph.Reshape(a, -1), graph.Reshape(b, -1)) }

func attending(q, k, v node, causal bool, mask node) node {
	return graph.Attention(q, k, v, graph.AttentionOptions{Causal: causal, Mask: mask})
}

// The numbers are PyTorch's, with the signs of eigenvectors and of Q and R as their documentation here gives them.
func TestOperationsGiveKnownValues(t *testing.T) {
	for name, c := range map[string]struct {
		f    func(s sampler) node
		want []float64
	}{
		"Attention":                        {func(s sampler) node { return attending(s(2, 2), s(3, 2), s(3, 2), false, nil) }, []float64{-0.20540955, 0.8687043, 0.41803342, -0.17917777}},
		"Attention, causal":                {func(s sampler) node { return attending(s(2, 2), s(3, 2), s(3, 2), true, nil) }, []float64{-0.4131587, 1.0184232, 0.41803342, -0.17917777}},
		"Attention, causal, with few keys": {func(s sampler) node { return attending(s(3, 2), s(2, 2), s(2, 2), true, nil) }, []float64{0, 0, -0.5, 1.25, -0.027829928, -0.0091201919}},
		"Attention, masked": {func(s sampler) node {
			return attending(s(2, 2), s(3, 2), s(3, 2), false, constant(s(), []int{2, 3}, 1, 0, 1, 0, 0, 0))
		}, []float64{-0.25531793, 1.0460983, 0, 0}},
		"Attention, scaled": {func(s sampler) node {
			return graph.Attention(s(2, 2), s(3, 2), s(3, 2), graph.AttentionOptions{Scale: 2})
		}, []float64{-0.48312656, 1.2316186, 0.46811673, -0.46942423}},
		"Conv of sequences": {func(s sampler) node {
			return graph.Conv(s(1, 4, 5), s(2, 2, 2), graph.ConvOptions{Stride: []int{2}, Padding: []int{1}, Dilation: []int{2}, Groups: 2})
		}, []float64{2.3125, -1.625, 0.3125, 0, 0.0625, -0.5}},
		"Conv, depthwise": {func(s sampler) node {
			return graph.Conv(s(1, 2, 3, 4), s(2, 1, 2, 2), graph.ConvOptions{Stride: []int{1, 2}, Padding: []int{0, 1}, Dilation: []int{2, 1}, Groups: 2})
		}, []float64{-0.4375, -1, 0.25, -0.9375, -0.625, -0.25}},
		"ConvTranspose of sequences": {func(s sampler) node {
			return graph.ConvTranspose(s(1, 4, 2), s(4, 1, 3), graph.ConvOptions{Stride: []int{2}, Padding: []int{1}, Extra: []int{1}, Groups: 2})
		}, []float64{-0.375, -0.1875, 0.8125, 0.3125, 0.25, -0.6875, 0.375, -0.375}},
		"ConvTranspose of images": {func(s sampler) node {
			return graph.ConvTranspose(s(1, 2, 2, 2), s(2, 1, 2, 2), graph.ConvOptions{Stride: []int{2, 1}, Padding: []int{1, 0}, Extra: []int{1, 0}, Dilation: []int{1, 2}})
		}, []float64{-1.125, 0.3125, 1.125, -0.9375, -1.125, 1.125, 0.3125, -0.9375, 1.0625, -0.9375, -0.9375, 1.125}},
		"TakeAlong": {func(s sampler) node { return graph.TakeAlong(s(2, 3), constant(s(), []int{2, 2}, 2, 2, 0, 1), 1) }, []float64{0.25, 0.25, -0.75, 1}},
		"ScatterAdd": {func(s sampler) node {
			return graph.ScatterAdd(s(2, 3), constant(s(), []int{2, 2}, 2, 2, 0, 1), s(2, 2), 1)
		}, []float64{-0.5, 1.25, 1, -0.5, 0.25, 0}},
		"Upsample": {func(s sampler) node { return graph.Upsample(s(1, 1, 2, 2), 1, 2) }, []float64{-0.5, -0.5, 1.25, 1.25, 0.25, 0.25, -0.75, -0.75}},
		"CumSum":   {func(s sampler) node { return graph.CumSum(s(2, 3), 1) }, []float64{-0.5, 0.75, 1, -0.75, 0.25, 0.25}},
		"Sort":     {func(s sampler) node { return graph.Sort(s(2, 3), 1) }, []float64{-0.5, 0.25, 1.25, -0.75, 0, 1}},
		"TopK":     {func(s sampler) node { return flatPair(graph.TopK(s(2, 3), 1, 2)) }, []float64{1.25, 0.25, 1, 0, 1, 2, 1, 2}},
		"Einsum":   {func(s sampler) node { return graph.Einsum("...ij,kj->...ki", s(2, 1, 3), s(2, 3)) }, []float64{1.875, 1.625, 1.625, 1.5625}},
		"trace":    {func(s sampler) node { return graph.Einsum("ii->", s(3, 3)) }, []float64{0.25}},
		"Stack":    {func(s sampler) node { return graph.Stack(-1, s(2), graph.Neg(s(2))) }, []float64{-0.5, 0.5, 1.25, -1.25}},
		"Flip":     {func(s sampler) node { return graph.Flip(s(2, 3), 1) }, []float64{0.25, 1.25, -0.5, 0, 1, -0.75}},
		"MatMul":   {func(s sampler) node { return graph.MatMul(s(2, 1, 1, 2), s(1, 2, 2, 1)) }, []float64{1.8125, -1.0625, -1.0625, 0.625}},
		"Std":      {func(s sampler) node { return graph.Std(s(2, 3), 1) }, []float64{0.71686044, 0.71686044}},
		"JVP": {func(s sampler) node {
			x := s(3)
			return graph.JVP(graph.Softmax(x, 0), []node{x}, []node{graph.Arange(x, 3)})
		}, []float64{-0.12691138, -0.081670338, 0.20858172}},
		"EigenSym": {func(s sampler) node { return flatPair(graph.EigenSym(s(3, 3))) }, []float64{-0.86715674, 0, 1.1171567,
			0.76678332, -0.63500064, 0.093901762, -0.22351935, -0.12700013, 0.96639023, 0.60173287, 0.76200076, 0.23931651}},
		"QR, tall": {func(s sampler) node { return flatPair(graph.QR(s(3, 2))) }, []float64{
			-0.43643578, 0.73844677, 0.21821789, -0.46737137, 0.87287156, 0.48606623, 1.1456439, -0.70920814, 0, 1.273587}},
		"QR, wide": {func(s sampler) node { return flatPair(graph.QR(s(2, 3))) }, []float64{
			-0.5547002, 0.83205029, -0.83205029, -0.5547002, 0.90138782, -1.5254255, -0.13867505, 0, 0.48536267, 0.20801257}},
	} {
		checkValues(t, []valueCase{{name, withSampler(c.f), []int{1}, []float64{0}, c.want}})
	}
}

func TestOperationsKeepTheirConventions(t *testing.T) {
	x, shape := []float64{2, math.NaN(), 1, 2}, []int{4}
	checkValues(t, []valueCase{
		{"ArgSort", func(x node) node { return graph.ArgSort(x, 0) }, shape, x, []float64{2, 0, 3, 1}},
		{"TopK", func(x node) node { return flatPair(graph.TopK(x, 0, 3)) }, shape, x, []float64{math.NaN(), 2, 2, 1, 0, 3}},
		{"Split", func(x node) node { return graph.Split(x, -1, 2)[1] }, shape, x, x[2:]},
		{"Slice but the last", func(x node) node { return graph.Slice(x, 0, 0, -1) }, shape, x, x[:3]},
		{"Slice of the last two", func(x node) node { return graph.Slice(x, 0, -2, 0) }, shape, x, x[2:]},
		{"Arange", func(x node) node { return graph.Arange(x, 3) }, shape, x, []float64{0, 1, 2}},
		{"Cast", func(x node) node { return graph.Cast(graph.Cast(x, tensor.Float32), tensor.Float64) }, []int{1}, []float64{1e300}, []float64{inf}},
		{"gradient of Std at 0", func(x node) node { return gradientOf(graph.Std(x), x) }, []int{2}, []float64{3, 3}, []float64{0, 0}},
	})
}

// mistakeIn returns the error of a formula.
func mistakeIn(f func(s sampler) node) string {
	_, err := evaluate(graph.Native, withSampler(f), dense.New(tensor.Float64, 1))
	return fmt.Sprint(err)
}

func TestBadArgumentsAreExplained(t *testing.T) {
	var plain graph.ConvOptions
	for want, f := range map[string]func(s sampler) node{
		`Attention: .*\(3\).*want \(L, D\)`:  func(s sampler) node { return attending(s(3), s(2, 3), s(2, 3), false, nil) },
		`Attention: .*\(2, 3\) and \(4, 3\)`: func(s sampler) node { return attending(s(2, 3), s(2, 3), s(4, 3), false, nil) },
		`Attention: the mask is \(2, 3\)`:    func(s sampler) node { return attending(s(2, 3), s(2, 3), s(2, 3), false, s(2, 3)) },
		`Attention: the mask is \(2\)`:       func(s sampler) node { return attending(s(2, 3), s(2, 3), s(2, 3), false, s(2)) },
		`Conv: .*filters of the same rank`:   func(s sampler) node { return graph.Conv(s(1, 2, 3), s(1, 2, 1, 1), plain) },
		`Conv: .*is the 2 channels`:          func(s sampler) node { return graph.Conv(s(1, 2, 3), s(1, 3, 1), plain) },
		`Conv: .*4 taps does not fit`:        func(s sampler) node { return graph.Conv(s(1, 2, 3), s(1, 2, 4), plain) },
		`Conv: .*groups that divides`:        func(s sampler) node { return graph.Conv(s(1, 2, 3), s(3, 1, 1), graph.ConvOptions{Groups: 2}) },
		`Conv: .*none negative`:              func(s sampler) node { return graph.Conv(s(1, 2, 3), s(1, 2, 1), graph.ConvOptions{Stride: []int{-1}}) },
		`ConvTranspose: .*leaves nothing`: func(s sampler) node {
			return graph.ConvTranspose(s(1, 2, 3), s(2, 1, 1), graph.ConvOptions{Padding: []int{2}})
		},
		`Upsample: .*factors are \[\]`:             func(s sampler) node { return graph.Upsample(s(1, 2, 3)) },
		`Upsample: the shape is \(2, 3\)`:          func(s sampler) node { return graph.Upsample(s(2, 3), 2) },
		`TakeAlong: .*want one rank`:               func(s sampler) node { return graph.TakeAlong(s(2, 3), s(2), 1) },
		`TakeAlong: index 0 is 3`:                  func(s sampler) node { return graph.TakeAlong(s(3), constant(s(), []int{1}, 3), 0) },
		`ScatterAdd: index 0 is -0.5`:              func(s sampler) node { return graph.ScatterAdd(s(3), s(2), s(2), 0) },
		`ScatterAdd: .*\(3\).*\(2\)`:               func(s sampler) node { return graph.ScatterAdd(s(3), s(2), s(3), 0) },
		`CumSum: .*no axis 0`:                      func(s sampler) node { return graph.CumSum(s(), 0) },
		`Sort: .*no axis -3`:                       func(s sampler) node { return graph.Sort(s(2, 3), -3) },
		`TopK: k is 4; want 1 to 3`:                func(s sampler) node { return flatPair(graph.TopK(s(3), 0, 4)) },
		`TopK: .*no axis 1`:                        func(s sampler) node { return flatPair(graph.TopK(s(3), 1, 2)) },
		`Einsum: .*then "->"`:                      func(s sampler) node { return graph.Einsum("ij", s(2, 3)) },
		`Einsum: .*names 1 axes`:                   func(s sampler) node { return graph.Einsum("i->", s(2, 3)) },
		`Einsum: .*has the length 3 elsewhere`:     func(s sampler) node { return graph.Einsum("ij,jk->ik", s(2, 3), s(2, 3)) },
		`Einsum: .*the result's k`:                 func(s sampler) node { return graph.Einsum("ij->k", s(2, 3)) },
		`Einsum: there is nothing`:                 func(sampler) node { return graph.Einsum("->") },
		`Split: .*into 2 equal parts`:              func(s sampler) node { return graph.Split(s(3), 0, 2)[1] },
		`Split: .*no axis 1`:                       func(s sampler) node { return graph.Split(s(4), 1, 2)[1] },
		`Stack: node 1 is \(3\)`:                   func(s sampler) node { return graph.Stack(0, s(2), s(3)) },
		`Stack: .*no axis 2`:                       func(s sampler) node { return graph.Stack(2, s(2)) },
		`Arange: the length is 0`:                  func(s sampler) node { return graph.Arange(s(), 0) },
		`MatMul: .*\(2, 1, 1\) and \(3, 1, 1\)`:    func(s sampler) node { return graph.MatMul(s(2, 1, 1), s(3, 1, 1)) },
		`Slice: -4:0 is not within`:                func(s sampler) node { return graph.Slice(s(3), 0, -4, 0) },
		`EigenSym: .*want square`:                  func(s sampler) node { return flatPair(graph.EigenSym(s(2, 3))) },
		`QR: .*want matrices`:                      func(s sampler) node { return flatPair(graph.QR(s(3))) },
		`Cast: the type is int`:                    func(s sampler) node { return graph.Cast(s(3), tensor.Int) },
		`JVP: there are 1 nodes and 0 tangents`:    func(s sampler) node { return graph.JVP(s(3), []node{s(3)}, nil) },
		`JVP: node 0 is \(3\) and its tangent \(2`: func(s sampler) node { return graph.JVP(s(3), []node{s(3)}, []node{s(2)}) },
	} {
		got := mistakeIn(f)
		if !regexp.MustCompile(`operations_test\.go:\d+: graph\.` + want).MatchString(got) {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}

// Each operand of each operation that the random graphs know is replaced in turn.
func TestNilAndFailedOperandsAreReported(t *testing.T) {
	examples := map[string]*value{}
	for seed := range uint64(defaultGraphs / 2) {
		for _, v := range newDraft(seed).values {
			examples[fmt.Sprint(v.name, " of ", len(v.operands))] = v
		}
	}
	for _, name := range slices.Sorted(maps.Keys(examples)) {
		for k := range examples[name].operands {
			for want, bad := range map[string]func(s sampler) node{
				"a node is nil": func(sampler) node { return nil },
				"has no axis 7": func(s sampler) node { return graph.Sum(s(2), 7) },
			} {
				got := mistakeIn(func(s sampler) node {
					var in []node
					for _, operand := range examples[name].operands {
						in = append(in, s(operand.shape...))
					}
					in[k] = bad(s)
					return examples[name].build(in)
				})
				noMask := name == "Attention of 4" && k == 3 && got == "<nil>" && want == "a node is nil"
				if !strings.HasSuffix(got, want) && !noMask {
					t.Errorf("%s, operand %d: got %s; want %s", name, k, got, want)
				}
			}
		}
	}
}
