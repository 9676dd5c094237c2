package main

import "math"

// pow is |x|^y, with the signs and special cases of math.Pow.
func (t target) pow(x, y value) value {
	zero, one, inf := t.constant(0), t.constant(1), t.constant(math.Inf(1))
	base := t.abs(x)
	regular := t.keep(t.compare(base, less, inf), x) // 0 for a base of 0, Inf or NaN

	// Beyond 2⁷⁰ an exponent acts as an infinite one does, but clamping it avoids ∞·log 1 = NaN. The logarithm computed
	// for a base of 0, Inf or NaN is finite, so for those the exponent is multiplied by Inf or NaN instead.
	exponent := t.clamp(y, -0x1p70, 0x1p70)
	exponent = t.choose(t.compare(regular, equal, zero), t.mul(exponent, t.max(inf, base)), exponent)
	var result value
	if t.single() {
		result = t.inDouble(t.widePow, base, exponent)
	} else {
		result = t.choose(t.compare(y, equal, one), base, t.pairPow(base, exponent))
	}

	half := t.mul(t.abs(y), t.constant(0.5))
	odd := t.compare(t.sub(half, t.floor(half)), equal, t.constant(0.5))
	result = t.or(result, t.keep(odd, t.sign(x)))
	fractional := t.compare(t.floor(y), less, y)
	result = t.choose(t.compare(t.keep(fractional, regular), less, zero), t.constant(math.NaN()), result)
	result = t.choose(t.compare(x, equal, one), one, result)
	return t.choose(t.compare(y, equal, zero), one, result)
}

// maxAtanhSquare bounds s², where s = f/(2+f) for the f of split.
const maxAtanhSquare = 0.02944

// widePow emits 2^(y·log₂ x) in float64, for x and y that were float32. It is accurate enough that rounding back to
// float32 causes nearly all the error, and gives the exact result where float32 can hold it. That rounding also takes
// care of overflow and underflow.
func (t target) widePow(x, y value) value {
	n, f := t.split(x, nil)
	s := t.div(f, t.add(f, t.constant(2)))
	log := t.horner(t.polynomial(t.mul(s, s), log2Coefficients()), s, n)
	z := t.clamp(t.mul(y, log), -200, 200)

	large := t.constant(t.magic() + t.bias())
	rounded := t.add(z, large)
	r := t.sub(z, t.sub(rounded, large))
	fraction := t.horner(t.polynomial(r, exp2Coefficients()), r, t.constant(1))
	return t.mul(fraction, t.shiftLeft(rounded, t.mantissaBits()))
}

// log2Coefficients is the P in log₂(1+f) = 2·atanh(s)/ln 2 = s·P(s²).
func log2Coefficients() []float64 {
	return minimax("log2", 5, 0, maxAtanhSquare, func(z precise) (y, weight precise) {
		return atanhTail(z, 1).mul(exactly(2)).div(ln2), exactly(1)
	})
}

// exp2Coefficients is the P in 2^r = 1 + r·P(r), for |r| ≤ ½.
func exp2Coefficients() []float64 {
	return minimax("exp2", 8, -0.5, 0.5, func(r precise) (y, weight precise) {
		return expTail(r.mul(ln2), 1).mul(ln2), r
	})
}
