package pairwise

import (
	"math"
	"slices"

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
	ladders    []ladder // the terms of a Gaussian or Laplacian kernel
}

// A ladder is a series of terms exp(rate·x), exp(2·rate·x), …. Each is the square of the one before, so together they
// need only one exponential.
type ladder struct {
	rate      float64
	doublings int
}

func newProfile[T vec.Float](family string, bandwidths []float64) profile[T] {
	p := profile[T]{family: family, bandwidths: slices.Clone(bandwidths)}
	for _, sigma := range slices.Backward(slices.Sorted(slices.Values(bandwidths))) {
		rate := -0.5 / sigma
		if family == Laplacian {
			rate = -1 / math.Sqrt(sigma)
		}
		continued := func(l ladder) bool {
			return l.doublings < vec.MaxDoublings && math.Ldexp(l.rate, l.doublings+1) == rate
		}
		i := slices.IndexFunc(p.ladders, continued)
		if i >= 0 {
			p.ladders[i].doublings++
		} else {
			p.ladders = append(p.ladders, ladder{rate: rate})
		}
	}
	return p
}

func (p profile[T]) addExps(values, slopes, x []T) {
	for _, l := range p.ladders {
		vec.AddExps(values, slopes, x, T(l.rate), l.doublings)
	}
}

// apply sets values to k and slopes to dk/dd at the squared distances d. The slope is 0 where k has a corner. It may
// overwrite d and the first 2·len(d) items of scratch.
func (p profile[T]) apply(values, slopes, d, scratch []T) {
	clear(values)
	clear(slopes)
	switch p.family {
	case Laplacian:
		vec.Map(vec.Sqrt, d, d, nil)
		p.addExps(values, slopes, d)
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
		p.addExps(values, slopes, d)
	}
}

// throughRoot turns derivatives with respect to r = √d into derivatives with respect to d. They become 0 where r is 0.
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
