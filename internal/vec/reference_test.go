package vec

import "math"

// A wide is a double-double number, the sum of its parts. Its 100 bits or so are enough to measure errors of float64.
type wide struct{ high, low float64 }

func exact(x float64) wide { return wide{x, 0} }

func twoSum(a, b float64) wide {
	sum := a + b
	part := sum - a
	return wide{sum, (a - (sum - part)) + (b - part)}
}

// twoProduct is Dekker's exact product, on fractions so that no part overflows. It does without
// math.FMA, which the emulator of AVX-512 gets wrong when nearly all bits cancel.
func twoProduct(a, b float64) wide {
	a, m := math.Frexp(a)
	b, n := math.Frexp(b)
	x, y := halves(a), halves(b)
	product := float64(a * b) // the conversion forbids fusing
	return wide{product, x.high*y.high - product + x.high*y.low + x.low*y.high + x.low*y.low}.scaled(m + n)
}

// halves splits a fraction into two of 26 bits.
func halves(a float64) wide {
	high := math.Round(a*0x1p26) * 0x1p-26
	return wide{high, a - high}
}

func (a wide) add(b wide) wide {
	high, low := twoSum(a.high, b.high), twoSum(a.low, b.low)
	high = twoSum(high.high, high.low+low.high)
	return twoSum(high.high, high.low+low.low)
}

func (a wide) neg() wide         { return wide{-a.high, -a.low} }
func (a wide) sub(b wide) wide   { return a.add(b.neg()) }
func (a wide) scaled(n int) wide { return wide{math.Ldexp(a.high, n), math.Ldexp(a.low, n)} }

func (a wide) mul(b wide) wide {
	p := twoProduct(a.high, b.high)
	return twoSum(p.high, p.low+a.high*b.low+a.low*b.high)
}

func (a wide) div(b wide) wide {
	q := a.high / b.high
	return twoSum(q, a.sub(b.mul(exact(q))).high/b.high)
}

// The high parts are the nearest float64. The compiler's exact arithmetic gives what they leave.
var (
	wideLn2    = wide{0x1.62e42fefa39efp-1, math.Ln2 - 0x1.62e42fefa39efp-1}
	wideSqrtPi = wide{0x1.c5bf891b4ef6bp0, math.SqrtPi - 0x1.c5bf891b4ef6bp0}
	halfPi     = [...]float64{0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, math.Pi/2 - 0x1.921fb54442d18p0 - 0x1.1a62633145c07p-54}
)

// powerSeries sums the terms from first on, of which term k is the one before times x/divisor(k).
func powerSeries(first, x wide, divisor func(k float64) float64) wide {
	sum, term := first, first
	for k := 1.0; math.Abs(term.high) > 0x1p-80*math.Abs(sum.high); k++ {
		term = term.mul(x).div(exact(divisor(k)))
		sum = sum.add(term)
	}
	return sum
}

func wideExp(x wide) wide {
	n := math.Round(x.high / math.Ln2)
	r := x.sub(wideLn2.mul(exact(n)))
	return powerSeries(exact(1), r, func(k float64) float64 { return k }).scaled(int(n))
}

func wideExpm1(x wide) wide {
	if math.Abs(x.high) > 1 {
		return wideExp(x).sub(exact(1))
	}
	return powerSeries(x, x, func(k float64) float64 { return k + 1 })
}

// wideLog1p is one step of Newton's method from the answer of package math.
func wideLog1p(x wide) wide {
	if x.high > 1 || x.high < -0.5 {
		return wideLog(x.add(exact(1)))
	}
	y := exact(math.Log1p(x.high))
	return y.add(x.sub(wideExpm1(y)).div(x.add(exact(1))))
}

func wideLog(x wide) wide {
	fraction, n := math.Frexp(x.high)
	if fraction < 0.75 {
		n--
	}
	return wideLog1p(x.scaled(-n).sub(exact(1))).add(wideLn2.mul(exact(float64(n))))
}

func wideSigmoid(x wide) wide { return exact(1).div(exact(1).add(wideExp(x.neg()))) }

func wideTanh(x wide) wide {
	m := wideExpm1(x.scaled(1))
	return m.div(m.add(exact(2)))
}

// wideSine is sin(x + quarters·π/2), for |x| up to 2⁴⁵.
func wideSine(x wide, quarters int64) wide {
	n := math.Round(x.high / halfPi[0])
	for _, part := range halfPi {
		x = x.sub(twoProduct(n, part))
	}
	quadrant := int64(n) + quarters
	first, power := x, 1.0
	if quadrant&1 != 0 {
		first, power = exact(1), 0
	}
	if quadrant&2 != 0 {
		first = first.neg()
	}
	return powerSeries(first, x.mul(x), func(k float64) float64 { return -(2*k + power) * (2*k + power - 1) })
}

// wideErf is 2/√π·e^(−x²)·x·(1 + 2x²/3 + 4x⁴/(3·5) + …), whose terms do not cancel.
func wideErf(x wide) wide {
	z := x.mul(x)
	sum := powerSeries(exact(2), z, func(k float64) float64 { return k + 0.5 })
	return sum.mul(wideExp(z.neg())).div(wideSqrtPi).mul(x)
}

// ulps is the distance from got to want, in steps between the T's around want.
func ulps[T Float](got T, want wide) float64 {
	_, exponent := math.Frexp(max(math.Abs(want.high), smallestNormal[T]()))
	return math.Ldexp(math.Abs(float64(got)-want.high-want.low), 1-exponent) / epsilon[T]()
}

func smallestNormal[T Float]() float64 { return byType[T](0x1p-126, 0x1p-1022) }

func byType[T Float](forSingle, forDouble float64) float64 {
	if single[T]() {
		return forSingle
	}
	return forDouble
}
