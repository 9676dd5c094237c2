package op

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

// leaves is attached to a graph. It records which inputs are constants, and which input is bound to each tensor.
type leaves struct {
	constants map[*Node]bool
	byValue   map[*tensor.Dense]*Node
	seen      int // how many of the graph's nodes have been scanned for byValue
}

// LeafName is the name of an input, without the suffix that keeps it apart from others.
func LeafName(n *Node) string {
	name, _, _ := strings.Cut(n.Name(), "#")
	return name
}

// Parameter returns the input of g that is bound to value, and makes it if there is none.
func Parameter(g *gorgonia.ExprGraph, name string, value *tensor.Dense) *Node {
	l, all := Attached[leaves](g), g.AllNodes()
	if l.byValue == nil {
		l.byValue = map[*tensor.Dense]*Node{}
	}
	for _, n := range all[min(l.seen, len(all)):] { // the caller may have bound one with gorgonia
		if t, ok := n.Value().(*tensor.Dense); ok && n.Op() == nil && l.byValue[t] == nil {
			l.byValue[t] = n
		}
	}
	l.seen = len(all)
	if l.byValue[value] == nil {
		l.byValue[value] = Input(g, name, value.Dtype(), value.Shape(), value)
	}
	return l.byValue[value]
}

// Constant returns a node with the fixed value t, which it does not copy. The node is an input, because gorgonia.Grad
// deletes any other kind of node that nothing reads, and then confuses the remaining ones.
func Constant(g *gorgonia.ExprGraph, t *tensor.Dense) *Node {
	if g == nil {
		return FailIn(nil, errors.New("the graph is nil"))
	}
	l, n := Attached[leaves](g), Input(g, "constant", t.Dtype(), t.Shape(), t)
	if l.constants == nil {
		l.constants = map[*Node]bool{}
	}
	l.constants[n] = true
	return n
}

// Filled is a constant of the given shape, in the graph and type of like, with every item v.
func Filled(like *Node, v float64, shape tensor.Shape) *Node {
	failed := Mismatch("a constant", like)
	if failed != nil {
		return failed
	}
	return Broadcast(Constant(like.Graph(), dense.From(like.Dtype(), []float64{v})), shape)
}

// Iota is 0, 1, 2, … along one axis of shape, and the same along the others, in the graph and type of like.
func Iota(like *Node, shape []int, axis int) *Node {
	if failed := Mismatch("a constant", like); failed != nil {
		return failed
	}
	failed := cmp.Or(checkSize(like, shape), checkCount(like, shape[axis]))
	if failed != nil {
		return failed
	}
	lengths, next := slices.Repeat([]int{1}, len(shape)), -1.0
	lengths[axis] = shape[axis]
	return Broadcast(Constant(like.Graph(), dense.Generate(like.Dtype(), func() float64 { next++; return next }, lengths...)), shape)
}

// checkCount returns a failed node if the type of like cannot hold the indices of n items exactly.
func checkCount(like *Node, n int) *Node {
	if like.Dtype() == tensor.Float32 && n > 1<<24+1 {
		return Fail(like, fmt.Errorf("float32 cannot number %d items exactly; Cast to float64", n))
	}
	return nil
}

// Identity returns identity matrices with the shape and type of like.
func Identity(like *Node) *Node { return compareIndices(vec.Equal, like, 0) }

// Triangle is 1 at (i, j) of each matrix of like where j ≤ i + k, and 0 elsewhere.
func Triangle(like *Node, k int) *Node { return compareIndices(vec.Greater, like, k+1) }

// compareIndices returns f(i + k, j) at item (i, j) of each matrix, in the shape and type of like.
func compareIndices(f vec.Func, like *Node, k int) *Node {
	shape := ShapeOf(like)
	if len(shape) < 2 {
		return Fail(like, fmt.Errorf("the shape is %v; want matrices in the last two axes", shape))
	}
	return Map(f, Affine(Iota(like, shape, len(shape)-2), 1, float64(k)), Iota(like, shape, len(shape)-1))
}
