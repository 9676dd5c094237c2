package op

import (
	"runtime"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
)

// A Tape runs a graph on gorgonia's TapeMachine: node by node, and each composite by its decomposition.
type Tape struct {
	machine gorgonia.VM
	results []*Node
	outputs []*tensor.Dense
}

// NewTape prepares to compute outputs. Its arguments are those of Lower.
func NewTape(outputs []*Node, fed map[*Node]*tensor.Dense) (*Tape, error) {
	// The machine runs a whole graph, so it gets a copy of just what the outputs need.
	g, copies := gorgonia.NewGraph(), map[*Node]*Node{}
	Input(g, "unused", gorgonia.Float64, nil, dense.New(gorgonia.Float64)) // it refuses a graph without inputs
	for _, n := range OrderBy(decomposed, outputs...) {
		var operands []*Node
		for _, operand := range decomposed(n) {
			operands = append(operands, copies[operand])
		}
		a := adapterOf(n)
		switch {
		case a == nil:
			value, err := leafValue(n, fed)
			if err != nil {
				return nil, err
			}
			// The machine writes to a value's header, which other goroutines may share; a view has its own.
			copies[n] = Input(g, n.Name(), n.Dtype(), n.Shape(), dense.View(value, value.Shape()...))
		case a.Code == ir.Composite:
			copies[n] = operands[0]
		default:
			copies[n] = a.in(g, operands)
		}
	}
	t := new(Tape)
	for _, n := range outputs { // only a node that nothing reads is sure to keep its value
		t.results = append(t.results, Detach(copies[n]))
	}
	machine := gorgonia.NewTapeMachine(g)
	runtime.SetFinalizer(machine, nil) // it serves only CUDA, and would keep the whole graph for one more collection
	t.machine = machine
	t.Move()
	return t, nil
}

// decomposed returns the operands of n. For a composite it returns only the decomposition.
func decomposed(n *Node) []*Node {
	a := adapterOf(n)
	if a != nil && a.Code == ir.Composite {
		return a.operands[len(a.operands)-1:]
	}
	return Operands(n)
}

// Move makes later runs write to new tensors, so that they do not overwrite the last outputs.
func (t *Tape) Move() {
	t.outputs = nil
	for _, n := range t.results {
		t.outputs = append(t.outputs, dense.New(n.Dtype(), n.Shape()...))
	}
}

// Run returns the outputs.
func (t *Tape) Run() ([]*tensor.Dense, error) {
	t.machine.Reset()
	if err := t.machine.RunAll(); err != nil {
		return nil, err
	}
	for i, n := range t.results {
		result, err := Tensor(n.Value())
		if err != nil {
			return nil, err
		}
		dense.Copy(t.outputs[i], result)
	}
	return t.outputs, nil
}
