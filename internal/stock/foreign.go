package stock

import (
	"fmt"
	"slices"
	"strings"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/cpu"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
)

// Foreign returns a node that runs the operation of n, which reef does not know, on other operands.
func Foreign(n *op.Node, operands []*op.Node, training bool) *op.Node {
	if mode, ok := n.Op().(gorgonia.TrainModeOp); ok {
		if err := mode.SetTraining(training); err != nil {
			return op.Fail(n, err)
		}
	}
	f := foreign{n}
	opaque := op.Opaque{Name: f.String(), Kernel: f, Derivative: f.derivative}
	if len(operands) == 0 {
		return opaque.Source(n)
	}
	return opaque.Apply(n.Shape(), operands...)
}

type foreign struct{ original *op.Node }

func (f foreign) String() string { return f.original.Op().String() }

// Bind calls the operation's own Do, on copies, because some overwrite their operands. It allocates.
func (f foreign) Bind(out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
	return func() error {
		copies := make([]gorgonia.Value, len(in))
		for i, t := range in {
			copies[i] = op.Value(dense.Clone(t))
		}
		value, err := f.original.Op().Do(copies...)
		var result *tensor.Dense
		if err == nil {
			result, err = op.Tensor(value)
		}
		if err != nil {
			return fmt.Errorf("%v: %w", f, err)
		}
		if result.Dtype() != out.Dtype() || dense.Size(result.Shape()) != dense.Size(out.Shape()) {
			return fmt.Errorf("%v gives %v %v, but the graph promised %v %v", f, result.Dtype(), result.Shape(), out.Dtype(), out.Shape())
		}
		dense.Copy(out, result)
		return nil
	}
}

// derivative is the operation's own SymDiff.
func (f foreign) derivative(i int) op.Rule {
	rule, ok := f.original.Op().(gorgonia.SDOp)
	if ok && !append(rule.DiffWRT(len(op.Operands(f.original))), make([]bool, i+1)...)[i] {
		return nil
	}
	return func(in []*op.Node, out, grad *op.Node) *op.Node {
		// gorgonia's backward operations inherit SymDiff from their forward ones, and it is wrong for them.
		name := Of(f.original).Name
		if strings.Contains(name, "Diff") || name == "col2imOp" {
			return op.Fail(out, fmt.Errorf("gorgonia's %v has no second derivative; use graph's operations, such as graph.Conv2D and graph.MaxPool2D", f))
		}
		if !ok {
			return op.Fail(out, fmt.Errorf("%v has no symbolic gradient; use graph's operations, or a graph.Operation", f))
		}
		grads, err := rule.SymDiff(slices.Clone(in), out, grad)
		if err != nil {
			return op.Fail(out, fmt.Errorf("the gradient of %v: %w", f, err))
		}
		if i >= len(grads) || grads[i] == nil {
			return op.Filled(in[i], 0, in[i].Shape())
		}
		return op.Reshape(grads[i], in[i].Shape()) // stock rules confuse (n) with (n, 1)
	}
}
