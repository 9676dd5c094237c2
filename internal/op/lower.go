package op

import (
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/cpu"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/site"
)

// Lower translates the nodes that outputs depend on into an IR program. They must all be leaves or primitives. fed maps
// each leaf without a value of its own to the tensor that the caller fills before each run.
func Lower(outputs []*Node, fed map[*Node]*tensor.Dense) (*cpu.Source, error) {
	l := lowering{binders: map[string]int{}}
	order := Order(outputs...)
	results := make(map[*Node]ir.Operand, len(order))
	resultsOf := func(nodes []*Node) (operands []ir.Operand) {
		for _, n := range nodes {
			operands = append(operands, results[n])
		}
		return operands
	}
	for _, n := range order {
		a := adapterOf(n)
		if a != nil {
			results[n] = l.primitive(a, resultsOf(a.operands))
			continue
		}
		value, err := leafValue(n, fed)
		if err != nil {
			return nil, err
		}
		code := ir.Parameter
		if fed[n] != nil {
			code = ir.Input
		} else if Attached[leaves](n.Graph()).constants[n] {
			code = ir.Constant
		}
		results[n] = l.leaf(code, LeafName(n), value)
	}
	l.Outputs = resultsOf(outputs)
	return &l.Source, nil
}

type lowering struct {
	cpu.Source
	binders map[string]int
}

func (l *lowering) leaf(code ir.Code, name string, value *tensor.Dense) ir.Operand {
	in := &ir.Instruction{Shape: value.Shape().Clone(), Type: cpu.TypeOf(value.Dtype())}
	if code == ir.Constant && in.Size() == 1 {
		in.Operation = ir.Operation{Code: ir.Scalar, Numbers: []float64{dense.At(value, 0)}}
		return l.Add(in)
	}
	in.Operation, l.Tensors = ir.Operation{Code: code, Name: name, Index: len(l.Tensors)}, append(l.Tensors, value)
	return l.Add(in)
}

func (l *lowering) primitive(a *adapter, operands []ir.Operand) ir.Operand {
	in := &ir.Instruction{Operation: a.Operation, Operands: operands, Shape: a.shape, Type: cpu.TypeOf(a.dtype), Site: a.site, Inner: a.inner}
	if a.binder != nil {
		key := fmt.Sprintf("%#v", a.binder)
		if _, ok := l.binders[key]; !ok {
			l.binders[key], l.Binders = len(l.Binders), append(l.Binders, a.binder)
		}
		in.Index = l.binders[key]
		_, in.Batched = a.binder.(cpu.Batched)
	}
	return l.Add(in)
}

// leafValue returns the tensor of an input, a parameter or a constant, in the node's shape.
func leafValue(n *Node, fed map[*Node]*tensor.Dense) (*tensor.Dense, error) {
	switch {
	case fed[n] != nil:
		return fed[n], nil
	case n.Value() == nil:
		return nil, fmt.Errorf("input %s has no value; pass it to Run, or make it a graph.Param", n.Name())
	}
	t, err := Tensor(n.Value())
	if err == nil && (t.Dtype() != n.Dtype() || dense.Size(t.Shape()) != dense.Size(n.Shape())) {
		err = fmt.Errorf("its value is %v %v, and its node %v %v", t.Dtype(), t.Shape(), n.Dtype(), n.Shape())
	}
	if err != nil {
		return nil, fmt.Errorf("input %s: %w", n.Name(), err)
	}
	return dense.View(t, n.Shape()...), nil
}

// Do lets gorgonia's machines run the operation, by compiling a program of just this instruction. The machines call it
// from a goroutine of their own, so it must recover any panic itself.
func (a *adapter) Do(values ...gorgonia.Value) (_ gorgonia.Value, err error) {
	defer site.Recover(&err)
	if a.failure != nil {
		return nil, a.failure
	}
	if a.Code == ir.Composite { // the machine has run its decomposition
		return gorgonia.CloneValue(values[len(values)-1])
	}
	l, operands := lowering{binders: map[string]int{}}, make([]ir.Operand, len(values))
	for i, v := range values {
		t, err := Tensor(v)
		if err != nil {
			return nil, err
		}
		operands[i] = l.leaf(ir.Input, "", dense.View(t, a.operands[i].Shape()...))
	}
	l.Outputs = []ir.Operand{l.primitive(a, operands)}
	outputs, err := cpu.Compile(&l.Source, cpu.Options{Literal: true}).Run()
	if err != nil {
		return nil, err
	}
	return Value(outputs[0]), nil
}
