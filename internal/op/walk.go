package op

import (
	"cmp"
	"slices"
)

// Operands returns the operands of n, in order.
func Operands(n *Node) (operands []*Node) {
	if n.Op() == nil {
		return nil
	}
	for each := n.Graph().From(n.ID()); each != nil && each.Next(); {
		operands = append(operands, each.Node().(*Node))
	}
	return operands
}

// Order returns roots and all that they depend on, in the order of building: operands first.
func Order(roots ...*Node) (order []*Node) {
	seen := map[*Node]bool{}
	for pending := slices.Clone(roots); len(pending) > 0; {
		n := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; !seen[n] {
			seen[n] = true
			order = append(order, n)
			pending = append(pending, Operands(n)...)
		}
	}
	slices.SortFunc(order, func(a, b *Node) int { return cmp.Compare(a.ID(), b.ID()) })
	return order
}
