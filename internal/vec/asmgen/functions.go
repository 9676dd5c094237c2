package main

import "math"

func (t target) mantissaBits() uint64 { return pick[uint64](t, 23, 52) }
func (t target) bias() float64        { return pick(t, 127.0, 1023) }
func (t target) smallest() float64    { return math.Exp2(1 - t.bias()) }

// ln 2 is split into two parts, so that n·ln2High is exact for every exponent n.
const (
	ln2High = 0x1.62e4p-1
	ln2Low  = math.Ln2 - ln2High
)

// magic returns a number so large that adding it to x rounds x to a whole number, which the low bits of the sum then
// hold.
func (t target) magic() float64 { return 1.5 * math.Exp2(float64(t.mantissaBits())) }

// polynomial evaluates c[0] + c[1]·x + … by Horner's rule.
func (t target) polynomial(x value, c []float64) value {
	p := t.fma(t.constant(c[len(c)-1]), x, t.constant(c[len(c)-2]))
	for i := len(c) - 3; i >= 0; i-- {
		p = t.horner(p, x, t.constant(c[i]))
	}
	return p
}

// reduced bounds the r of reduce: ½·ln 2, and a little for rounding.
const reduced = 0.3466

// expCoefficients returns the polynomial that approximates scale·e^r, for the r of reduce, with the least relative
// error. It is exact at 0.
func expCoefficients(degree int, scale float64) []float64 {
	c := []float64{scale}
	for _, v := range minimax("exp", degree-1, -reduced, reduced, func(r precise) (y, weight precise) {
		return expTail(r, 1), r.div(expTail(r, 0))
	}) {
		c = append(c, scale*v)
	}
	return c
}

// expm1Coefficients returns the polynomial P in e^r − 1 = r + r²·P(r), for the r of reduce, with the least relative
// error.
func (t target) expm1Coefficients() []float64 {
	return minimax("expm1", pick(t, 4, 10), -reduced, reduced, func(r precise) (y, weight precise) {
		return expTail(r, 2), r.div(expTail(r, 1))
	})
}

// reduce splits x = n·ln 2 + r and returns r and 2^(n+shift). The magic
// number rounds x/ln 2 and leaves the biased exponent in the low bits.
func (t target) reduce(x value, shift float64) (r, power value) {
	large := t.register(t.constant(t.magic() + t.bias() + shift))
	rounded := t.fma(x, t.constant(math.Log2E), large)
	n := t.sub(rounded, large)
	r = t.fma(n, t.constant(-ln2High), x)
	return t.horner(n, t.constant(-ln2Low), r), t.shiftLeft(rounded, t.mantissaBits())
}

// overflow returns an x so large that e^x is infinite, though the 2^(n−1) of reduce is still finite.
func (t target) overflow() float64 { return (t.bias() + 1.25) * math.Ln2 }

func (t target) expDegree() int { return pick(t, 5, 11) }

func (t target) exp(x value) value { return t.expOfDegree(x, t.expDegree()) }

// expOfDegree is 2e^r · 2^(n−1). At the upper clamp the product overflows to +Inf; at the
// lower one the power's bits are all zero, so no result is subnormal.
func (t target) expOfDegree(x value, degree int) value {
	r, power := t.reduce(t.clamp(x, (1-t.bias())*math.Ln2, t.overflow()), -1)
	return t.mul(t.polynomial(r, expCoefficients(degree, 2)), power)
}

// scaledExpm1 is (e^x − 1)·2^shift, from 2ⁿ·(e^r − 1) + (2ⁿ − 1), for x whose 2^(n+shift) is normal.
func (t target) scaledExpm1(x value, shift float64) value {
	r, power := t.reduce(x, shift)
	small := t.horner(t.polynomial(r, t.expm1Coefficients()), t.mul(r, r), r)
	return t.horner(small, power, t.sub(power, t.constant(math.Exp2(shift))))
}

// expm1 emits e^x − 1, which rounds to −1 below x = −40. It computes half the result and doubles it, because 2ⁿ
// overflows before the result does. A tiny x is returned as it is, because halving could round it.
func (t target) expm1(x value) value {
	half := t.scaledExpm1(t.clamp(x, -40, t.overflow()), -1)
	return t.choose(t.compare(t.abs(x), less, t.constant(0x1p-60)), x, t.add(half, half))
}

