// Package graphtest checks operations, layers and losses: reef's own, and yours.
package graphtest

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

// Normal returns a float64 parameter of standard normal items.
func Normal(name string, rng *rand.Rand, shape ...int) *graph.Param {
	return &graph.Param{Name: name, Value: dense.Generate(tensor.Float64, rng.NormFloat64, shape...)}
}

// CheckGradients compares the gradients of a formula of params, which must be
// float64, with central differences, and both engines with each other. The
// result may have any shape. Keep the parameters away from kinks, such as ReLU's at 0.
func CheckGradients(formula func(g *graph.Graph) *graph.Node, params ...*graph.Param) error {
	for _, p := range params {
		if p.Value.Dtype() != tensor.Float64 {
			return fmt.Errorf("graphtest: %s is %v; finite differences need float64", p.Name, p.Value.Dtype())
		}
	}
	// Random weights reduce the result to one number without hiding any item of it.
	loss := func(g *graph.Graph) *graph.Node {
		y, rng := formula(g), rand.New(rand.NewPCG(1, 1))
		return graph.Sum(graph.Mul(y, graph.Constant(g, Normal("", rng, y.Shape()...).Value)))
	}
	withGradients := func(g *graph.Graph, _ []*graph.Node) []*graph.Node {
		l := loss(g)
		return append(graph.Gradients(l, graph.Nodes(g, params)...), l)
	}
	native, err := graph.NewFunction(graph.Native, withGradients).Run()
	if err != nil {
		return err
	}
	tape, err := graph.NewFunction(graph.Tape, withGradients).Run()
	if err != nil {
		return fmt.Errorf("graphtest: on the TapeMachine: %w", err)
	}
	if a, b := dense.At(native[len(params)], 0), dense.At(tape[len(params)], 0); !near(a, b, 1e-11) {
		return fmt.Errorf("graphtest: the value is %g on the executor and %g on the TapeMachine", a, b)
	}

	value := graph.NewFunction(graph.Native, func(g *graph.Graph, _ []*graph.Node) []*graph.Node { return []*graph.Node{loss(g)} })
	for k, p := range params {
		for i, got := range native[k].Float64s() {
			want, err := slope(value, &p.Value.Float64s()[i])
			if err != nil {
				return err
			}
			if onTape := dense.At(tape[k], i); !near(got, want, 1e-6) || !near(got, onTape, 1e-11) {
				return fmt.Errorf("graphtest: the gradient of item %d of %s is %g on the executor, %g on the TapeMachine and %g by finite differences",
					i, p.Name, got, onTape, want)
			}
		}
	}
	return nil
}

// slope is the central difference of f in the item x.
func slope(f *graph.Function, x *float64) (float64, error) {
	const h = 1e-6
	centre, difference := *x, 0.0
	defer func() { *x = centre }()
	for _, sign := range []float64{1, -1} {
		*x = centre + sign*h
		out, err := f.Run()
		if err != nil {
			return 0, err
		}
		difference += sign * dense.At(out[0], 0)
	}
	return difference / (2 * h), nil
}

// near is false for NaN.
func near(a, b, tolerance float64) bool { return math.Abs(a-b) <= tolerance*max(1, math.Abs(b)) }
