package exec

import (
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
)

func isStockConstant(n *op.Node) bool {
	_, ok := n.Op().(interface{ Value() gorgonia.Value })
	return ok
}

// bindStock runs an operation that reef does not know through its own Do, on
// copies, because some of gorgonia's overwrite their operands.
func bindStock(n *op.Node, out *tensor.Dense, in []*tensor.Dense) op.Kernel {
	if mode, ok := n.Op().(gorgonia.TrainModeOp); ok {
		_ = mode.SetTraining(true) // as the TapeMachine does
	}
	return func() error {
		copies := make([]gorgonia.Value, len(in))
		for i, t := range in {
			copies[i] = op.Value(dense.Clone(t))
		}
		result, err := n.Op().Do(copies...)
		if err == nil {
			err = deliver(out, result)
		}
		if err != nil {
			return fmt.Errorf("gorgonia's %v: %w", n.Op(), err)
		}
		return nil
	}
}

// deliver copies a value that gorgonia computed to its planned buffer.
func deliver(dst *tensor.Dense, v gorgonia.Value) error {
	src, err := op.Tensor(v)
	if err != nil {
		return err
	}
	if src.Dtype() != dst.Dtype() || dense.Size(src.Shape()) != dense.Size(dst.Shape()) {
		return fmt.Errorf("the result is %v %v, but the graph promised %v %v", src.Dtype(), src.Shape(), dst.Dtype(), dst.Shape())
	}
	dense.Copy(dst, src)
	return nil
}
