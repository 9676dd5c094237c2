package graph_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/num/dual"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

// A twin is a node of rank 3 beside the same value worked out item by item in dual numbers.
// Those carry a derivative forwards, so they share no code and no method with the graph.
type twin struct {
	node  node
	shape index
	items []dual.Number
}

type index = [3]int

func tabulate(n node, shape index, item func(i index) dual.Number) twin {
	t := twin{node: n, shape: shape}
	for at := range shape[0] * shape[1] * shape[2] {
		t.items = append(t.items, item(index{at / (shape[1] * shape[2]), at / shape[2] % shape[1], at % shape[2]}))
	}
	return t
}

// at wraps around, which stretches an axis of length 1.
func (t twin) at(i index) dual.Number {
	return t.items[(i[0]%t.shape[0]*t.shape[1]+i[1]%t.shape[1])*t.shape[2]+i[2]%t.shape[2]]
}

func with(i index, axis, value int) index {
	i[axis] = value
	return i
}

func (t twin) along(axis int, i index, f func(dual.Number) dual.Number) (sum dual.Number) {
	for k := range t.shape[axis] {
		sum = dual.Add(sum, f(t.at(with(i, axis, k))))
	}
	return sum
}

// fit makes an axis n long, by taking its items round and round.
func (t twin) fit(axis, n int) twin {
	indices := make([]float64, n)
	for k := range indices {
		indices[k] = float64(k % t.shape[axis])
	}
	return tabulate(graph.Gather(t.node, constant(t.node, []int{n}, indices...), axis), with(t.shape, axis, n), t.at)
}

func same(x dual.Number) dual.Number { return x }

var one = dual.Number{Real: 1}

func mapped(a twin, f func(node) node, plain func(dual.Number) dual.Number) twin {
	return tabulate(f(a.node), a.shape, func(i index) dual.Number { return plain(a.at(i)) })
}

func zipped(a, b twin, f func(a, b node) node, plain func(a, b dual.Number) dual.Number) twin {
	var shape index
	for axis := range shape {
		if a.shape[axis] > 1 && b.shape[axis] > 1 && a.shape[axis] != b.shape[axis] {
			b = b.fit(axis, a.shape[axis])
		}
		shape[axis] = max(a.shape[axis], b.shape[axis])
	}
	return tabulate(f(a.node, b.node), shape, func(i index) dual.Number { return plain(a.at(i), b.at(i)) })
}

