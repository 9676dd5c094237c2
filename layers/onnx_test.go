package layers_test

import (
	"bytes"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/onnxtest"
	"github.com/reef/reef/layers"
)

func TestONNXRuntimeReproducesLayers(t *testing.T) {
	runtime, init := onnxtest.Start(t), seeded()
	init.Dtype = tensor.Float32
	unet := layers.NewUNet(init, "u", 1, []int{2, 3}, 2, 3)
	for _, p := range unet.Params() { // some start at 0
		dense.AddScaled(p.Value, init.Normal("", 1, p.Value.Shape()...).Value, 0.2)
	}
	for name, c := range map[string]struct {
		layer layers.Layer
		shape []int
	}{
		"transformer":             {layers.NewTransformerBlock(init, "t", 8, 2, 16, graph.GELU), []int{graph.Batch, 5, 8}},
		"attention":               {causal(layers.NewMultiHeadAttention(init, "a", 8, 2)), []int{graph.Batch, 5, 8}},
		"attention of any length": {causal(layers.NewMultiHeadAttention(init, "a", 8, 2)), []int{1, graph.Batch, 8}},
		"LSTM":                    {layers.NewLSTM(init, "l", 2, 3), []int{graph.Batch, 4, 2}},
		"GRU":                     {layers.NewGRU(init, "g", 2, 3), []int{graph.Batch, 4, 2}},
		"BatchNorm":               {layers.NewBatchNorm(init, "b", 3), []int{graph.Batch, 3}},
		"UNet":                    {conditioned{unet}, []int{graph.Batch, 1, 3, 4}},
	} {
		f := graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node { return []*graph.Node{c.layer.Forward(in[0])} })
		var file bytes.Buffer
		if err := f.WriteONNX(&file, graph.Signature{Inputs: []graph.Input{{Name: "x", Dtype: init.Dtype, Shape: c.shape}}, Outputs: []string{"y"}}); err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		for _, batch := range []int{1, 7} {
			shape := slices.Clone(c.shape)
			shape[slices.Index(shape, graph.Batch)] = batch
			x := init.Normal("x", 1, shape...).Value
			want, err := f.Run(x)
			got, onnxErr := runtime.Run(file.Bytes(), x)
			if err != nil || onnxErr != nil {
				t.Fatal(name, err, onnxErr)
			}
			difference := onnxtest.Difference(got.Tensors[0], want[0])
			if difference > 1e-4 {
				t.Errorf("%s, for a batch of %d: the difference is %g", name, batch, difference)
			}
		}
	}
}
