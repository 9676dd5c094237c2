package pairwise

import (
	"math"

	"github.com/reef/reef/internal/vec"
)

// The families of kernels. Each is a function of d = ‖a − b‖²; those with a bandwidth σ are summed over all of them.
const (
	Gaussian            = "gaussian"  // exp(−d/2σ); also the empty name
	Laplacian           = "laplacian" // exp(−√(d/σ))
	InverseMultiquadric = "imq"       // 1/√(1 + d/σ)
	Energy              = "energy"    // −√d
	Nearness            = "nearness"  // −d
)

// A profile turns squared distances into kernel values.
type profile[T vec.Float] struct {
	family     string
	bandwidths []float64
}

// apply sets values to k and slopes to dk/dd, which is 0 where k has a corner. It overwrites d, and two more rows of scratch.
func (p profile[T]) apply(values, slopes, d, scratch []T) {
	clear(values)
	clear(slopes)
	switch p.family {
	case Laplacian:
		vec.Map(vec.Sqrt, d, d, nil)
		for _, sigma := range p.bandwidths {
			vec.AddExp(values, slopes, d, T(-1/math.Sqrt(sigma)))
		}
		throughRoot(slopes, d)
	case Energy:
		vec.Map(vec.Sqrt, d, d, nil)
		vec.AddScaled(values, d, -1)
		vec.Fill(slopes, -1)
		throughRoot(slopes, d)
	case InverseMultiquadric:
		base, term := scratch[:len(d)], scratch[len(d):][:len(d)]
		for _, sigma := range p.bandwidths {
			vec.Affine(base, d, T(1/sigma), 1)
			vec.Map(vec.Sqrt, term, base, nil)
			vec.Map(vec.Div, term, term, base)
			vec.AddScaled(values, term, 1)
			vec.Map(vec.Div, term, term, base)
			vec.AddScaled(slopes, term, T(-0.5/sigma))
		}
	case Nearness:
		vec.AddScaled(values, d, -1)
		vec.Fill(slopes, -1)
	default:
		for _, sigma := range p.bandwidths {
			vec.AddExp(values, slopes, d, T(-0.5/sigma))
		}
	}
}

// throughRoot turns slopes in r = √d into slopes in d.
func throughRoot[T vec.Float](slopes, r []T) {
	vec.Map(vec.Div, slopes, slopes, r)
	vec.Map(vec.Gate, slopes, slopes, r)
	vec.Affine(slopes, slopes, 0.5, 0)
}

// self is k(a, a).
func (p profile[T]) self() float64 {
	if p.family == Energy || p.family == Nearness {
		return 0
	}
	return float64(len(p.bandwidths))
}
