package bench

import (
	"fmt"
	"math/rand/v2"
	"os"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/vec"
	"github.com/reef/reef/riemann"
)

// A task is the batches that a model takes in turn.
type task struct {
	batches      int
	draw         func(rng *rand.Rand) []*tensor.Dense
	multiplyAdds int
}

// A model is a loss.
type model func(p params, in []node) node

// params returns the parameter of a name, and makes it when it is first asked for: from small numbers, plus centre.
type params func(name string, centre float64, shape ...int) *graph.Param

var (
	transformerTask = task{3, func(rng *rand.Rand) []*tensor.Dense {
		token := func() float64 { return float64(rng.IntN(256)) }
		return []*tensor.Dense{floats(token, 16, 128), floats(token, 16, 128)}
	}, 3 * 2048 * (4*128*(384+128+2*512+2*128) + 128*256)}

	unetTask = task{3, func(rng *rand.Rand) []*tensor.Dense {
		return []*tensor.Dense{floats(rng.Float64, 32, 28, 28), floats(rng.NormFloat64, 32, 28, 28), floats(rng.Float64, 32, 1)}
	}, 3 * 32 * (784*32*(9*(3*32+96+2)+96) + 196*64*9*(32+2*64))}

	lstmTask = task{10, func(rng *rand.Rand) []*tensor.Dense {
		return []*tensor.Dense{floats(rng.NormFloat64, 101, 32, 32)}
	}, 3200 * (2*32*512 + 3*128*512 + 3*128*32)}

	criticTask = task{20, func(rng *rand.Rand) []*tensor.Dense {
		return []*tensor.Dense{floats(func() float64 { return rng.NormFloat64() + 1 }, 256, 64), floats(rng.NormFloat64, 256, 64), floats(rng.Float64, 256, 1)}
	}, 256 * (9*64*256 + 12*256*256)}
)

func floats(next func() float64, shape ...int) *tensor.Dense {
	return dense.Generate(tensor.Float32, next, shape...)
}

func (t task) by(m model) func() (workload, error) {
	return func() (workload, error) { return t.prepare(m) }
}

// prepare trains with Adam. If $REEF_BENCH_START names a
// safetensors file, the weights and batches are those in it: the script compare puts the peers' there.
func (t task) prepare(m model) (workload, error) {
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
	rng, batches := rand.New(rand.NewPCG(0, 0)), make([][]*tensor.Dense, t.batches)
	for i := range batches {
		for j, own := range t.draw(rng) {
			batches[i] = append(batches[i], given(fmt.Sprint("batch.", i, ".", j), own))
		}
	}

	var all []*graph.Param
	byName := map[string]*graph.Param{}
	f := graph.NewFunction(graph.Options{Training: true}, func(g *graph.Graph, in []node) []node {
		loss := m(func(name string, centre float64, shape ...int) *graph.Param {
			if byName[name] == nil {
				value := given(name, floats(func() float64 { return 0.05 * rng.NormFloat64() }, shape...))
				vec.Affine(value.Float32s(), value.Float32s(), 1, float32(centre))
				byName[name] = &graph.Param{Name: name, Value: value}
				all = append(all, byName[name])
			}
			return byName[name]
		}, in)
		return append([]node{loss}, graph.Gradients(loss, graph.Nodes(g, all)...)...)
	})
	if err := f.Compile(batches[0]...); err != nil {
		return workload{}, err
	}
	adam, err := riemann.NewOptimizer(riemann.DefaultAdam(), graph.Variables(all)...)
	var loss float64
	step := func(i int) error {
		out, err := f.Run(batches[i%len(batches)]...)
		if err != nil {
			return err
		}
		if i == len(batches)-1 {
			loss = graph.Item(out[0])
		}
		return adam.Step(out[1:], 1e-3)
	}
	return workload{step: step, dtype: tensor.Float32, multiplyAdds: t.multiplyAdds, warmUp: len(batches) - 1, loss: &loss}, err
}
