package riemann

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// A point is a factor of a variable, with its part of the optimiser's tensors.
type point struct {
	Manifold
	kind            Moments // "" leaves it to the optimiser
	x, grad         *tensor.Dense
	moments         []*tensor.Dense
	step, departure *tensor.Dense    // scratch
	argument        [1]*tensor.Dense // for the variadic methods of a Metric, where a new slice would allocate
}

// pointsOf takes a value, its gradient and its moments, and cuts them until no factor is a product.
func pointsOf(m Manifold, tensors []*tensor.Dense) (points []point, _ error) {
	x := tensors[0]
	factors, err := factorsOf(m, x)
	if err != nil {
		return nil, err
	}
	if len(factors) == 0 {
		p := point{Manifold: m, kind: momentsOf(m), x: x, grad: tensors[1], moments: tensors[2:], step: dense.Like(x), departure: dense.Like(x)}
		return []point{p}, p.kind.check()
	}
	err = factors.each(tensors, func(m Manifold, parts []*tensor.Dense) error {
		more, err := pointsOf(m, parts)
		points = append(points, more...)
		return err
	})
	return points, err
}

// factorsOf returns no factors if x is a single point.
func factorsOf(m Manifold, x *tensor.Dense) (Product, error) {
	switch factored := m.(type) {
	case interface{ factors() Product }: // a Product, or a type that embeds one
		return factored.factors(), nil
	case Power:
		axes := factored.PointAxes()
		if axes < 0 {
			return nil, fmt.Errorf("PointAxes of %s is %d; want the number of axes of one point, from 0", m.Name(), axes)
		}
		lead := x.Dims() - axes
		if lead > 0 {
			return slices.Repeat(Product{{m, x.Shape()[lead:]}}, dense.Size(x.Shape()[:lead])), nil
		}
	}
	return nil, nil
}

// momentsOf is the manifold's choice. Under a Metric it defaults to Scalar, since the squares of items say nothing of a vector's length.
func momentsOf(m Manifold) Moments {
	if chooser, ok := m.(MomentsChooser); ok && chooser.Moments() != "" {
		return chooser.Moments()
	}
	if _, ok := m.(Metric); ok {
		return Scalar
	}
	return ""
}

// raiseGradient is Gradient, without allocating.
func (p *point) raiseGradient() {
	p.ProjectTangent(p.x, p.grad)
	p.argument[0] = p.grad
	metricOf(p.Manifold).Raise(p.x, p.argument[:]...)
}

// length is that of a tangent vector in the manifold's metric. It may overwrite p.step.
func (p *point) length(v *tensor.Dense) float64 {
	lowered := v
	if metric, ok := p.Manifold.(Metric); ok {
		lowered = p.step
		dense.Copy(lowered, v)
		p.argument[0] = lowered
		metric.Lower(p.x, p.argument[:]...)
	}
	return math.Sqrt(max(0, dense.Dot(v, lowered)))
}
