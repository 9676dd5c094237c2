package main

// erf is 1 − (1 − v/4)⁴ with the sign of x, where v is a ratio of polynomials in a = |x|. The fourth
// power flattens the errors of v as erf nears 1, and keeps the result from passing 1.
func (t target) erf(x value) value {
	limit := pick(t, 4.0, 6) // erf is 1 to rounding from here on
	below, above := minimaxRatio("erf", pick(t, 4, 12), pick(t, 4, 10), 0, limit, erfGoal)

	a := t.min(t.register(t.constant(limit)), t.abs(x))
	v := t.horner(t.mul(t.polynomial(a, above[1:]), a), a, a)
	v = t.div(v, t.polynomial(a, below))
	// Each step is one squaring, in a form that does not cancel near 0.
	v = t.horner(t.mul(v, t.constant(-1.0/8)), v, v)
	v = t.horner(t.mul(v, t.constant(-1.0/4)), v, v)
	return t.or(v, t.sign(x))
}

// erfGoal is a/v, with v = 4·(1 − ⁴√erfc a). The weight turns its error into the relative error of erf.
func erfGoal(a precise) (y, weight precise) {
	erf := preciseErf(a)
	erfc := exactly(1).sub(erf)
	root := erfc.sqrt().sqrt()
	v := exactly(4).mul(exactly(1).sub(root))
	y = a.div(v)
	return y, erfc.div(root).mul(v).div(y).div(erf)
}
