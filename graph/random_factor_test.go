package graph_test

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/num/hyperdual"

	"github.com/reef/reef/graph"
)

func (a array) row(i int) []number { return a.items[i*a.shape[1]:][:a.shape[1]] }

// addMultiple adds c·x to y.
func addMultiple(y []number, c number, x []number) {
	for k := range y {
		y[k] = plus(y[k], times(c, x[k]))
	}
}

func innerProduct(x, y []number) (sum number) {
	for k := range x {
		sum = plus(sum, times(x[k], y[k]))
	}
	return sum
}

func byMagnitude(a, b number) int { return cmp.Compare(math.Abs(a.Real), math.Abs(b.Real)) }

func unitMatrix(n int) array {
	return tabulate([]int{n, n}, func(i []int) number { return truth(i[0] == i[1]) })
}

func (a array) symmetricPart() array {
	return tabulate(a.shape, func(i []int) number { return average([]number{a.at(i[0], i[1]), a.at(i[1], i[0])}) })
}

// eliminate gives a⁻¹·b and log |det a| by the method of Gauss and Jordan.
func eliminate(a, b array) (solution array, logDet number) {
	n, both := a.shape[0], joinArrays(1, a, b)
	for k := range n {
		best := slices.MaxFunc(firstAxes(n)[k:], func(i, j int) int { return byMagnitude(both.at(i, k), both.at(j, k)) })
		pivot := both.at(best, k)
		row := mapItems(both.row(best), func(x number) number { return over(x, pivot) })
		copy(both.row(best), both.row(k))
		for i := range n {
			addMultiple(both.row(i), negated(both.at(i, k)), row)
		}
		copy(both.row(k), row)
		logDet = plus(logDet, hyperdual.Log(hyperdual.Abs(pivot)))
	}
	return both.strided(1, n, 1, b.shape[1]), logDet
}

func choleskyFactor(a array) array {
	a, l := a.symmetricPart(), zeroArray(a.shape...)
	for i := range a.shape[0] {
		for j := range i {
			l.row(i)[j] = over(minus(a.at(i, j), innerProduct(l.row(i), l.row(j))), l.at(j, j))
		}
		l.row(i)[i] = root(minus(a.at(i, i), innerProduct(l.row(i), l.row(i))))
	}
	return l
}

// gramSchmidt gives the Q of a QR factorisation.
func gramSchmidt(a array) array {
	q := a.strided(1, 0, 1, slices.Min(a.shape)).transposed()
	for i := range q.shape[0] {
		for j := range i {
			addMultiple(q.row(i), negated(innerProduct(q.row(i), q.row(j))), q.row(j))
		}
		norm := root(innerProduct(q.row(i), q.row(i)))
		copy(q.row(i), mapItems(q.row(i), func(x number) number { return over(x, norm) }))
	}
	return q.transposed()
}

// jacobi diagonalises by rotations. It needs the eigenvalues, and the largest items of each eigenvector, well apart.
func (d *draft) jacobi(a array) (values, vectors array) {
	n := a.shape[0]
	a, v := a.symmetricPart(), unitMatrix(n)
	for i := range positions(7, n, n) {
		p, q := i[1], i[2]
		if p >= q {
			continue
		}
		gap, twice := minus(a.at(q, q), a.at(p, p)), plus(a.at(p, q), a.at(p, q))
		spread := d.clearRoot(plus(squared(gap), squared(twice)))
		tangent := over(twice, plus(gap, choose(gap.Real < 0, negated(spread), spread)))
		cosine := hyperdual.Inv(root(plus(fixed(1), squared(tangent))))
		turn := unitMatrix(n)
		turn.row(p)[p], turn.row(p)[q] = cosine, times(cosine, tangent)
		turn.row(q)[q], turn.row(q)[p] = cosine, negated(times(cosine, tangent))
		a, v = matrixProduct(turn.transposed(), matrixProduct(a, turn)), matrixProduct(v, turn)
	}
	order := slices.SortedFunc(slices.Values(firstAxes(n)), func(i, j int) int { return cmp.Compare(a.at(i, i).Real, a.at(j, j).Real) })
	values = tabulate([]int{n}, func(i []int) number { return a.at(order[i[0]], order[i[0]]) })
	sorted := tabulate(v.shape, func(i []int) number { return v.at(i[0], order[i[1]]) })
	return values, sorted.mapLines(0, n, func(vector []number) []number {
		reals := mapItems(vector, realPart)
		lead := slices.Max(reals) + slices.Min(reals)
		d.require(math.Abs(lead) > 0.01)
		return mapItems(vector, func(x number) number { return choose(lead > 0, x, negated(x)) })
	})
}

