package bench

import (
	"fmt"
	"math/rand/v2"
	"os"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/riemann"
)

// A model is a loss, and the batches that it takes in turn.
type model struct {
	loss         func(p weights, in []node) node
	batches      int
	draw         func(rng *rand.Rand) []*tensor.Dense
	multiplyAdds int
}

var (
	transformerModel = model{transformer, 3, func(rng *rand.Rand) []*tensor.Dense {
		token := func() float64 { return float64(rng.IntN(256)) }
		return []*tensor.Dense{floats(token, 16, 128), floats(token, 16, 128)}
	}, 3 * 2048 * (4*128*(384+128+2*512+2*128) + 128*256)}

	unetModel = model{unet, 3, func(rng *rand.Rand) []*tensor.Dense {
		return []*tensor.Dense{floats(rng.Float64, 32, 28, 28), floats(rng.NormFloat64, 32, 28, 28), floats(rng.Float64, 32, 1)}
	}, 3 * 32 * (784*32*(9*(3*32+96+2)+96) + 196*64*9*(32+2*64))}

	lstmModel = model{lstm, 10, func(rng *rand.Rand) []*tensor.Dense {
		return []*tensor.Dense{floats(rng.NormFloat64, 101, 32, 32)}
	}, 3200 * (2*32*512 + 3*128*512 + 3*128*32)}

	criticModel = model{critic, 20, func(rng *rand.Rand) []*tensor.Dense {
		return []*tensor.Dense{floats(func() float64 { return rng.NormFloat64() + 1 }, 256, 64), floats(rng.NormFloat64, 256, 64), floats(rng.Float64, 256, 1)}
	}, 256 * (9*64*256 + 12*256*256)}
)

func floats(next func() float64, shape ...int) *tensor.Dense {
	return dense.Generate(tensor.Float32, next, shape...)
}

// prepare trains with Adam, and takes each batch once to find the loss. If $REEF_BENCH_START names a
// safetensors file, the weights and batches are those in it: the script compare puts the peers' there.
func (m model) prepare() (workload, error) {
	var start disk.Archive
	if path := os.Getenv("REEF_BENCH_START"); path != "" {
		var err error
		if start, err = disk.ReadArchive(path); err != nil {
			return workload{}, err
		}
	}
	given := func(name string, own *tensor.Dense) *tensor.Dense {
		if start.Tensors == nil {
			return own
		}
		return start.Tensors[name]
	}
	rng, batches := rand.New(rand.NewPCG(0, 0)), make([][]*tensor.Dense, m.batches)
	for i := range batches {
		for j, t := range m.draw(rng) {
			batches[i] = append(batches[i], given(fmt.Sprint("batch.", i, ".", j), t))
		}
	}

	var params []*graph.Param
	byName := map[string]*graph.Param{}
	f := graph.NewFunction(graph.Options{Training: true}, func(g *graph.Graph, in []node) []node {
		loss := m.loss(func(name string, shape ...int) node {
			if byName[name] == nil {
				byName[name] = &graph.Param{Name: name, Value: given(name, floats(func() float64 { return 0.05 * rng.NormFloat64() }, shape...))}
				params = append(params, byName[name])
			}
			return byName[name].Node(g)
		}, in)
		return append([]node{loss}, graph.Gradients(loss, graph.Nodes(g, params)...)...)
	})
	if err := f.Compile(batches[0]...); err != nil {
		return workload{}, err
	}
	adam, err := riemann.NewOptimizer(riemann.DefaultAdam(), graph.Variables(params)...)
	var loss float64
	step := func(i int) error {
		out, err := f.Run(batches[i%len(batches)]...)
		if err != nil {
			return err
		}
		loss = graph.Item(out[0])
		return adam.Step(out[1:], 1e-3)
	}
	for i := 0; i < len(batches) && err == nil; i++ {
		err = step(i)
	}
	return workload{step: step, dtype: tensor.Float32, multiplyAdds: m.multiplyAdds, loss: loss}, err
}
