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
	for todo := slices.Clone(roots); len(todo) > 0; {
		n := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; !seen[n] {
			seen[n] = true
			order = append(order, n)
			todo = append(todo, Operands(n)...)
		}
	}
	slices.SortFunc(order, func(a, b *Node) int { return cmp.Compare(a.ID(), b.ID()) })
	return order
}
