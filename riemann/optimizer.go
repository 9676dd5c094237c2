package riemann

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// A Variable is a point to optimise.
type Variable struct {
	Name      string
	Value     *tensor.Dense
	Manifold  Manifold // nil is flat space
	RateScale float64  // multiplies the step size; 0 means 1
	Frozen    bool     // Step leaves it, and ignores its gradient
}

// ErrNonFinite reports a gradient that is NaN, infinite or too large to square, or a step that gives no point.
var ErrNonFinite = dense.ErrNonFinite

// An Optimizer steps variables by a rule. On a curved manifold the rule sees the
// projected gradient; its step is projected and retracted, and its first moment
// is transported to the new point.
type Optimizer struct {
	// Clip, if positive, scales the gradients down until their joint norm is at most Clip.
	Clip float64

	rule   Rule
	points []point
	steps  *tensor.Dense // a tensor, so that State can share it
}

type point struct {
	Variable
	moments         []*tensor.Dense
	grad            *tensor.Dense // scratch, made on first need
	step, departure *tensor.Dense // scratch, on curved manifolds
}

// NewOptimizer checks that each variable has its own name and lies on its manifold.
func NewOptimizer(rule Rule, variables ...Variable) (*Optimizer, error) {
	if rule == nil {
		return nil, errors.New("riemann: the rule is nil; try DefaultAdam()")
	}
	o, taken := &Optimizer{rule: rule, steps: dense.New(tensor.Float64)}, map[string]bool{}
	for _, v := range variables {
		if v.Manifold == nil {
			v.Manifold = Euclidean{}
		}
		plain, err := dense.Plain(v.Value)
		switch {
		case err != nil:
		case plain != v.Value:
			err = errors.New("it is a strided view; give it a tensor of its own")
		case taken[v.Name]:
			err = errors.New("another variable has this name")
		default:
			err = v.Manifold.Check(v.Value)
		}
		if err != nil {
			return nil, fmt.Errorf("riemann: variable %q: %w", v.Name, err)
		}
		p := point{Variable: v}
		for range rule.Moments() {
			p.moments = append(p.moments, dense.Like(v.Value))
		}
		o.points, taken[v.Name] = append(o.points, p), true
	}
	return o, nil
}

// State returns the optimiser's memory, by name. The tensors are its own: to restore it, copy into them.
func (o *Optimizer) State() map[string]*tensor.Dense {
	state := map[string]*tensor.Dense{"steps": o.steps}
	for _, p := range o.points {
		for i, moment := range o.rule.Moments() {
			state[p.Name+"/"+moment] = p.moments[i]
		}
	}
	return state
}

// Step moves each variable against its Euclidean gradient, which it only reads.
// If a gradient is not finite it returns ErrNonFinite and changes nothing.
func (o *Optimizer) Step(grads []*tensor.Dense, rate float64) error {
	norm, err := o.norm(grads)
	if err != nil {
		return err
	}
	shrink := 1.0
	if o.Clip > 0 && norm > o.Clip {
		shrink = o.Clip / norm
	}
	t := &o.steps.Float64s()[0]
	*t++
	for i := range o.points {
		p := &o.points[i]
		if p.Frozen {
			continue
		}
		grad, _ := dense.Plain(grads[i]) // norm has checked it
		if err := p.move(o.rule, grad, shrink, int(*t), rate*cmp.Or(p.RateScale, 1)); err != nil {
			return fmt.Errorf("riemann: variable %q: %w", p.Name, err)
		}
	}
	return nil
}

// norm checks the gradients and returns their joint norm.
func (o *Optimizer) norm(grads []*tensor.Dense) (float64, error) {
	if len(grads) != len(o.points) {
		return 0, fmt.Errorf("riemann: %d gradients for %d variables", len(grads), len(o.points))
	}
	squared := 0.0
	for i := range o.points {
		p := &o.points[i]
		if p.Frozen {
			continue
		}
		g, err := dense.Plain(grads[i])
		if err != nil {
			return 0, fmt.Errorf("riemann: the gradient of %s: %w", p.Name, err)
		}
		if g.Dtype() != p.Value.Dtype() || !dense.SameShape(g.Shape(), p.Value.Shape()) {
			return 0, fmt.Errorf("riemann: %s is %v %v, but its gradient is %v %v", p.Name, p.Value.Dtype(), p.Value.Shape(), g.Dtype(), g.Shape())
		}
		if squared += dense.SquaredNorm(g); !dense.Finite(squared) {
			return 0, fmt.Errorf("the gradient of %s is %w", p.Name, ErrNonFinite)
		}
	}
	return math.Sqrt(squared), nil
}

func (p *point) move(rule Rule, grad *tensor.Dense, shrink float64, t int, rate float64) error {
	flat, isFlat := p.Manifold.(Euclidean)
	if shrink < 1 || !isFlat {
		if p.grad == nil {
			p.grad = dense.Like(p.Value)
		}
		dense.Scale(p.grad, grad, shrink)
		grad = p.grad
	}
	if isFlat { // the same as below, in one pass
		rule.Update(p.Value, grad, p.moments, t, rate)
		flat.confine(p.Value)
		return nil
	}

	if p.step == nil {
		p.step, p.departure = dense.Like(p.Value), dense.Like(p.Value)
	}
	dense.Copy(p.departure, p.Value)
	dense.Clear(p.step)
	p.Manifold.ProjectTangent(p.Value, grad)
	rule.Update(p.step, grad, p.moments, t, rate)
	p.Manifold.ProjectTangent(p.Value, p.step)
	if err := p.Manifold.Retract(p.Value, p.step); err != nil {
		return err
	}
	if len(p.moments) > 0 {
		p.Manifold.Transport(p.departure, p.Value, p.moments[0])
	}
	return nil
}
