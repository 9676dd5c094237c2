// Package layers holds the parts of networks. A layer is a plain struct of named
// parameters with a forward method; rows are examples.
package layers

import (
	"math/rand/v2"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

// A Layer is a formula with parameters.
type Layer interface {
	Forward(x *graph.Node) *graph.Node
	Params() []*graph.Param
}

// An Activation is a layer without parameters, such as Activation(graph.ReLU).
type Activation func(x *graph.Node) *graph.Node

// Forward applies the function.
func (f Activation) Forward(x *graph.Node) *graph.Node { return f(x) }

// Params returns nothing.
func (Activation) Params() []*graph.Param { return nil }

// Sequential applies its layers one after another.
type Sequential []Layer

// Forward feeds each layer the result of the one before.
func (s Sequential) Forward(x *graph.Node) *graph.Node {
	for _, layer := range s {
		x = layer.Forward(x)
	}
	return x
}

// Params lists the layers' parameters, a shared one once.
func (s Sequential) Params() (params []*graph.Param) {
	for _, layer := range s {
		for _, p := range layer.Params() {
			if !slices.Contains(params, p) {
				params = append(params, p)
			}
		}
	}
	return params
}

// Init makes parameters of one type from one random source. A length below 1, or
// a type that is not a float, gives a parameter without a value, which compilation reports.
type Init struct {
	Dtype tensor.Dtype
	Rand  *rand.Rand
}

// Zeros returns a parameter of zeros.
func (in Init) Zeros(name string, shape ...int) *graph.Param {
	return in.param(name, func() float64 { return 0 }, shape)
}

// Normal returns a parameter drawn from N(0, std²).
func (in Init) Normal(name string, std float64, shape ...int) *graph.Param {
	if in.Rand == nil {
		return &graph.Param{Name: name}
	}
	return in.param(name, func() float64 { return std * in.Rand.NormFloat64() }, shape)
}

func (in Init) param(name string, next func() float64, shape []int) *graph.Param {
	p := &graph.Param{Name: name}
	if dense.IsFloat(in.Dtype) && !slices.ContainsFunc(shape, func(n int) bool { return n < 1 }) {
		p.Value = dense.Generate(in.Dtype, next, shape...)
	}
	return p
}
