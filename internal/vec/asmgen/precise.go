package main

import "math/big"

// A precise is a number of 320 bits. Unlike package math, its arithmetic gives the same bits on every machine.
type precise struct{ *big.Float }

const precision = 320

func exactly(x float64) precise { return precise{big.NewFloat(x).SetPrec(precision)} }

func (a precise) add(b precise) precise { return precise{new(big.Float).Add(a.Float, b.Float)} }
func (a precise) sub(b precise) precise { return precise{new(big.Float).Sub(a.Float, b.Float)} }
func (a precise) mul(b precise) precise { return precise{new(big.Float).Mul(a.Float, b.Float)} }
func (a precise) div(b precise) precise { return precise{new(big.Float).Quo(a.Float, b.Float)} }
func (a precise) abs() precise          { return precise{new(big.Float).Abs(a.Float)} }
func (a precise) sqrt() precise         { return precise{new(big.Float).Sqrt(a.Float)} }

func (a precise) float64() float64 {
	x, _ := a.Float64()
	return x
}

// series sums the power series in x that starts with 1, and whose coefficient k is the one before times p/q.
func series(x precise, ratio func(k float64) (p, q float64)) precise {
	sum, term := exactly(1), exactly(1)
	for k := 1.0; term.Sign() != 0 && term.MantExp(nil) > -precision; k++ {
		p, q := ratio(k)
		term = term.mul(x).mul(exactly(p)).div(exactly(q))
		sum = sum.add(term)
	}
	return sum
}

// halfPi is π/2 = 1 + 1/3 + (1·2)/(3·5) + …, by Euler's series for the arctangent.
var halfPi = series(exactly(1), func(k float64) (p, q float64) { return k, 2*k + 1 })

// ln2 is 2·atanh ⅓.
var ln2 = atanhTail(exactly(1).div(exactly(9)), 1).mul(exactly(2)).div(exactly(3))

// expTail returns 1/n! + x/(n+1)! + …: the series of e^x from its term n on, divided by xⁿ.
func expTail(x precise, n float64) precise {
	return series(x, func(k float64) (p, q float64) { return 1, n + k }).div(factorial(n))
}

// sineTail is 1/n! − z/(n+2)! + …. With z = x², it is cos x for n = 0, and sin(x)/x for n = 1.
func sineTail(z precise, n float64) precise {
	return series(z, func(k float64) (p, q float64) { return -1, (n + 2*k - 1) * (n + 2*k) }).div(factorial(n))
}

// atanhTail is 1/n + z/(n+2) + …. With z = x², it is atanh(x)/x for n = 1.
func atanhTail(z precise, n float64) precise {
	return series(z, func(k float64) (p, q float64) { return n + 2*k - 2, n + 2*k }).div(exactly(n))
}

func factorial(n float64) precise {
	if n == 0 {
		return exactly(1)
	}
	return factorial(n - 1).mul(exactly(n))
}

func preciseErf(x precise) precise {
	sum := series(x.mul(x), func(k float64) (p, q float64) { return 1 - 2*k, k * (2*k + 1) })
	return sum.mul(x).mul(exactly(2).div(halfPi).sqrt())
}
