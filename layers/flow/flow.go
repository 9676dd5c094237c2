// Package flow holds invertible layers, and Glow (Kingma and Dhariwal 2018). A flow maps
// rows to standard normal noise, so it has an exact density, and samples by running backwards.
//
// Rows are N×C, or images N×C×H×W; the layers treat axis 1 as the channels.
package flow

import (
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
)

// A Layer is an invertible map that treats each row alone.
type Layer interface {
	Params() []*graph.Param
	// Forward returns y, and log |det ∂y/∂x| for each row: N×1, or a scalar if it is the same for all.
	Forward(x *graph.Node) (y, logDet *graph.Node)
	// Inverse returns the x of y.
	Inverse(y *graph.Node) *graph.Node
}

// LogDensity returns, as N×1, that of the rows which l maps to standard normal noise.
func LogDensity(l Layer, x *graph.Node) *graph.Node {
	z, logDet := l.Forward(x)
	return graph.Add(SumRows(graph.Scale(graph.Shift(graph.Square(z), math.Log(2*math.Pi)), -0.5)), logDet)
}

// SumRows adds up each row of x, giving N×1: the shape of a log-determinant.
func SumRows(x *graph.Node) *graph.Node {
	return graph.Sum(graph.Reshape(x, graph.Length(x, 0), -1), 1)
}

// Start lets the layers of l that start from data, such as ActNorm, see a batch. Call it once, before training.
func Start(l Layer, batch *tensor.Dense) error {
	_, err := graph.NewFunction(graph.Options{Starting: true}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
		y, _ := l.Forward(in[0])
		return []*graph.Node{y}
	}).Run(batch)
	return err
}

// Sequential applies its layers one after another.
type Sequential []Layer

// Params lists the layers' parameters, a shared one once.
func (s Sequential) Params() (params []*graph.Param) {
	for _, l := range s {
		for _, p := range l.Params() {
			if !slices.Contains(params, p) {
				params = append(params, p)
			}
		}
	}
	return params
}

// Forward adds up the log-determinants.
func (s Sequential) Forward(x *graph.Node) (y, logDet *graph.Node) {
	logDet = graph.Scalar(x, 0)
	for _, l := range s {
		var term *graph.Node
		x, term = l.Forward(x)
		logDet = graph.Add(logDet, term)
	}
	return x, logDet
}

// Inverse undoes the last layer first.
func (s Sequential) Inverse(y *graph.Node) *graph.Node {
	for _, l := range slices.Backward(s) {
		y = l.Inverse(y)
	}
	return y
}
