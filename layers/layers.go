// Package layers holds the parts of networks. A layer is a plain struct of named
// parameters with a forward method; rows are examples. To share weights, use a layer,
// or a parameter, in more than one place.
package layers

import (
	"fmt"
	"slices"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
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

// Residual adds its layer's result to its input, whose shape it must keep.
type Residual struct{ Layer }

// Forward returns x + Layer(x).
func (r Residual) Forward(x *graph.Node) *graph.Node {
	y := r.Layer.Forward(x)
	if !dense.SameShape(op.ShapeOf(x), op.ShapeOf(y)) {
		return op.Fail(y, fmt.Errorf("the layer turns %v into %v; a residual one must keep the shape", op.ShapeOf(x), op.ShapeOf(y)))
	}
	return graph.Add(x, y)
}

// Dropout zeroes this share of its input in training; see graph.Dropout.
type Dropout float64

// Forward drops and rescales in training, and otherwise returns x.
func (p Dropout) Forward(x *graph.Node) *graph.Node { return graph.Dropout(x, float64(p)) }

// Params returns nothing.
func (Dropout) Params() []*graph.Param { return nil }

// Reshape gives each row the given shape. Reshape(-1) flattens it.
func Reshape(shape ...int) Activation {
	return func(x *graph.Node) *graph.Node {
		return graph.Reshape(x, append(x.Shape()[:min(1, x.Dims())], shape...)...)
	}
}

// Freeze keeps training from changing the parameters of l, and returns l.
func Freeze[L Layer](l L) L {
	for _, p := range l.Params() {
		p.Frozen = true
	}
	return l
}