// dominant returns matrices whose diagonal outweighs the rest, so that they are well conditioned.
func (d *draft) dominant(rows, cols int) *value {
	x := d.shaped(append(d.shapeOf(d.IntN(3), min(200, d.items/(rows*cols))), rows, cols)...)
	return d.zip("Add", d.scale(d.mapped("Tanh", x), 1.5/float64(max(rows, cols))), d.scale(d.identity(x), 2))
}

func (d *draft) side() int { return d.length(min(70, int(math.Sqrt(float64(d.items))))) }

// invertible matrices may have their rows reversed, which calls for pivoting.
func (d *draft) invertible() *value {
	n := d.side()
	a := d.dominant(n, n)
	if d.oneIn(2) {
		return d.flip(a, a.rank()-2)
	}
	return a
}

// solve reads only the items of a that pass a test.
func (d *draft) solve(name string, build func(a, b node) node, a *value, reads func(row, col int) bool) *value {
	b := d.shaped(withLength(a.shape, a.rank()-1, d.length(2*a.shape[a.rank()-1]))...)
	result := batched(a.batch(), func(i []int) array {
		m := a.matrix(i)
		solution, _ := eliminate(tabulate(m.shape, func(j []int) number { return choose(reads(j[0], j[1]), m.at(j...), number{}) }), b.matrix(i))
		return solution
	})
	return d.apply(name, result, func(in []node) node { return build(in[0], in[1]) }, a, b)
}

func (d *draft) mapMatrices(name string, build func(node) node, a *value, f func(m array) array) *value {
	return d.apply(name, batched(a.batch(), func(i []int) array { return f(a.matrix(i)) }), func(in []node) node { return build(in[0]) }, a)
}

func growQR(d *draft) *value {
	a := d.dominant(d.side(), d.side())
	if d.oneIn(2) {
		a = d.mapped("Neg", a)
	}
	q := batched(a.batch(), func(i []int) array { return gramSchmidt(a.matrix(i)) })
	r := batched(a.batch(), func(i []int) array { return matrixProduct(q.matrix(i).transposed(), a.matrix(i)) })
	return d.applyBoth("QR", q, r, graph.QR, a)
}

func growEigenSym(d *draft) *value {
	n := d.between(1, 5)
	a := d.shaped(append(d.shapeOf(d.IntN(3), 4), n, n)...)
	if d.oneIn(2) { // this parts the eigenvalues
		ramp := d.reshape(d.arange(a, n), append(slices.Repeat([]int{1}, a.rank()-1), n)...)
		a = d.zip("Sub", d.scale(a, 0.25), d.zip("Mul", d.identity(a), ramp))
	}
	vectors := array{shape: a.shape}
	values := batched(a.batch(), func(i []int) array {
		values, v := d.jacobi(a.matrix(i))
		vectors.items = append(vectors.items, v.items...)
		return values
	})
	return d.applyBoth("EigenSym", values, vectors, graph.EigenSym, a)
}

var factorGrowths = []growth{
	growQR, growQR, growEigenSym, growEigenSym,
	func(d *draft) *value {
		return d.solve("Solve", graph.Solve, d.invertible(), func(_, _ int) bool { return true })
	},
	func(d *draft) *value {
		n := d.side()
		return d.solve("SolveLower", graph.SolveLower, d.dominant(n, n), func(row, col int) bool { return col <= row })
	},
	func(d *draft) *value {
		n := d.side()
		return d.solve("SolveUpper", graph.SolveUpper, d.dominant(n, n), func(row, col int) bool { return col >= row })
	},
	func(d *draft) *value {
		n := d.side()
		return d.mapMatrices("Cholesky", graph.Cholesky, d.dominant(n, n), choleskyFactor)
	},
	func(d *draft) *value {
		return d.mapMatrices("Inverse", graph.Inverse, d.invertible(), func(m array) array {
			inverse, _ := eliminate(m, unitMatrix(m.shape[0]))
			return inverse
		})
	},
	func(d *draft) *value {
		return d.mapMatrices("LogDet", graph.LogDet, d.invertible(), func(m array) array {
			_, logDet := eliminate(m, m)
			return array{nil, []number{logDet}}
		})
	},
}
