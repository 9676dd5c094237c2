package exec

import (
	"gorgonia.org/gorgonia"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
)

// CompileTape builds a program that runs on gorgonia's TapeMachine.
func CompileTape(inputs, outputs []*op.Node) (*Program, error) {
	p, leaves := withInputs(inputs)

	// The machine runs a whole graph, so it gets a copy of just what the outputs need.
	g, copies := gorgonia.NewGraph(), map[*op.Node]*op.Node{}
	op.Input(g, "unused", gorgonia.Float64, nil, dense.New(gorgonia.Float64)) // it refuses a graph without inputs
	for _, n := range op.Order(outputs...) {
		value, err := leaf(n, leaves)
		if err != nil {
			return nil, err
		}
		var operands []*op.Node
		for _, operand := range op.Operands(n) {
			operands = append(operands, copies[operand])
		}
		if value != nil {
			// The machine writes to a value's header, which other goroutines may share; a view has its own.
			copies[n] = op.Input(g, n.Name(), n.Dtype(), n.Shape(), dense.View(value, value.Shape()...))
		} else {
			copies[n] = op.Again(n, operands)
		}
	}
	// Only a node that nothing reads is sure to keep its value.
	results := make([]*op.Node, len(outputs))
	for i, n := range outputs {
		results[i] = op.Detach(copies[n])
		p.Outputs = append(p.Outputs, dense.New(n.Dtype(), n.Shape()...))
	}

	machine := gorgonia.NewTapeMachine(g)
	p.steps = []step{{run: func() error {
		machine.Reset()
		if err := machine.RunAll(); err != nil {
			return err
		}
		for i, n := range results {
			result, err := op.Tensor(n.Value())
			if err != nil {
				return err
			}
			dense.Copy(p.Outputs[i], result)
		}
		return nil
	}}}
	return p, nil
}
