// Package moments gathers the mean and covariance of rows in one pass, in float64.
package moments

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

const blockRows = 256

// Moments accumulates the sums of rows and of their outer products. It subtracts the first row from every row, so that
// a large mean costs no accuracy.
type Moments struct {
	count       int
	origin, sum []float64
	outer       vec.Matrix[float64]
	waiting     []float64 // rows that are not yet in outer
}

// Of returns the moments of the rows of x.
func Of(x *tensor.Dense) *Moments {
	m, row := new(Moments), make([]float64, dense.Width(x))
	for i := range dense.Rows(x) {
		dense.Read(row, x, i*len(row))
		m.Add(row)
	}
	return m
}

// Add counts one more row.
func (m *Moments) Add(row []float64) {
	d := len(row)
	m.count++
	if m.count == 1 {
		m.origin, m.sum, m.outer = slices.Clone(row), make([]float64, d), vec.NewMatrix(d, d, make([]float64, d*d))
	}
	m.waiting = append(m.waiting, row...)
	last := m.waiting[len(m.waiting)-d:]
	vec.Map(vec.Sub, last, last, m.origin)
	vec.Map(vec.Add, m.sum, m.sum, last)
	if len(m.waiting) == blockRows*d {
		m.flush()
	}
}

func (m *Moments) flush() {
	d := len(m.sum)
	if len(m.waiting) > 0 {
		block := vec.NewMatrix(len(m.waiting)/d, d, m.waiting)
		vec.AddProduct(m.outer, 1, block.T(), block)
		m.waiting = m.waiting[:0]
	}
}

// Ranks are the MPI processes that share a run. This is an interface so that a program that does not use MPI does not
// link the code for it.
type Ranks interface {
	Rank() int
	Sum(tensors ...*tensor.Dense) error
}

// Merge adds in the moments of the other ranks, each of which must have at least one row. Afterwards every rank uses
// the first row of rank 0 as its origin.
func (m *Moments) Merge(ranks Ranks) error {
	sum := func(items []float64) error { return ranks.Sum(dense.Wrap(items, len(items))) }
	origin := make([]float64, len(m.origin))
	if ranks.Rank() == 0 {
		copy(origin, m.origin)
	}
	if err := sum(origin); err != nil {
		return err
	}
	m.flush()
	// Moved by δ, the rows sum to s + nδ, and their products to P + sδᵀ + δ(s + nδ)ᵀ.
	delta, before, count := slices.Clone(m.origin), slices.Clone(m.sum), []float64{float64(m.count)}
	vec.AddScaled(delta, origin, -1)
	vec.AddScaled(m.sum, delta, count[0])
	for i := range delta {
		vec.AddScaled(m.outer.Row(i), delta, before[i])
		vec.AddScaled(m.outer.Row(i), m.sum, delta[i])
	}
	err := cmp.Or(sum(m.sum), sum(m.outer.Data), sum(count))
	m.origin, m.count = origin, int(count[0])
	return err
}

// Mean returns the mean row.
func (m *Moments) Mean() []float64 {
	mean := slices.Clone(m.origin)
	vec.AddScaled(mean, m.sum, 1/float64(m.count))
	return mean
}

// Covariance returns the covariance matrix, with the divisor n rather than n − 1.
func (m *Moments) Covariance() *mat.SymDense {
	m.flush()
	d, n := len(m.sum), float64(m.count)
	c := mat.NewSymDense(d, nil)
	c.ScaleSym(1/n, mat.NewSymDense(d, m.outer.Data))
	c.SymRankOne(c, -1/(n*n), mat.NewVecDense(d, m.sum))
	return c
}

// Eigen returns the eigenvalues of c, largest first, and their eigenvectors as columns. It fails if c is not finite.
func Eigen(c *mat.SymDense) (values []float64, vectors *mat.Dense, ok bool) {
	var eigen mat.EigenSym
	if !dense.Finite(mat.Sum(c)) || !eigen.Factorize(c, true) {
		return nil, nil, false
	}
	values, vectors = eigen.Values(nil), new(mat.Dense)
	eigen.VectorsTo(vectors)
	slices.Reverse(values)
	for i := range values {
		slices.Reverse(vectors.RawRowView(i))
	}
	return values, vectors, true
}
