package layers_test

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/layers"
)

func Example() {
	init := layers.Init{Dtype: tensor.Float32, Rand: rand.New(rand.NewPCG(1, 2))}
	net := layers.Sequential{
		layers.NewConv2D(init, "conv", 1, 4, 3, graph.Window{Padding: 1}), layers.Activation(graph.ReLU), layers.MaxPool2D(2),
		layers.Reshape(4 * 4 * 4), layers.NewDense(init, "classes", 4*4*4, 10, 1),
	}
	images := tensor.New(tensor.Of(tensor.Float32), tensor.WithShape(5, 1, 8, 8))
	logits, err := graph.MapRows(graph.Options{}, nil, images, net.Forward)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(logits.Shape(), net.Params()[0].Name)
	// Output: (5, 10) conv.filters
}

// A language model, as a struct of layers.
type model struct {
	embedding *layers.Embedding
	block     *layers.TransformerBlock
	head      *layers.Dense
}

func newModel(init layers.Init) *model {
	return &model{
		embedding: layers.NewEmbedding(init, "embedding", 100, 32),
		block:     layers.NewTransformerBlock(init, "block", 32, 4, 128, graph.GELU),
		head:      layers.NewDense(init, "head", 32, 100, 1),
	}
}

func (m *model) Params() []*graph.Param { return layers.Params(m) }

func ExampleSave() {
	dir, err := os.MkdirTemp("", "reef")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "model.safetensors")

	init := layers.Init{Dtype: tensor.Float32, Rand: rand.New(rand.NewPCG(1, 2))}
	trained, fresh := newModel(init), newModel(init)
	if err := layers.Save(path, trained.Params()); err != nil {
		panic(err)
	}
	if err := layers.Load(path, fresh.Params(), nil); err != nil {
		panic(err)
	}
	fmt.Println(len(fresh.Params()), fresh.head.Weight.Value.Eq(trained.head.Weight.Value))
	// Output: 15 true
}

func ExampleLoadPyTorch() {
	m := newModel(layers.Init{Dtype: tensor.Float32, Rand: rand.New(rand.NewPCG(1, 2))})
	names := map[string]string{"encoder.layers.0": "block", "lm_head": "head", "causal_mask": "-"}
	if err := layers.LoadPyTorch("model.safetensors", m.Params(), names); err != nil {
		log.Fatal(err)
	}
}
