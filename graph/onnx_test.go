package graph_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/onnxtest"
)

func TestWhatDoesNotFollowTheBatchSimplyIsRefused(t *testing.T) {
	for _, row := range []onnxRow{
		{"half the rows", func(x node) node { return graph.Slice(x, 0, 0, graph.Length(x, 0)/2) }},
		{"at most 100 rows", func(x node) node { return graph.Slice(x, 0, 0, min(100, graph.Length(x, 0))) }},
		{"a root of the length", func(x node) node { return graph.Scale(x, math.Sqrt(float64(graph.Length(x, 0)))) }},
		{"a step for each row", func(x node) node {
			for range graph.Length(x, 0) {
				x = graph.Tanh(x)
			}
			return x
		}},
		{"a branch", func(x node) node {
			if graph.Length(x, 0) > 100 {
				return graph.Exp(x)
			}
			return graph.Tanh(x)
		}},
		{"a table for each row", func(x node) node {
			table := dense.New(x.Dtype(), graph.Length(x, 0), 1, 1)
			dense.Write(table, 5, []float64{1})
			return graph.Add(x, graph.Constant(x.Graph(), table))
		}},
	} {
		file, err := exportRow(row.function(), tensor.Float32)
		if err == nil || len(file) > 0 || !strings.HasPrefix(err.Error(), "onnx_test.go:") || !strings.Contains(err.Error(), "at another batch length") {
			t.Errorf("%s: wrote %d bytes, and the error is %v", row.name, len(file), err)
		}
	}
}

func TestMistakesInAnExportAreNamed(t *testing.T) {
	input := func(name string, dtype tensor.Dtype, shape ...int) []graph.Input {
		return []graph.Input{{Name: name, Dtype: dtype, Shape: shape}}
	}
	good, y := input("x", tensor.Float32, graph.Batch, 2), []string{"y"}
	assigning := func(x node) node {
		graph.Assign(&graph.Param{Name: "total", Value: dense.New(tensor.Float32, 1, 2)}, graph.Sum(x, 0))
		return x
	}
	singular := func(x node) node { return graph.MatMul(x, graph.Inverse(graph.Scale(weights(x, 2, 2), 0))) }
	for want, c := range map[string]struct {
		formula func(node) node
		inputs  []graph.Input
		outputs []string
	}{
		"a name of its own":             {graph.Exp, good, []string{"x"}},
		"the signature names 0":         {graph.Exp, good, nil},
		"needs a Dtype":                 {graph.Exp, input("x", tensor.Dtype{}, 2), y},
		"want lengths of 1 or more":     {graph.Exp, input("x", tensor.Float32, 0), y},
		"check its lengths":             {graph.Exp, input("x", tensor.Float32, graph.Batch, 1<<30, 1<<30), y},
		"tracing with a batch of 23":    {withAxes(graph.Reshape, 8), good, y},
		"no Assign, which sets total":   {assigning, good, y},
		"singular":                      {singular, good, y},
		"panic: runtime error: index o": {graph.Exp, nil, y},
	} {
		var file bytes.Buffer
		err := onnxRow{formula: c.formula}.function().WriteONNX(&file, graph.Signature{Inputs: c.inputs, Outputs: c.outputs})
		if err == nil || !strings.Contains(err.Error(), want) || file.Len() > 0 {
			t.Errorf("the error is %v; want %q", err, want)
		}
	}
}

func TestAnONNXFileHasItsSignature(t *testing.T) {
	f := graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []node) []node {
		picked := graph.Gather(in[0], in[1], 0)
		return []node{picked, graph.Concat(0, picked, picked), graph.Sum(picked)}
	})
	var file bytes.Buffer
	err := f.WriteONNX(&file, graph.Signature{
		Inputs:  []graph.Input{{Name: "table", Dtype: tensor.Float32, Shape: []int{3}}, {Name: "tokens", Dtype: tensor.Int, Shape: []int{graph.Batch}}},
		Outputs: []string{"picked", "twice", "sum"}, Metadata: map[string]string{"author": "me"},
	})
	if err != nil {
		t.Fatal(err)
	}
	got, err := onnxtest.Start(t).Run(file.Bytes(), dense.Wrap([]float32{5, 6, 7}, 3), dense.Wrap([]float64{2, 0}, 2))
	if err != nil {
		t.Fatal(err)
	}
	const want = "table[FLOAT, 3], tokens[INT64, batch] -> picked[FLOAT, batch], twice[FLOAT, ?], sum[FLOAT, scalar]"
	if got.Signature != want || got.Metadata["author"] != "me" || !slices.Equal(got.Tensors[1].Float64s(), []float64{7, 5, 7, 5}) {
		t.Errorf("got %+v", got)
	}
}

func TestAnONNXFileStoresSharedWeightsOnce(t *testing.T) {
	const width = 256
	file, err := exportRow(onnxRow{formula: func(x node) node {
		x, w := graph.MatMul(x, weights(x, 4, width)), weights(x, width, width)
		for range 5 {
			x = graph.MatMul(x, graph.Transpose(w))
		}
		return x
	}}.function(), tensor.Float32)
	if err != nil || len(file) > 5*width*width {
		t.Errorf("%d bytes, and the error %v", len(file), err)
	}
}

func TestTheRuntimeDrawsTheNoiseOfAnONNXFile(t *testing.T) {
	runtime := onnxtest.Start(t)
	noisy := onnxRow{formula: func(x node) node { return graph.Add(graph.Sub(graph.Normal(x), graph.Normal(x)), graph.Uniform(x)) }}
	for _, dtype := range dtypes {
		file, err := exportRow(noisy.function(), dtype)
		if err != nil {
			t.Fatal(err)
		}
		got, err := runtime.Run(file, dense.New(dtype, 10_000, 4, 4))
		if err != nil {
			t.Fatal(err)
		}
		mean, variance := stat.MeanVariance(got.Tensors[0].Float64s(), nil)
		if math.Abs(mean-0.5) > 0.03 || math.Abs(variance-(2+1.0/12)) > 0.05 { // over 6 standard errors
			t.Errorf("%v: the mean is %v and the variance %v", dtype, mean, variance)
		}
	}
}
