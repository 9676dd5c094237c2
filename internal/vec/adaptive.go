package vec

import "github.com/reef/reef/internal/parallel"

// Adaptive is one step of an optimiser of Adam's family, elementwise:
//
//	m += Mix1·(g − m)
//	v += Mix2·(g² − v)
//	x += Step·c·m / (Scale·√v + Floor)
//
// where c = min(√v/(|m| + Margin), 1) if Clip is set, and 1 if not.
// A moment that falls to a subnormal number is set to zero. A dead unit, whose gradient is always 0, would otherwise
// keep it forever.
type Adaptive struct {
	Mix1, Mix2, Step, Scale, Floor, Margin float64
	Clip                                   bool
}

const updateGrain = 1 << 14

type update[T Float] struct {
	Adaptive
	x, grad, m, v []T
}

var updates typedPool[update[float32], update[float64]]

// Update takes the step a on x, with gradient grad and moments m and v.
func Update[T Float](a Adaptive, x, grad, m, v []T) {
	sameLength(x, grad, m, v)
	jobs := poolOf[update[T]](&updates)
	job := jobs.get()
	defer jobs.put(job)
	*job = update[T]{a, x, grad, m, v}
	parallel.For(parallel.Parts(len(x), updateGrain), job)
}

func (u *update[T]) Do(part int) {
	kernel := kernelsOf[T]().adam
	if u.Clip {
		kernel = kernelsOf[T]().acclip
	}
	i, j := parallel.Span(part, len(u.x), updateGrain)
	kernel(u.x[i:j], u.grad[i:j], u.m[i:j], u.v[i:j], T(u.Mix1), T(u.Mix2), T(u.Step), T(u.Scale), T(u.Floor), T(u.Margin))
}
