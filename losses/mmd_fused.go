package losses

import (
	"errors"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/pairwise"
	"github.com/reef/reef/selection/kernel"
)

// An operation has one result, so mmdPass(x, y) packs two: the gradient in y (M×D),
// then one more row that starts with the value. mmdValue and mmdGradient unpack them.
// Under MPI each rank takes one of the parts.
type mmdPass struct {
	kernel      kernel.Kernel
	part, parts int
}

func (mmdPass) String() string         { return "MMD" }
func (mmdPass) Derivative(int) op.Rule { return noSecondDerivative }

func (mmdPass) Shape(in []tensor.Shape) (tensor.Shape, error) {
	return tensor.Shape{in[1][0] + 1, in[1][1]}, nil
}

func (p mmdPass) Bind(out *tensor.Dense, in []*tensor.Dense) op.Kernel {
	pairs, grad := pairwise.New(out.Dtype(), string(p.kernel.Family), p.kernel.Bandwidths), dense.View(out, in[1].Shape()...)
	lastRow := make([]float64, dense.Width(out))
	return func() error {
		pairs.Load(in[0], in[1])
		xx, yy, xy := pairs.PartOfMeans(grad, p.part, p.parts)
		lastRow[0] = xx + yy - 2*xy
		dense.Write(out, dense.Size(grad.Shape()), lastRow)
		return nil
	}
}

func noSecondDerivative(in []*graph.Node, _, _ *graph.Node) *graph.Node {
	return op.Fail(in[0], errors.New("losses.MMD2 has no second derivative; use losses.ComposedMMD2"))
}

// mmdValue takes x, y and their pass.
type mmdValue struct{ pass mmdPass }

func (mmdValue) String() string                             { return "MMD value" }
func (mmdValue) Shape([]tensor.Shape) (tensor.Shape, error) { return nil, nil }

func (mmdValue) Bind(out *tensor.Dense, in []*tensor.Dense) op.Kernel {
	rows := dense.Rows(in[2])
	return op.Copying(out, dense.View(dense.Strip(in[2], rows-1, rows)))
}

// Derivative: MMD is symmetric, so the gradient in x is that in y of the opposite pass.
func (p mmdValue) Derivative(i int) op.Rule {
	if i == 2 {
		return nil
	}
	return func(in []*graph.Node, _, grad *graph.Node) *graph.Node {
		pass := in[2]
		if i == 0 {
			pass = op.Apply(p.pass, in[1], in[0])
		}
		return graph.Mul(grad, op.Apply(mmdGradient{}, pass))
	}
}

type mmdGradient struct{}

func (mmdGradient) String() string         { return "MMD gradient" }
func (mmdGradient) Derivative(int) op.Rule { return noSecondDerivative }

func (mmdGradient) Shape(in []tensor.Shape) (tensor.Shape, error) {
	return tensor.Shape{in[0][0] - 1, in[0][1]}, nil
}

func (mmdGradient) Bind(out *tensor.Dense, in []*tensor.Dense) op.Kernel {
	return op.Copying(out, dense.View(in[0], out.Shape()...))
}
