// Package linalg holds float64 matrix routines that gonum lacks or does slowly. They work on gonum's matrices, and
// return new ones unless they say otherwise.
package linalg

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

// View returns m as a vec.Matrix. It shares the data if m is a Dense or the transpose of one, and otherwise copies it.
func View(m mat.Matrix) vec.Matrix[float64] {
	switch m := m.(type) {
	case *mat.Dense:
		raw := m.RawMatrix()
		return vec.Strided(raw.Rows, raw.Cols, raw.Stride, raw.Data)
	case mat.Transpose:
		return View(m.Matrix).T()
	}
	return View(mat.DenseCopyOf(m))
}

// Mul multiplies two factors or more, from the left.
func Mul(first mat.Matrix, rest ...mat.Matrix) (product *mat.Dense) {
	for _, factor := range rest {
		a, b := View(first), View(factor)
		product = mat.NewDense(a.Rows, b.Cols, nil)
		vec.Product(View(product), 1, a, b)
		first = product
	}
	return product
}

// Mix returns α·a + β·b.
func Mix(alpha float64, a mat.Matrix, beta float64, b mat.Matrix) *mat.Dense {
	x, y := View(a), View(b)
	sum, other := mat.NewDense(x.Rows, x.Cols, nil), vec.NewMatrix(y.Rows, y.Cols, make([]float64, y.Rows*y.Cols))
	vec.Copy(View(sum), x)
	vec.Copy(other, y)
	items := sum.RawMatrix().Data
	vec.Affine(items, items, alpha, 0)
	vec.AddScaled(items, other.Data, beta)
	return sum
}

// Sym returns (a + aᵀ)/2.
func Sym(a mat.Matrix) *mat.Dense { return Mix(0.5, a, 0.5, a.T()) }

// Identity returns the n×n identity.
func Identity(n int) *mat.Dense {
	m := mat.NewDense(n, n, nil)
	for i := range n {
		m.Set(i, i, 1)
	}
	return m
}

// Cholesky returns the lower triangular C with C·Cᵀ = s. It reads only the lower triangle of s, and fails unless s is
// positive definite.
func Cholesky(s *mat.Dense) (c *mat.Dense, ok bool) {
	n, _ := s.Dims()
	c = mat.NewDense(n, n, nil)
	for i := range n {
		row, given := c.RawRowView(i), s.RawRowView(i)
		for j := range i {
			above := c.RawRowView(j)
			row[j] = (given[j] - vec.Dot(row[:j], above[:j])) / above[j]
		}
		row[i] = math.Sqrt(given[i] - vec.Dot(row[:i], row[:i]))
		if !(row[i] > 0) || !dense.Finite(row[i]) {
			return nil, false
		}
	}
	return c, true
}

// SolveCholesky replaces b by (C·Cᵀ)⁻¹·b.
func SolveCholesky(c *mat.Dense, b []float64) {
	for i := range b {
		b[i] = (b[i] - vec.Dot(c.RawRowView(i)[:i], b[:i])) / c.At(i, i)
	}
	for i := len(b) - 1; i >= 0; i-- {
		b[i] /= c.At(i, i)
		vec.AddScaled(b[:i], c.RawRowView(i)[:i], -b[i])
	}
}

// InverseLower inverts a lower triangular matrix.
func InverseLower(c *mat.Dense) *mat.Dense {
	n, _ := c.Dims()
	inverse := Identity(n)
	for i := range n {
		row := inverse.RawRowView(i)[:i+1]
		for j, v := range c.RawRowView(i)[:i] {
			vec.AddScaled(row[:j+1], inverse.RawRowView(j)[:j+1], -v)
		}
		vec.Affine(row, row, 1/c.At(i, i), 0)
	}
	return inverse
}

// Spectral returns V·f(Λ)·Vᵀ, where V·Λ·Vᵀ is the symmetric part of s. It fails if s is not finite.
func Spectral(s mat.Matrix, f func(eigenvalue float64) float64) (_ *mat.Dense, ok bool) {
	n, _ := s.Dims()
	var eigen mat.EigenSym
	if !dense.Finite(mat.Sum(s)) || !eigen.Factorize(mat.NewSymDense(n, Sym(s).RawMatrix().Data), true) {
		return nil, false
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	values := eigen.Values(nil)
	for i, v := range values {
		values[i] = f(v)
	}
	return Mul(ScaleColumns(&vectors, values), vectors.T()), true
}

// ScaleColumns returns a·diag(scales).
func ScaleColumns(a mat.Matrix, scales []float64) *mat.Dense {
	scaled := mat.DenseCopyOf(a)
	for i := range scaled.RawMatrix().Rows {
		vec.Map(vec.Mul, scaled.RawRowView(i), scaled.RawRowView(i), scales)
	}
	return scaled
}

// Diagonal returns the diagonal of a square matrix.
func Diagonal(a mat.Matrix) []float64 {
	n, _ := a.Dims()
	diagonal := make([]float64, n)
	for i := range diagonal {
		diagonal[i] = a.At(i, i)
	}
	return diagonal
}
