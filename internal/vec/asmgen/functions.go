package main

import "math"

func (t target) mantissaBits() uint64 { return pick[uint64](t, 23, 52) }
func (t target) bias() float64        { return pick(t, 127.0, 1023) }
func (t target) smallest() float64    { return math.Exp2(1 - t.bias()) }

// ln2 is split so that n·high is exact for every exponent n.
const (
	ln2High = 0x1.62e4p-1
	ln2Low  = math.Ln2 - ln2High
)

// polynomial evaluates c[0] + c[1]·x + … by Horner's rule.
func (t target) polynomial(x value, c []float64) value {
	p := t.constant(c[len(c)-1])
	for i := len(c) - 2; i >= 0; i-- {
		p = t.fma(p, x, t.constant(c[i]))
	}
	return p
}

// expSeries is scale/k! from k = first on, far enough to be exact for |r| ≤ ½·ln 2.
func (t target) expSeries(scale float64, first int) (c []float64) {
	for k := first; k <= pick(t, 7, 13); k++ {
		c = append(c, scale/math.Gamma(float64(k+1)))
	}
	return c
}

// reduce splits x = n·ln 2 + r and returns r and 2^(n+shift). Adding a large
// number rounds x/ln 2 and leaves the biased exponent in the low bits.
func (t target) reduce(x value, shift float64) (r, power value) {
	large := t.constant(1.5*math.Exp2(float64(t.mantissaBits())) + t.bias() + shift)
	rounded := t.fma(x, t.constant(math.Log2E), large)
	n := t.sub(rounded, large)
	r = t.fma(n, t.constant(-ln2Low), t.fma(n, t.constant(-ln2High), x))
	return r, t.shiftLeft(rounded, t.mantissaBits())
}

// exp is 2e^r · 2^(n−1). At the upper clamp the product overflows to +Inf; at the
// lower one the power's bits are all zero, so no result is subnormal.
func (t target) exp(x value) value {
	x = t.min(t.constant((t.bias()+1.25)*math.Ln2), t.max(t.constant((1-t.bias())*math.Ln2), x))
	r, power := t.reduce(x, -1)
	return t.mul(t.polynomial(r, t.expSeries(2, 0)), power)
}

// expm1 is 2ⁿ·(e^r − 1) + (2ⁿ − 1), for x that neither overflows nor underflows.
func (t target) expm1(x value) value {
	r, power := t.reduce(x, 0)
	small := t.fma(t.mul(r, r), t.polynomial(r, t.expSeries(1, 2)), r)
	return t.fma(small, power, t.sub(power, t.constant(1)))
}

// logNormal is log(x/2^shift) for positive, normal x. With x = 2ⁿ·(1+f),
// √½ ≤ 1+f < √2 and s = f/(2+f): log(1+f) = 2·atanh s = f − s·(f − 2s²/3 − 2s⁴/5 − …).
func (t target) logNormal(x, shift value) value {
	rootHalf, mantissa := t.bitsOf(math.Sqrt2/2), t.mantissaBits()
	large := math.Exp2(float64(mantissa))
	moved := t.addBits(x, t.bits(t.bitsOf(1)-rootHalf))
	n := t.sub(t.or(t.shiftRight(moved, mantissa), t.constant(large)), t.constant(large+t.bias()))
	if shift != nil {
		n = t.sub(n, shift)
	}
	f := t.sub(t.addBits(t.and(moved, t.bits(1<<mantissa-1)), t.bits(rootHalf)), t.constant(1))

	var series []float64
	for k := range pick(t, 4, 10) {
		series = append(series, 2/float64(2*k+3))
	}
	s := t.div(f, t.add(f, t.constant(2)))
	z := t.mul(s, s)
	fraction := t.fma(s, t.sub(t.mul(z, t.polynomial(z, series)), f), f)
	return t.fma(n, t.constant(ln2High), t.fma(n, t.constant(ln2Low), fraction))
}

func (t target) log(x value) value {
	const lift = 54 // makes a subnormal normal
	zero, inf := t.constant(0), t.constant(math.Inf(1))
	subnormal := t.compare(x, less, t.constant(t.smallest()))
	y := t.logNormal(t.choose(subnormal, t.mul(x, t.constant(1<<lift)), x), t.choose(subnormal, t.constant(lift), zero))
	y = t.choose(t.compare(x, less, inf), y, x) // +Inf and NaN stay
	y = t.choose(t.compare(x, equal, zero), t.constant(math.Inf(-1)), y)
	return t.choose(t.compare(x, less, zero), t.constant(math.NaN()), y)
}

// decay is exp(−|x|), which cannot overflow.
func (t target) decay(x value) value { return t.exp(t.or(x, t.bits(t.signBit()))) }

func (t target) relu(x value) value { return t.max(t.constant(0), x) }

func (t target) sigmoid(x value) value {
	e, one := t.decay(x), t.constant(1)
	return t.div(t.choose(t.compare(x, less, t.constant(0)), e, one), t.add(e, one))
}

// softplus is max(x, 0) + log(1+e); the last term restores what rounding 1+e lost.
func (t target) softplus(x value) value {
	e, one := t.decay(x), t.constant(1)
	u := t.add(e, one)
	return t.add(t.relu(x), t.add(t.logNormal(u, nil), t.div(t.sub(e, t.sub(u, one)), u)))
}

// tanh is m/(m+2) with m = e^(2|x|) − 1 and the sign of x. It is 1 to rounding past 20.
func (t target) tanh(x value) value {
	a := t.min(t.constant(20), t.abs(x))
	m := t.expm1(t.add(a, a))
	return t.or(t.div(m, t.add(m, t.constant(2))), t.and(x, t.bits(t.signBit())))
}

// keepNaN makes max or min return NaN for a NaN in either place.
func (t target) keepNaN(f func(a, b value) value) func(a, b value) value {
	return func(a, b value) value { return t.choose(t.compare(a, unordered, a), a, f(a, b)) }
}
