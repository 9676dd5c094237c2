package op

import (
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// Attached returns the one value of type V that g carries, which starts as zero.
// A gorgonia graph has no room for such things, so it rides on a node that nothing reads.
func Attached[V any](g *gorgonia.ExprGraph) *V {
	for _, n := range g.AllNodes() {
		if a, ok := Of(n).(attachment[V]); ok {
			return a.value
		}
	}
	a := attachment[V]{new(V)}
	Apply(a, Constant(g, dense.New(tensor.Float64)))
	return a.value
}

type attachment[V any] struct{ value *V }

func (attachment[V]) String() string                             { return "Attachment" }
func (attachment[V]) Shape([]tensor.Shape) (tensor.Shape, error) { return nil, nil }
func (attachment[V]) Derivative(int) Rule                        { return nil }
func (attachment[V]) Bind(*tensor.Dense, []*tensor.Dense) Kernel { return func() error { return nil } }
