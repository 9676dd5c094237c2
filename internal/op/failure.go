package op

import (
	"errors"
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// failure is the primitive of a node that could not be built.
type failure struct{ err error }

func (f failure) String() string                             { return "failure" }
func (f failure) Shape([]tensor.Shape) (tensor.Shape, error) { return nil, nil }
func (f failure) Derivative(int) Rule                        { return nil }

func (f failure) Bind(*tensor.Dense, []*tensor.Dense) Kernel { return func() error { return f.err } }

// Fail returns a failed node in the graph of beside, or beside itself if that has failed already.
func Fail(beside *Node, err error) *Node {
	if failed := FirstFailed(beside); failed != nil {
		return failed
	}
	return FailIn(beside.Graph(), err)
}

// FailIn returns a failed node that remembers err and the user's line. g may be nil.
func FailIn(g *gorgonia.ExprGraph, err error) *Node { return FailWith(g, Here().Wrap(err)) }

// FailWith is FailIn for an error that already names its place.
func FailWith(g *gorgonia.ExprGraph, err error) *Node {
	if g == nil {
		g = gorgonia.NewGraph()
	}
	return insert(g, failure{err}, tensor.Float64, nil, nil)
}

// FirstFailed returns the first node that has failed, a new failure for one that is nil, or else nil.
func FirstFailed(nodes ...*Node) *Node {
	for _, n := range nodes {
		switch {
		case n == nil:
			return FailIn(nil, errors.New("a node is nil"))
		case Failure(n) != nil:
			return n
		case n.Graph() == nil:
			return FailIn(nil, errors.New("a node belongs to no graph; make constants with graph.Constant or graph.Scalar"))
		}
	}
	return nil
}

// Failure returns the mistake that n stands for, if any.
func Failure(n *Node) error {
	f, _ := Of(n).(failure)
	return f.err
}

// Recover turns a panic into an error that names the user's line. Defer it.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = Here().Wrap(fmt.Errorf("panic: %v", cause))
	}
}
