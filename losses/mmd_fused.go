package losses

import (
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/cpu"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/pairwise"
	"github.com/reef/reef/selection/kernel"
)

// An mmdPass finds MMD² and its gradient in the second set of points together. Under MPI each rank takes one of the parts.
type mmdPass struct {
	kernel      kernel.Kernel
	part, parts int
}

// value is MMD². That is symmetric, so its gradient in x is that in y of the opposite pass.
func (p mmdPass) value(x, y *graph.Node) *graph.Node {
	derivative := func(i int) op.Rule {
		return func(in []*graph.Node, _, grad *graph.Node) *graph.Node {
			return graph.Mul(grad, graph.ReshapeLike(graph.Slice(p.both(in[1-i], in[i]), 0, 0, -1), in[i]))
		}
	}
	return op.Composite{Name: "MMD value", Derivative: derivative}.Apply(func() *graph.Node {
		return graph.Reshape(graph.Slice(p.both(x, y), 0, -1, 0))
	}, x, y)
}

// both is one vector, since an operation has one result: the gradient in y, then the value.
// In primitives a part is an equal share of the whole, which adds up over the ranks to the same.
func (p mmdPass) both(x, y *graph.Node) *graph.Node {
	return op.Composite{Name: "MMD", Kernel: p}.Apply(func() *graph.Node {
		own := op.Distinct(y, y) // y may be x, or a part of it
		value := graph.Scale(ComposedMMD2(p.kernel, x, own), 1/float64(p.parts))
		return graph.Concat(0, graph.Reshape(graph.Gradients(value, own)[0], -1), graph.Reshape(value, 1))
	}, x, y)
}

func (p mmdPass) Bind(out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
	pairs, grad := pairwise.New(out.Dtype(), string(p.kernel.Family), p.kernel.Bandwidths), dense.View(out, in[1].Shape()...)
	value := make([]float64, 1)
	return func() error {
		pairs.Load(in[0], in[1])
		xx, yy, xy := pairs.PartOfMeans(grad, p.part, p.parts)
		value[0] = xx + yy - 2*xy
		dense.Write(out, dense.Size(grad.Shape()), value)
		return nil
	}
}
