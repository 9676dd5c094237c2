package main

// A goal gives the value y to approximate at x, and the weight of an error there.
type goal func(x precise) (y, weight precise)

// fits remembers each approximation that was made, since a formula is emitted many times.
var fits = map[fitKey][2][]float64{}

type fitKey struct {
	name     string
	m, n     int
	from, to float64
}

// minimax returns the polynomial of the given degree whose largest weighted error between from and to is nearly the
// least possible. name identifies the goal in the cache of fits.
func minimax(name string, degree int, from, to float64, g goal) []float64 {
	p, _ := minimaxRatio(name, degree, 0, from, to, g)
	return p
}

// minimaxRatio is minimax for p/q, of degrees m and n, with q(0) = 1.
//
// It is Lawson's iteration: solve a least-squares problem, multiply the emphasis of each point by its error, and
// repeat. The error (p − y·q)/q is linear in the coefficients once its divisor is the q of the round before.
func minimaxRatio(name string, m, n int, from, to float64, g goal) (p, q []float64) {
	key := fitKey{name, m, n, from, to}
	if fit, ok := fits[key]; ok {
		return fit[0], fit[1]
	}
	const rounds, settling = 30, 5 // the first rounds only let q settle
	var points []*point
	for _, x := range nodes(8*(m+n+1), from, to) {
		y, weight := g(x)
		points = append(points, &point{x: x, y: y, weight: weight, emphasis: exactly(1), q: exactly(1)})
	}
	var above, below []precise
	for i := range rounds {
		c := leastSquares(points, m, n)
		above, below = c[:m+1], append([]precise{exactly(1)}, c[m+1:]...)
		for _, at := range points {
			at.q = evaluate(below, at.x)
			miss := evaluate(above, at.x).div(at.q).sub(at.y).mul(at.weight)
			if i >= settling {
				at.emphasis = at.emphasis.mul(miss.abs())
			}
		}
	}
	p, q = floats(above), floats(below)
	fits[key] = [2][]float64{p, q}
	return p, q
}

// A point is one equation of the least-squares problem.
type point struct{ x, y, weight, emphasis, q precise }

// nodes returns points inside an interval that crowd at its ends, as Chebyshev's do: u²·(3 − 2u) of the way, for evenly spaced u.
func nodes(count int, from, to float64) []precise {
	x := make([]precise, count)
	for i := range x {
		u := exactly(float64(2*i + 1)).div(exactly(float64(2 * count)))
		way := u.mul(u).mul(exactly(3).sub(u).sub(u))
		x[i] = exactly(from).add(way.mul(exactly(to - from)))
	}
	return x
}

// leastSquares solves the normal equations of p − y·(q − 1) = y, for the coefficients of p and then those of q − 1.
func leastSquares(points []*point, m, n int) []precise {
	system := make([][]precise, m+n+1)
	for i := range system {
		for range len(system) + 1 {
			system[i] = append(system[i], exactly(0))
		}
	}
	for _, at := range points {
		row := geometric(exactly(1), at.x, m+1)
		row = append(row, geometric(exactly(-1).mul(at.y).mul(at.x), at.x, n)...)
		row = append(row, at.y)
		scale := at.weight.div(at.q)
		scale = scale.mul(scale).mul(at.emphasis)
		for i := range system {
			addMultiple(system[i], row, scale.mul(row[i]))
		}
	}
	return solve(system)
}

// solve applies Gauss–Jordan elimination to an augmented matrix, whose last column is the right-hand side. Normal
// equations need no pivoting.
func solve(system [][]precise) []precise {
	for i, pivot := range system {
		for j, row := range system {
			if j != i {
				addMultiple(row, pivot, exactly(-1).mul(row[i]).div(pivot[i]))
			}
		}
	}
	x := make([]precise, len(system))
	for i, row := range system {
		x[i] = row[len(system)].div(row[i])
	}
	return x
}

func addMultiple(dst, x []precise, a precise) {
	for i := range dst {
		dst[i] = dst[i].add(a.mul(x[i]))
	}
}

// geometric returns first, first·ratio, first·ratio², ….
func geometric(first, ratio precise, count int) (terms []precise) {
	for range count {
		terms = append(terms, first)
		first = first.mul(ratio)
	}
	return terms
}

// evaluate returns c[0] + c[1]·x + ….
func evaluate(c []precise, x precise) precise {
	if len(c) == 1 {
		return c[0]
	}
	return c[0].add(x.mul(evaluate(c[1:], x)))
}

func floats(c []precise) []float64 {
	x := make([]float64, len(c))
	for i := range c {
		x[i] = c[i].float64()
	}
	return x
}
