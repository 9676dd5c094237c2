package experiments

import (
	"fmt"
	"math/bits"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/stream"
	"github.com/reef/reef/layers"
)

// A NoiseMapper is a Model that turns noise into samples with a single graph formula. A run can export that formula to
// ONNX, and samples with it if the model has no Sample method.
type NoiseMapper interface {
	NoiseWidth() int
	// FromNoise turns standard normal noise, N×NoiseWidth, into N rows in the model's space. It must draw no noise of its
	// own. labels is a vector of class numbers if the model samples by class, and otherwise nil. It samples by class if
	// its Build called Setup.Classes and it has no Sample method, or if it is a ClassSampler and the data has classes.
	FromNoise(noise, labels *graph.Node) *graph.Node
}

// NewSampler returns a Sampler that evaluates formula as Generate does, but keeps the compiled program for each number of
// rows. Store it in the model. It is safe for concurrent use.
func (s Setup) NewSampler(width int, formula func(zeros *graph.Node) *graph.Node) Sampler {
	return formulaSampler{graph.NewRowFunction(graph.Options{Engine: s.Engine}, formula), s.Dtype, width}
}

type formulaSampler struct {
	formula *graph.RowFunction
	dtype   tensor.Dtype
	width   int
}

func (s formulaSampler) Sample(n int, rng *rand.Rand) (*tensor.Dense, error) {
	if n < 1 || s.width < 1 {
		return nil, fmt.Errorf("cannot generate %d rows from noise of width %d; want 1 or more of each", n, s.width)
	}
	return s.formula.Run(rng, dense.New(s.dtype, n, s.width))
}

// compiled holds the formulas with which a run scores and samples. Each is nil if the model lacks it.
type compiled struct {
	logDensity, posteriors *graph.RowFunction
	fromNoise              Sampler
	byClass                ClassSampler
}

func compile(s Setup, model Model) *compiled {
	c, o := new(compiled), graph.Options{Engine: s.Engine}
	if m, ok := model.(Density); ok {
		c.logDensity = graph.NewRowFunction(o, m.LogDensity)
	}
	if m, ok := model.(Clustering); ok {
		c.posteriors = graph.NewRowFunction(o, func(x *graph.Node) *graph.Node { return graph.Softmax(m.LogJoint(x), 1) })
	}
	c.byClass, _ = model.(ClassSampler)
	if m, ok := model.(NoiseMapper); ok {
		c.fromNoise = s.NewSampler(m.NoiseWidth(), func(zeros *graph.Node) *graph.Node { return m.FromNoise(graph.Normal(zeros), nil) })
		_, samples := model.(Sampler)
		if c.byClass == nil && !samples && s.usesClasses != nil && *s.usesClasses {
			c.byClass = newClassMapper(o, m)
		}
	}
	return c
}

// formulas returns the run's compiled formulas. A Run made as a struct literal has none cached, and gets new ones at every call.
func (r *Run) formulas() *compiled {
	if r.compiled == nil {
		return compile(Setup{Init: layers.Init{Dtype: r.Config.dtype()}, Engine: r.Config.Engine}, r.Model)
	}
	return r.compiled
}

// scoreRows evaluates a formula on rows. It pads them with copies of the last row until the size of the last block is a
// power of two, so that a few compiled programs serve any number of rows.
func scoreRows(formula *graph.RowFunction, rows *tensor.Dense) (*tensor.Dense, error) {
	const block = 512
	n := dense.Rows(rows)
	rest := (n-1)%block + 1
	picks := make([]int, n-rest+1<<bits.Len(uint(rest-1)))
	if len(picks) > n {
		for i := range picks {
			picks[i] = min(i, n-1)
		}
		rows = dense.Take(rows, picks)
	}
	results, err := formula.Run(stream.Named(0, "evaluation"), rows)
	if err != nil {
		return nil, err
	}
	return dense.Strip(results, 0, n), nil
}
