package graph

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
)

// Gradients returns the gradient of loss, a single number, for each node in wrt.
// A node that the loss does not depend on gets zeros.
//
// The gradients are nodes like any other. Unlike gorgonia.Grad, this leaves no
// mark on the graph, so it may be called again: on another loss, or on a gradient.
func Gradients(loss *Node, wrt ...*Node) []*Node {
	if failed := op.FirstFailed(append([]*Node{loss}, wrt...)...); failed != nil {
		return slices.Repeat([]*Node{failed}, len(wrt))
	}
	byNode, err := backpropagate(loss, wrt)
	if err != nil {
		return slices.Repeat([]*Node{op.Fail(loss, err)}, len(wrt))
	}
	grads := make([]*Node, len(wrt))
	for i, n := range wrt {
		if grads[i] = byNode[n]; grads[i] == nil {
			grads[i] = op.Filled(n, 0, n.Shape())
		}
	}
	return grads
}

func backpropagate(loss *Node, wrt []*Node) (grads map[*Node]*Node, err error) {
	defer op.Recover(&err)
	if dense.Size(loss.Shape()) != 1 {
		return nil, fmt.Errorf("the loss has shape %v; reduce it to one number with Sum or Mean", loss.Shape())
	}
	if slices.ContainsFunc(wrt, func(n *Node) bool { return n.Graph() != loss.Graph() }) {
		return nil, errors.New("the loss and a node to differentiate by belong to different graphs")
	}
	order := op.Order(loss)
	varies := dependents(order, wrt)
	grads = map[*Node]*Node{loss: op.Filled(loss, 1, loss.Shape())}
	for _, n := range slices.Backward(order) {
		operands := op.Operands(n)
		if grads[n] == nil || !slices.ContainsFunc(operands, func(o *Node) bool { return varies[o] }) {
			continue
		}
		rule, ok := n.Op().(gorgonia.SDOp)
		if !ok {
			return nil, fmt.Errorf("the operation %v has no symbolic gradient", n.Op())
		}
		flows := rule.DiffWRT(len(operands))
		if !slices.Contains(flows, true) {
			continue
		}
		parts, err := rule.SymDiff(operands, n, grads[n])
		if err != nil {
			return nil, err
		}
		for i, operand := range operands {
			if i >= len(parts) || !flows[i] || !varies[operand] || parts[i] == nil {
				continue
			}
			part := op.Reshape(parts[i], operand.Shape()) // stock rules confuse (n) with (n, 1)
			if sum := grads[operand]; sum != nil {
				part = Add(sum, part)
			}
			grads[operand] = part
		}
	}
	return grads, nil
}

// dependents marks the nodes of order that are, or are computed from, one of sources.
func dependents(order, sources []*Node) map[*Node]bool {
	marked := map[*Node]bool{}
	for _, n := range sources {
		marked[n] = true
	}
	for _, n := range order {
		marked[n] = marked[n] || slices.ContainsFunc(op.Operands(n), func(o *Node) bool { return marked[o] })
	}
	return marked
}