// split returns the n and f of a positive, normal x = 2ⁿ·(1+f), with √½ ≤ 1+f < √2. Unless shift is nil, it is
// subtracted from n.
func (t target) split(x, shift value) (n, f value) {
	rootHalf, mantissa := t.bitsOf(math.Sqrt2/2), t.mantissaBits()
	large := math.Exp2(float64(mantissa))
	moved := t.addBits(x, t.bits(t.bitsOf(1)-rootHalf))
	n = t.sub(t.or(t.shiftRight(moved, mantissa), t.constant(large)), t.constant(large+t.bias()))
	if shift != nil {
		n = t.sub(n, shift)
	}
	return n, t.sub(t.addBits(t.and(moved, t.bits(1<<mantissa-1)), t.bits(rootHalf)), t.constant(1))
}

// lift returns x·2^shift, with a shift that makes a subnormal x normal and is 0 for any larger one.
func (t target) lift(x value) (lifted, shift value) {
	const bits = 54
	subnormal := t.compare(x, less, t.constant(t.smallest()))
	return t.choose(subnormal, t.mul(x, t.constant(1<<bits)), x), t.keep(subnormal, t.constant(bits))
}

// logNormal is log(x/2^shift) for positive, normal x. With the f of split and
// s = f/(2+f): log(1+f) = 2·atanh s = f − s·(f − 2s²/3 − 2s⁴/5 − …).
func (t target) logNormal(x, shift value) value {
	n, f := t.split(x, shift)
	var series []float64
	for k := range pick(t, 4, 10) {
		series = append(series, 2/float64(2*k+3))
	}
	s := t.div(f, t.add(f, t.constant(2)))
	z := t.mul(s, s)
	fraction := t.fma(s, t.sub(t.mul(z, t.polynomial(z, series)), f), f)
	return t.fma(n, t.constant(ln2High), t.fma(n, t.constant(ln2Low), fraction))
}

// logEdges fixes the special cases of a logarithm y of x. It gives y where x is positive and finite, and −Inf, +Inf or
// NaN elsewhere.
func (t target) logEdges(x, y value) value {
	zero := t.constant(0)
	y = t.choose(t.compare(x, less, t.constant(math.Inf(1))), y, x) // +Inf and NaN stay
	y = t.choose(t.compare(x, equal, zero), t.constant(math.Inf(-1)), y)
	return t.choose(t.compare(x, less, zero), t.constant(math.NaN()), y)
}

func (t target) log(x value) value { return t.logEdges(x, t.logNormal(t.lift(x))) }

// logOfSum is log(1+x) for finite x > −1. The last term restores what rounding 1+x lost.
func (t target) logOfSum(x value) value {
	one := t.constant(1)
	u := t.add(x, one)
	lost := t.div(t.sub(x, t.sub(u, one)), u)
	return t.add(t.logNormal(u, nil), lost)
}

// log1p emits log(1+x). The result has the sign of x, even for −0.
func (t target) log1p(x value) value {
	y := t.or(t.logOfSum(x), t.sign(x))
	return t.logEdges(t.add(x, t.constant(1)), y)
}

// decay is exp(−|x|), which cannot overflow.
func (t target) decay(x value) value { return t.exp(t.or(x, t.bits(t.signBit()))) }

func (t target) relu(x value) value { return t.max(t.constant(0), x) }

// sigmoid is 1/(1 + ¼e^r · 2^(n+2)), with the n and r of −x. It is 1 to rounding past 40.
// At the other clamp the power's bits are those of +Inf, so no result is subnormal.
func (t target) sigmoid(x value) value {
	r, power := t.reduce(t.clamp(t.neg(x), -40, (t.bias()-1)*math.Ln2), 2)
	p := t.polynomial(r, expCoefficients(t.expDegree(), 0.25))
	one := t.register(t.constant(1))
	return t.div(one, t.horner(p, power, one))
}

// softplus is max(x, 0) + log(1 + exp(−|x|)).
func (t target) softplus(x value) value {
	e := t.decay(x)
	return t.add(t.relu(x), t.logOfSum(e))
}

// tanh is m/(m+2) with m = e^(2|x|) − 1 and the sign of x. It is 1 to rounding past 20.
func (t target) tanh(x value) value {
	a := t.min(t.register(t.constant(20)), t.abs(x))
	m := t.scaledExpm1(t.add(a, a), 0)
	return t.or(t.div(m, t.add(m, t.constant(2))), t.sign(x))
}

// keepNaN makes max or min return NaN for a NaN in either place.
func (t target) keepNaN(f func(a, b value) value) func(a, b value) value {
	return func(a, b value) value { return t.choose(t.compare(a, unordered, a), a, f(a, b)) }
}
