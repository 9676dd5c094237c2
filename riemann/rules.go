package riemann

import (
	"math"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

// A Rule turns gradients into steps as if space were flat. The Optimizer does the geometry.
type Rule interface {
	// Name is the rule's name in an experiment file.
	Name() string
	// Moments names the tensors that the rule keeps for each variable. They start
	// at zero. The first is a tangent vector, and moves with the point.
	Moments() []string
	// Update subtracts rate·u from x, where u is the direction of step t = 1, 2, …. On
	// any manifold but Euclidean, x is not the point but the step from it, which starts at zero.
	Update(x, grad *tensor.Dense, moments []*tensor.Dense, t int, rate float64)
}

// SGD is gradient descent with momentum: m ← Momentum·m + g, and u = m.
type SGD struct {
	Momentum float64 `toml:"momentum" range:"[0,1)" help:"decay of the velocity"`
}

// Name returns "sgd".
func (SGD) Name() string { return "sgd" }

// Moments names the velocity.
func (SGD) Moments() []string { return []string{"m"} }

// Update takes one step.
func (r SGD) Update(x, grad *tensor.Dense, moments []*tensor.Dense, _ int, rate float64) {
	m := moments[0]
	dense.Scale(m, m, r.Momentum)
	dense.AddScaled(m, grad, 1)
	dense.AddScaled(x, m, -rate)
}

// Adam (Kingma and Ba 2015) has u = m̂/(√v̂ + ε), where m̂ and v̂ are running
// averages of g and g², corrected for their start at zero.
type Adam struct {
	Beta1   float64 `toml:"beta1" range:"[0,1)" help:"decay of the gradient's average"`
	Beta2   float64 `toml:"beta2" range:"[0,1)" help:"decay of the squared gradient's average"`
	Epsilon float64 `toml:"epsilon" range:"(0,inf)" help:"added to the denominator"`
}

// DefaultAdam returns the published settings.
func DefaultAdam() Adam { return Adam{Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8} }

// Name returns "adam".
func (Adam) Name() string { return "adam" }

// Moments names the two averages.
func (Adam) Moments() []string { return []string{"m", "v"} }

// Update takes one step.
func (r Adam) Update(x, grad *tensor.Dense, moments []*tensor.Dense, t int, rate float64) {
	adapt(x, grad, moments, vec.Adaptive{
		Mix1: 1 - r.Beta1, Mix2: 1 - r.Beta2,
		Step:  -rate / (1 - math.Pow(r.Beta1, float64(t))),
		Scale: 1 / math.Sqrt(1-math.Pow(r.Beta2, float64(t))),
		Floor: r.Epsilon,
	})
}

// ACClip (Zhang et al. 2020) clips the average gradient m, item by item, at the
// root of the average square v: u₀ = min(√v/(|m| + ε), 1)·m. Neither average is
// corrected for its start. As in the code of Pasande et al., u = u₀/(√(β₂v) + ε).
type ACClip struct {
	Beta1   float64 `toml:"beta1" range:"[0,1)" help:"decay of the gradient's average"`
	Beta2   float64 `toml:"beta2" range:"(0,1)" help:"decay of the squared gradient's average"`
	Epsilon float64 `toml:"epsilon" range:"(0,inf)" help:"added to the denominators"`
	Plain   bool    `toml:"plain" help:"step by the clipped average itself, as published; this needs a larger rate"`
}

// DefaultACClip returns the settings of Pasande et al.
func DefaultACClip() ACClip { return ACClip{Beta1: 0.9, Beta2: 0.99, Epsilon: 1e-5} }

// Name returns "acclip".
func (ACClip) Name() string { return "acclip" }

// Moments names the two averages.
func (ACClip) Moments() []string { return []string{"m", "v"} }

// Update takes one step.
func (r ACClip) Update(x, grad *tensor.Dense, moments []*tensor.Dense, _ int, rate float64) {
	step := vec.Adaptive{
		Mix1: 1 - r.Beta1, Mix2: 1 - r.Beta2, Step: -rate,
		Scale: math.Sqrt(r.Beta2), Floor: r.Epsilon,
		Clip: true, Margin: r.Epsilon,
	}
	if r.Plain {
		step.Scale, step.Floor = 0, 1
	}
	adapt(x, grad, moments, step)
}

func adapt(x, grad *tensor.Dense, moments []*tensor.Dense, step vec.Adaptive) {
	if m, v := moments[0], moments[1]; dense.Single(x) {
		vec.Update(step, x.Float32s(), grad.Float32s(), m.Float32s(), v.Float32s())
	} else {
		vec.Update(step, x.Float64s(), grad.Float64s(), m.Float64s(), v.Float64s())
	}
}
