// Package exec compiles a gorgonia graph into a list of kernels on fixed buffers.
//
// Compile orders the nodes, drops those that no output needs, shares equal
// ones, fuses elementwise chains and lets values reuse each other's memory.
// Running the result allocates nothing, unless it holds a stock gorgonia operation.
package exec

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
)

// A Program computes Outputs from Inputs. Both keep their addresses: the caller
// writes the one and reads the other. Outputs may share memory.
type Program struct {
	Inputs, Outputs []*tensor.Dense
	steps           []step
}

type step struct {
	run  op.Kernel
	site op.Site
}

// Run computes the outputs.
func (p *Program) Run() (err error) {
	defer op.Recover(&err)
	for _, s := range p.steps {
		if err := s.run(); err != nil {
			return s.site.Wrap(err)
		}
	}
	return nil
}

// A value is a node, or several equal ones.
type value struct {
	node      *op.Node
	primitive op.Primitive // nil for a leaf or a stock operation
	operands  []*value
	consumers map[*value]bool
	output    bool
	buffer    *tensor.Dense // set from the start for a leaf
}

// Compile builds the program of reef's own executor.
func Compile(inputs, outputs []*op.Node) (*Program, error) {
	p, leaves := withInputs(inputs)
	values, byNode, err := lower(outputs, leaves)
	if err != nil {
		return nil, err
	}
	for _, n := range outputs {
		byNode[n].output = true
	}
	p.steps = plan(values)
	for _, n := range outputs {
		p.Outputs = append(p.Outputs, byNode[n].buffer)
	}
	return p, nil
}

func withInputs(inputs []*op.Node) (*Program, map[*op.Node]*tensor.Dense) {
	p, leaves := new(Program), map[*op.Node]*tensor.Dense{}
	for _, n := range inputs {
		leaves[n] = dense.New(n.Dtype(), n.Shape()...)
		p.Inputs = append(p.Inputs, leaves[n])
	}
	return p, leaves
}

// lower returns the values that outputs need, operands first, with equal primitives merged.
func lower(outputs []*op.Node, inputs map[*op.Node]*tensor.Dense) (values []*value, byNode map[*op.Node]*value, err error) {
	byNode = map[*op.Node]*value{}
	known := map[string]*value{}
	for _, n := range op.Order(outputs...) {
		v := &value{node: n, primitive: op.Of(n), consumers: map[*value]bool{}}
		if v.buffer, err = leaf(n, inputs); err != nil {
			return nil, nil, err
		}
		var ids []int64
		for _, operand := range op.Operands(n) {
			v.operands = append(v.operands, byNode[operand])
			ids = append(ids, byNode[operand].node.ID())
		}
		key := fmt.Sprintf("%#v %v", v.primitive, ids)
		if twin := known[key]; twin != nil && v.primitive != nil {
			byNode[n] = twin
			continue
		}
		for _, operand := range v.operands {
			operand.consumers[v] = true
		}
		known[key], byNode[n], values = v, v, append(values, v)
	}
	return values, byNode, nil
}

// leaf returns the tensor of an input, a parameter or a constant, and nil for a node that is computed.
func leaf(n *op.Node, inputs map[*op.Node]*tensor.Dense) (*tensor.Dense, error) {
	switch {
	case !dense.IsFloat(n.Dtype()):
		return nil, fmt.Errorf("node %s holds %v; reef computes in float32 and float64 only", n.Name(), n.Dtype())
	case inputs[n] != nil:
		return inputs[n], nil
	case op.Of(n) != nil:
		return op.ValueOf(op.Of(n)), nil
	case n.Op() == nil && n.Value() == nil:
		return nil, fmt.Errorf("input %s has no value; list it among the inputs, or make it a parameter", n.Name())
	case n.Op() == nil || isStockConstant(n):
		t, err := op.Tensor(n.Value())
		if err != nil {
			return nil, fmt.Errorf("node %s: %w", n.Name(), err)
		}
		return t, nil
	}
	return nil, nil
}
