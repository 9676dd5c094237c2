// Package exec compiles a gorgonia graph into a list of kernels on fixed buffers.
//
// Compile orders the nodes, drops those that no output needs, shares equal
// ones, fuses elementwise chains and lets values reuse each other's memory.
// Running the result allocates nothing. The graph must hold only inputs and reef's primitives.
package exec

import (
	"fmt"
	"time"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
)

// A Program computes Outputs from Inputs. Both keep their addresses: the caller
// writes the one and reads the other. Outputs may share memory.
type Program struct {
	Inputs, Outputs []*tensor.Dense
	steps           []step
	profile         bool
}

type step struct {
	run op.Kernel
	Timing
}

// A Timing is the time spent in one step of a program.
type Timing struct {
	Operations []string // several, if they are fused
	Site       op.Site  // of the last
	Shape      tensor.Shape
	Total      time.Duration
}

// Options are ways to watch a program.
type Options struct {
	// CheckFinite fuses nothing, and fails at the first operation that makes NaN or an infinity.
	CheckFinite bool
	// Profile times each step.
	Profile bool
}

// Run computes the outputs.
func (p *Program) Run() (err error) {
	defer op.Recover(&err)
	for i := range p.steps {
		s := &p.steps[i]
		var start time.Time
		if p.profile {
			start = time.Now()
		}
		if err := s.run(); err != nil {
			return s.Site.Wrap(err)
		}
		if p.profile {
			s.Total += time.Since(start)
		}
	}
	return nil
}

// Timings lists the steps in order.
func (p *Program) Timings() (timings []Timing) {
	for _, s := range p.steps {
		timings = append(timings, s.Timing)
	}
	return timings
}

// A value is a node, or several equal ones.
type value struct {
	node      *op.Node
	primitive op.Primitive // nil for an input
	operands  []*value
	consumers map[*value]bool
	output    bool
	watched   bool          // by Options.CheckFinite
	buffer    *tensor.Dense // set from the start for a leaf
}

// Compile builds the program of reef's own executor.
func Compile(inputs, outputs []*op.Node, o Options) (*Program, error) {
	p, leaves := withInputs(inputs)
	values, byNode, err := lower(outputs, leaves)
	if err != nil {
		return nil, err
	}
	for _, n := range outputs {
		byNode[n].output = true
	}
	for _, v := range values {
		v.watched = o.CheckFinite
	}
	p.steps, p.profile = plan(values), o.Profile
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
		for _, source := range op.Operands(n) {
			v.operands = append(v.operands, byNode[source])
		}
		v.absorb()
		var ids []int64
		for _, operand := range v.operands {
			ids = append(ids, operand.node.ID())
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

// absorb lets a matrix product do the work of a transposition or a Pick before it, and of a Place after it.
func (v *value) absorb() {
	var absorbed bool
	for i := range v.operands {
		for {
			if v.primitive, absorbed = op.AbsorbTranspose(v.primitive, v.operands[i].primitive, i); !absorbed {
				break
			}
			v.operands[i] = v.operands[i].operands[0]
		}
		source := v.operands[i].viewed()
		if v.primitive, absorbed = op.AbsorbPick(v.primitive, source.primitive, i, v.operands[i].node.Shape()); absorbed {
			v.operands[i] = source.operands[0]
		}
	}
	if len(v.operands) == 1 {
		source := v.operands[0].viewed()
		if v.primitive, absorbed = op.AbsorbProduct(v.primitive, source.primitive, source.node.Shape()); absorbed {
			v.operands = source.operands
		}
	}
}

// viewed is the value whose memory v shares.
func (v *value) viewed() *value {
	for op.IsView(v.primitive) {
		v = v.operands[0]
	}
	return v
}

// leaf returns the tensor of an input, a parameter or a constant, and nil for a node that is computed.
func leaf(n *op.Node, inputs map[*op.Node]*tensor.Dense) (*tensor.Dense, error) {
	switch {
	case inputs[n] != nil:
		return inputs[n], nil
	case n.Op() != nil:
		return nil, nil
	case n.Value() == nil:
		return nil, fmt.Errorf("input %s has no value; pass it to Run, or make it a graph.Param", n.Name())
	}
	t, err := op.Tensor(n.Value())
	if err != nil {
		return nil, fmt.Errorf("input %s: %w", n.Name(), err)
	}
	return t, nil
}
