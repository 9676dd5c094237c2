package op

import (
	"cmp"
	"slices"

	"github.com/reef/reef/internal/ir"
)

// Operands returns the operands of n, in order. The caller must not change them.
func Operands(n *Node) (operands []*Node) {
	if n.Op() == nil {
		return nil
	}
	a := adapterOf(n)
	if a != nil {
		return a.operands
	}
	for each := n.Graph().From(n.ID()); each != nil && each.Next(); {
		operands = append(operands, each.Node().(*Node))
	}
	return operands
}

// Order returns roots and all nodes that they depend on, in the order in which they were built, so operands come first.
func Order(roots ...*Node) []*Node { return OrderBy(Operands, roots...) }

// OrderBy is Order, but follows only the edges that the function operands returns.
func OrderBy(operands func(*Node) []*Node, roots ...*Node) (order []*Node) {
	seen := map[*Node]bool{}
	for pending := slices.Clone(roots); len(pending) > 0; {
		n := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if !seen[n] {
			seen[n] = true
			order = append(order, n)
			pending = append(pending, operands(n)...)
		}
	}
	slices.SortFunc(order, func(a, b *Node) int { return cmp.Compare(a.ID(), b.ID()) })
	return order
}

// Arguments is Operands without the decomposition of a composite.
func Arguments(n *Node) []*Node {
	a := adapterOf(n)
	if a != nil && a.Code == ir.Composite {
		return a.operands[:len(a.operands)-1]
	}
	return Operands(n)
}
