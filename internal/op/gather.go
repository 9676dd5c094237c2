package op

import (
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

// Gather replaces an axis of x by the axes of indices, taking the slices that they name.
func Gather(x, indices *Node, axis int) *Node {
	return Apply(gathering{axis: axis, whole: ShapeOf(x)}, x, indices)
}

// A gathering reads slices of a tensor of shape whole. Its adjoint, the same with scatter set, adds them to zeros.
type gathering struct {
	axis    int
	whole   tensor.Shape
	scatter bool
}

func (p gathering) String() string {
	if p.scatter {
		return "Scatter"
	}
	return "Gather"
}

func (p gathering) Shape(in []tensor.Shape) (tensor.Shape, error) {
	if p.scatter {
		return p.whole, nil
	}
	return slices.Concat(p.whole[:p.axis], in[1], p.whole[p.axis+1:]), nil
}

func (p gathering) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	return bindAs(p, out, in, bindGathering[float32], bindGathering[float64])
}

func bindGathering[T vec.Float](p gathering, out *tensor.Dense, in []*tensor.Dense) Kernel {
	picked, whole, indices := dense.Data[T](out), dense.Data[T](in[0]), dense.Data[T](in[1])
	if p.scatter {
		picked, whole = whole, picked
	}
	outer, n, inner := dense.Size(p.whole[:p.axis]), p.whole[p.axis], dense.Size(p.whole[p.axis+1:])
	return func() error {
		if p.scatter {
			clear(whole)
		}
		for k, index := range indices {
			if index < 0 || index >= T(n) || index != T(int(index)) { // the last holds for NaN too
				return fmt.Errorf("index %d is %v; want a whole number from 0 to %d", k, index, n-1)
			}
			for i := range outer {
				part, source := picked[(i*len(indices)+k)*inner:][:inner], whole[(i*n+int(index))*inner:][:inner]
				if p.scatter {
					vec.Map(vec.Add, source, source, part)
				} else {
					copy(part, source)
				}
			}
		}
		return nil
	}
}

func (p gathering) Derivative(i int) Rule {
	if i == 1 {
		return nil
	}
	p.scatter = !p.scatter
	return func(in []*Node, _, grad *Node) *Node { return Apply(p, grad, in[1]) }
}
