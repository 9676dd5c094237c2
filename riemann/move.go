package riemann

import (
	"math"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// A point is a factor of a variable, with its part of the optimiser's tensors.
type point struct {
	Manifold
	x, grad         *tensor.Dense
	moments         []*tensor.Dense
	step, departure *tensor.Dense // scratch
}

// pointsOf takes a value, its gradient and its moments, and cuts them until no factor is a product.
func pointsOf(m Manifold, tensors []*tensor.Dense) (points []point) {
	var factors Product
	if f, ok := m.(factored); ok {
		factors = f.factors(tensors[0])
	}
	if len(factors) == 0 {
		return []point{{m, tensors[0], tensors[1], tensors[2:], dense.Like(tensors[0]), dense.Like(tensors[0])}}
	}
	factors.visit(tensors, func(m Manifold, parts []*tensor.Dense) { points = append(points, pointsOf(m, parts)...) })
	return points
}

// A move is step t of a rule, for one variable.
type move struct {
	Rule
	kind        Moments
	t           int
	rate, decay float64
}

func (m move) flat(e Euclidean, x, grad *tensor.Dense, moments []*tensor.Dense) {
	if m.decay != 0 {
		dense.Scale(x, x, max(0, 1-m.rate*m.decay))
	}
	m.Update(x, grad, moments, m.t, m.rate)
	e.confine(x)
}

func (m move) curved(p *point) error {
	switch manifold := p.Manifold.(type) {
	case Euclidean:
		m.flat(manifold, p.x, p.grad, p.moments)
		return nil
	case Sphere, Metric:
		m.kind = Scalar
	}
	dense.Copy(p.departure, p.x)
	if m.kind == Projected {
		m.Update(p.x, p.grad, p.moments, m.t, m.rate)
		if p.Project(p.x) != nil {
			dense.Copy(p.x, p.departure)
			return errRank
		}
		return nil
	}

	if m.kind != Ambient {
		Gradient(p.Manifold, p.x, p.grad)
	}
	dense.Clear(p.step)
	if rule, ok := m.Rule.(adaptive); ok && m.kind == Scalar {
		m.scalar(rule, p)
	} else {
		m.Update(p.step, p.grad, p.moments, m.t, m.rate)
	}
	p.ProjectTangent(p.x, p.step)
	if err := p.Retract(p.x, p.step); err != nil {
		return err
	}
	if m.kind != Ambient && len(p.moments) > 0 {
		p.Transport(p.departure, p.x, p.moments[:1]...)
	}
	return nil
}

// scalar runs the rule on the lengths of the gradient and its average. Each further moment uses only its first item.
func (m move) scalar(rule adaptive, p *point) {
	mean, mix := p.moments[0], rule.mix()
	dense.Scale(mean, mean, 1-mix)
	dense.AddScaled(mean, p.grad, mix)
	var scales [2]float64
	for i, moment := range p.moments[1:] {
		scales[i] = dense.At(moment, 0)
	}
	length := func(v *tensor.Dense) float64 { return math.Sqrt(max(0, Inner(p.Manifold, p.x, v, v))) }
	factor, scales := rule.factor(length(p.grad), length(mean), scales, m.t)
	for i, moment := range p.moments[1:] {
		dense.Write(moment, 0, scales[i:i+1])
	}
	dense.Scale(p.step, mean, -m.rate*factor)
}
