package main

import "math"

// maxAngle bounds the angles that sine reduces accurately.
func (t target) maxAngle() float64 { return pick(t, 0x1p20, 0x1p40) }

func (t target) sin(x value) value { return t.xor(t.sine(t.abs(x), 0), t.sign(x)) }
func (t target) cos(x value) value { return t.sine(x, 1) }

// sine is sin(x + quarters·π/2). With x = n·π/2 + r, the last bit of n + quarters chooses
// between sin r and cos r, and the bit before it is the sign.
func (t target) sine(x value, quarters float64) value {
	large := t.register(t.constant(t.magic() + quarters))
	quadrant := t.fma(x, t.constant(2/math.Pi), large)
	n := t.sub(quadrant, large)

	// π/2 is split into three floats, so r keeps its relative accuracy even where x is very near a multiple of π/2.
	r, rest := x, halfPi
	for range 3 {
		part := pick(t, float64(float32(rest.float64())), rest.float64())
		r = t.fma(n, t.constant(-part), r)
		rest = rest.sub(exactly(part))
	}

	z := t.mul(r, r)
	sin := t.horner(t.polynomial(z, t.sinCoefficients()), t.mul(z, r), r)
	cos := t.horner(t.polynomial(z, t.cosCoefficients()), z, t.constant(1))
	top := uint64(8*t.size - 1)
	odd := t.compare(t.or(t.shiftLeft(quadrant, top), t.constant(1)), less, t.constant(0))
	return t.xor(t.choose(odd, cos, sin), t.sign(t.shiftLeft(quadrant, top-1)))
}

// maxSquare bounds r². It is more than (π/4)², since near maxAngle the rounding of 2/π can put n off by one.
func (t target) maxSquare() float64 { return pick(t, 0.69, 0.6171) }

// sinCoefficients is the P in sin r = r + r³·P(r²), to the least relative error.
func (t target) sinCoefficients() []float64 {
	return minimax("sin", pick(t, 2, 5), 0, t.maxSquare(), func(z precise) (y, weight precise) {
		return exactly(-1).mul(sineTail(z, 3)), z.div(sineTail(z, 1))
	})
}

// cosCoefficients is the P in cos r = 1 + r²·P(r²), to the least relative error.
func (t target) cosCoefficients() []float64 {
	return minimax("cos", pick(t, 3, 6), 0, t.maxSquare(), func(z precise) (y, weight precise) {
		return exactly(-1).mul(sineTail(z, 2)), z.div(sineTail(z, 0))
	})
}