// growths make a new twin of two old ones, along a random axis. All are smooth, so that float32 can be compared too.
var growths = []func(a, b twin, axis int) twin{
	func(a, _ twin, _ int) twin { return mapped(a, graph.Sin, dual.Sin) },
	func(a, _ twin, _ int) twin { return mapped(a, graph.Tanh, dual.Tanh) },
	func(a, _ twin, _ int) twin {
		return mapped(a, graph.Softplus, func(x dual.Number) dual.Number { return dual.Log(dual.Add(one, dual.Exp(x))) })
	},
	func(a, _ twin, _ int) twin {
		return mapped(a, graph.StopGradient, func(x dual.Number) dual.Number { return dual.Number{Real: x.Real} })
	},
	func(a, b twin, _ int) twin { return zipped(a, b, graph.Sub, dual.Sub) },
	func(a, b twin, _ int) twin { return zipped(a, mapped(b, graph.Cos, dual.Cos), graph.Mul, dual.Mul) },
	func(a, b twin, _ int) twin {
		return zipped(a, b, binary["Div"], func(x, y dual.Number) dual.Number {
			return dual.Mul(x, dual.Inv(dual.Add(dual.Mul(y, y), dual.Number{Real: 0.5})))
		})
	},
	func(a, _ twin, axis int) twin {
		return tabulate(graph.Mean(a.node, axis), with(a.shape, axis, 1), func(i index) dual.Number { return dual.Scale(1/float64(a.shape[axis]), a.along(axis, i, same)) })
	},
	func(a, _ twin, axis int) twin {
		return tabulate(graph.LogSoftmax(a.node, axis), a.shape, func(i index) dual.Number { return dual.Sub(a.at(i), dual.Log(a.along(axis, i, dual.Exp))) })
	},
	func(a, _ twin, _ int) twin {
		return tabulate(graph.Transpose(a.node, 1, 2, 0), index{a.shape[1], a.shape[2], a.shape[0]}, func(i index) dual.Number { return a.at(index{i[2], i[0], i[1]}) })
	},
	func(a, _ twin, _ int) twin {
		return twin{graph.Reshape(a.node, a.shape[2], -1, a.shape[0]), index{a.shape[2], a.shape[1], a.shape[0]}, a.items}
	},
	func(a, _ twin, axis int) twin {
		n := a.shape[axis]
		return tabulate(graph.Slice(a.node, axis, n/2, n), with(a.shape, axis, n-n/2), func(i index) dual.Number { return a.at(with(i, axis, i[axis]+n/2)) })
	},
	func(a, b twin, axis int) twin {
		b = b.fit(axis, 2).fit((axis+1)%3, a.shape[(axis+1)%3]).fit((axis+2)%3, a.shape[(axis+2)%3])
		return tabulate(graph.Concat(axis, b.node, a.node), with(a.shape, axis, a.shape[axis]+2), func(i index) dual.Number {
			if i[axis] < 2 {
				return b.at(i)
			}
			return a.at(with(i, axis, i[axis]-2))
		})
	},
	func(a, b twin, _ int) twin {
		b = mapped(b.fit(0, a.shape[0]).fit(2, a.shape[2]), graph.Tanh, dual.Tanh)
		return tabulate(graph.MatMul(a.node, graph.Transpose(b.node)), with(a.shape, 2, b.shape[1]), func(i index) (sum dual.Number) {
			for k := range a.shape[2] {
				sum = dual.Add(sum, dual.Mul(a.at(with(i, 2, k)), b.at(index{i[0], i[2], k})))
			}
			return sum
		})
	},
}

// The gradient, times a random direction, must be the derivative that the dual numbers carry along it.
func TestRandomGraphsMatchAPlainEvaluation(t *testing.T) {
	for seed := range uint64(300) {
		rng, dtype := rand.New(rand.NewPCG(seed, 1)), dtypes[seed%2]
		var inputs, directions []*tensor.Dense
		for range 3 {
			shape := []int{1 + rng.IntN(3), 1 + rng.IntN(3), 1 + rng.IntN(4)}
			inputs, directions = append(inputs, dense.Generate(dtype, rng.NormFloat64, shape...)), append(directions, dense.Generate(dtype, rng.NormFloat64, shape...))
		}
		var result twin
		out := run(t, graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []node) []node {
			var twins []twin
			for k, x := range inputs {
				twins = append(twins, twin{node: in[k], shape: index(x.Shape())})
				for i := range x.Size() {
					twins[k].items = append(twins[k].items, dual.Number{Real: dense.At(x, i), Emag: dense.At(directions[k], i)})
				}
			}
			recent := func() twin { return twins[len(twins)-1-rng.IntN(3)] }
			for range 14 {
				twins = append(twins, growths[rng.IntN(len(growths))](recent(), twins[rng.IntN(len(twins))], rng.IntN(3)))
			}
			result = mapped(zipped(twins[len(twins)-1], recent(), graph.Add, dual.Add), graph.Sin, dual.Sin)
			return append(graph.Gradients(graph.Sum(result.node), in...), result.node)
		}), inputs...)

		var values []float64
		got, want, scale := 0.0, 0.0, 1.0
		for _, item := range result.items {
			values, want, scale = append(values, item.Real), want+item.Emag, scale+math.Abs(item.Emag)
		}
		for k, direction := range directions {
			for i, g := range out[k] {
				got += g * dense.At(direction, i)
			}
		}
		tolerance := dense.Pick(inputs[0], 1e-4, 1e-12)
		if !slices.Equal(result.node.Shape(), result.shape[:]) || !alike(out[3], values, tolerance) || !(math.Abs(got-want) <= tolerance*scale) {
			t.Errorf("graph %d, %v: the derivative is %v, want %v; values %v, want %v", seed, dtype, got, want, out[3], values)
		}
	}
}
