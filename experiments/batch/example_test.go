package batch_test

import (
	"fmt"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/batch"
	"github.com/reef/reef/selection"
)

// Whichever rows the selector picks, each keeps its label.
func ExampleLoader() {
	rows := batch.Batch{
		batch.Features: tensor.New(tensor.WithShape(4, 1), tensor.WithBacking([]float32{0, 10, 20, 30})),
		batch.Labels:   tensor.New(tensor.WithShape(4), tensor.WithBacking([]float32{0, 1, 2, 3})),
	}
	loader, err := batch.NewLoader(batch.InMemory(rows), batch.Options{Size: 2, Select: func(s batch.Source, _ string) (selection.Selector, error) {
		return selection.NewRandom(s.Len(), 2, rand.New(rand.NewPCG(1, 2)))
	}})
	if err != nil {
		panic(err)
	}
	defer loader.Close()
	for step := range loader.StepsPerEpoch() {
		b, err := loader.At(step)
		fmt.Println(b.Len(), b[batch.Features].Float32s()[0] == 10*b[batch.Labels].Float32s()[0], err)
	}
	// Output:
	// 2 true <nil>
	// 2 true <nil>
}
