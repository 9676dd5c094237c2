package serving_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/layers"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example_function() {
	net := layers.NewMLP(layers.Init{Dtype: tensor.Float32, Rand: rand.New(rand.NewPCG(1, 2))}, "net", 4, []int{32}, 3, graph.ReLU)
	file := new(bytes.Buffer)

	classify := graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
		return []*graph.Node{graph.Softmax(net.Forward(in[0]), 1)}
	})
	err := classify.WriteONNX(file, graph.Signature{
		Inputs:  []graph.Input{{Name: "x", Dtype: tensor.Float32, Shape: []int{graph.Batch, 4}}},
		Outputs: []string{"probabilities"},
	})

	fmt.Println(err, bytes.Contains(file.Bytes(), []byte("probabilities")))
	// Output: <nil> true
}

func Example_goroutines() {
	temporary, err := os.MkdirTemp("", "reef")
	check(err)
	defer func() { check(os.RemoveAll(temporary)) }()
	c, dir := experiments.NewConfig(gmm.Default()), filepath.Join(temporary, "run")
	c.Data.Name = "bishop"
	_, err = experiments.Train(context.Background(), c, experiments.Options{Dir: dir})
	check(err)

	run, err := experiments.Open(dir, builtin.Registry())
	check(err)
	var requests sync.WaitGroup
	for seed := range uint64(3) {
		requests.Go(func() {
			rows, err := run.Sample(5, rand.New(rand.NewPCG(seed, 0)))
			check(err)
			scores, err := run.Score(rows)
			check(err)
			fmt.Println(len(scores.LogDensity), "scores")
		})
	}
	requests.Wait()

	// Output:
	// 5 scores
	// 5 scores
	// 5 scores
}
