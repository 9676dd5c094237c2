package main

import "math"

// A pair is a number of twice the precision of float64: the sum of high and a much smaller low.
type pair struct{ high, low value }

// ln2Tail is what rounding ln 2 to float64 loses.
var ln2Tail = ln2.sub(exactly(math.Ln2)).float64()

// twoProduct returns a·b exactly.
func (t target) twoProduct(a, b value) pair {
	high := t.mul(a, b)
	return pair{high, t.fma(a, b, t.neg(high))}
}

// productSum returns a·b + c, for a c within a factor of 2 of the sum.
func (t target) productSum(a, b, c value) pair {
	high := t.fma(a, b, c)
	return pair{high, t.fma(a, b, t.sub(c, high))}
}

// pairPow emits e^(y·log x) in float64. The exponential multiplies the logarithm's relative error by up to 745, so the
// logarithm is computed as a pair.
func (t target) pairPow(x, y value) value {
	log := t.pairLog(x)
	z := t.twoProduct(y, log.high)
	return t.pairExp(pair{z.high, t.fma(y, log.low, z.low)})
}

// pairLog is n·ln 2 + 2·atanh s, with the n and f of split and s = f/(2+f).
func (t target) pairLog(x value) pair {
	n, f := t.split(t.lift(x))
	inverse := t.div(t.constant(1), t.add(f, t.constant(2)))
	s := t.mul(f, inverse)
	remainder := t.fma(t.neg(s), f, t.sub(f, t.add(s, s)))
	half := t.pairAtanh(pair{s, t.mul(remainder, inverse)})

	fraction := t.add(half.high, half.high)
	high := t.fma(n, t.constant(math.Ln2), fraction)
	lost := t.add(t.fma(n, t.constant(math.Ln2), t.neg(high)), fraction)
	return pair{high, t.fma(n, t.constant(ln2Tail), t.fma(half.low, t.constant(2), lost))}
}

// pairAtanh is s + s³·(⅓ + s²·P(s²)). Only P is small enough to need no low part.
func (t target) pairAtanh(s pair) pair {
	one, third := t.constant(1), exactly(1).div(exactly(3))
	coefficients := minimax("atanh", 6, 0, maxAtanhSquare, func(z precise) (y, weight precise) {
		return atanhTail(z, 5), z.mul(z)
	})
	square := t.twoProduct(s.high, s.high)
	z := square.high
	cube := t.twoProduct(z, s.high)
	cube.low = t.fma(square.low, s.high, cube.low)
	factor := t.productSum(z, t.polynomial(z, coefficients), t.constant(1.0/3))
	factor.low = t.add(factor.low, t.constant(third.sub(exactly(1.0/3)).float64()))

	sum := t.productSum(cube.high, factor.high, s.high)
	low := t.fma(cube.high, factor.low, t.fma(cube.low, factor.high, sum.low))
	slope := t.fma(z, t.add(z, one), one) // of atanh: 1 + z + z² + …
	return pair{sum.high, t.fma(s.low, slope, low)}
}

// pairExp is 2ⁿ·e^r·(1 + low). It applies 2ⁿ in two halves, so that the product can overflow or be subnormal.
func (t target) pairExp(z pair) value {
	const limit = 750 // past it the result is 0 or Inf, and the low part may be huge or NaN
	low := t.keep(t.compare(t.abs(z.high), less, t.constant(limit)), z.low)
	x := t.clamp(z.high, -limit, limit)
	n := t.sub(t.fma(x, t.constant(math.Log2E), t.constant(t.magic())), t.constant(t.magic()))
	r := t.fma(n, t.constant(-math.Ln2), x) // this is exact
	low = t.fma(n, t.constant(-ln2Tail), low)

	head := t.add(r, t.constant(1))
	lost := t.add(t.sub(t.constant(1), head), r)
	tail := t.horner(t.polynomial(r, t.expm1Coefficients()), t.mul(r, r), lost)
	fraction := t.add(head, t.fma(low, t.add(head, tail), tail))

	power := func(n value) value { return t.shiftLeft(t.add(n, t.constant(t.magic()+t.bias())), t.mantissaBits()) }
	half := t.floor(t.mul(n, t.constant(0.5)))
	return t.mul(t.mul(fraction, power(half)), power(t.sub(n, half)))
}
