package op

import (
	"errors"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/site"
)

// Fail returns a failed node in the graph of beside, or beside itself if that has failed already.
func Fail(beside *Node, err error) *Node {
	failed := FirstFailed(beside)
	if failed != nil {
		return failed
	}
	return FailIn(beside.Graph(), err)
}

// FailIn returns a failed node that remembers err and the user's line. g may be nil.
func FailIn(g *gorgonia.ExprGraph, err error) *Node { return FailWith(g, site.Here().Wrap(err)) }

// FailWith is FailIn for an error that already names its place.
func FailWith(g *gorgonia.ExprGraph, err error) *Node {
	if g == nil {
		g = gorgonia.NewGraph()
	}
	failed := insert(g, Opaque{Name: "failure"}.primitive(), tensor.Float64, nil, nil)
	adapterOf(failed).failure = err
	return failed
}

// FirstFailed returns the first of the nodes that has failed, or nil if none has. A node that is nil or belongs to no
// graph gives a new failed node.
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

// Failure returns the error of a failed node, and nil for any other node.
func Failure(n *Node) error {
	a := adapterOf(n)
	if a != nil {
		return a.failure
	}
	return nil
}
