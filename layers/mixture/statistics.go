package mixture

import (
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/linalg"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// blockRows is how many rows are taken at a time.
const blockRows = 256

// statistics are sums over rows z in standard units, each with a weight r for each component.
type statistics struct {
	all      *tensor.Dense       // holds the next three
	counts   []float64           // Σ r
	sums     vec.Matrix[float64] // Σ r·z, K×D
	squares  vec.Matrix[float64] // Σ r·zzᵀ in a row for each component, or in one for all
	diagonal bool                // the squares are only the diagonals
}

func newStatistics(k, d int, diagonal, pooled bool) statistics {
	rows, width := k, d*d
	if pooled {
		rows = 1
	}
	if diagonal {
		width = d
	}
	items := make([]float64, k+k*d+rows*width)
	return statistics{dense.Wrap(items, len(items)), items[:k], vec.NewMatrix(k, d, items[k:]), vec.NewMatrix(rows, width, items[k+k*d:]), diagonal}
}

// add counts the rows z (N×D) with the weights r (N×K), which may be negative.
func (s statistics) add(z, r vec.Matrix[float64]) {
	for i := range r.Rows {
		vec.Map(vec.Add, s.counts, s.counts, r.Row(i))
	}
	vec.AddProduct(s.sums, 1, r.T(), z)
	if s.diagonal {
		squares := vec.NewMatrix(z.Rows, z.Cols, vec.Borrow[float64](len(z.Data)))
		defer vec.Return(squares.Data)
		vec.Map(vec.Mul, squares.Data, z.Data, z.Data)
		vec.AddProduct(s.squares, 1, r.T(), squares)
		return
	}
	parallel.For(s.squares.Rows, parallel.Func(func(k int) {
		scratch := vec.Borrow[float64](2 * len(z.Data))
		defer vec.Return(scratch)
		plain, weighted, n := vec.NewMatrix(z.Rows, z.Cols, scratch), vec.NewMatrix(z.Rows, z.Cols, scratch[len(z.Data):]), 0
		for i := range z.Rows {
			weight := r.Row(i)[k]
			if s.squares.Rows == 1 {
				weight = vec.Sum(r.Row(i))
			}
			if weight != 0 { // in many dimensions, few rows belong to a component at all
				copy(plain.Row(n), z.Row(i))
				vec.Affine(weighted.Row(n), z.Row(i), weight, 0)
				n++
			}
		}
		if n > 0 {
			vec.AddProduct(vec.NewMatrix(z.Cols, z.Cols, s.squares.Row(k)), 1, weighted.Strip(0, n).T(), plain.Strip(0, n))
		}
	}))
}

// addLabelled counts each row of z for the component of its label. weights may be nil.
func (s statistics) addLabelled(z *mat.Dense, weights []float64, label func(i int) int) {
	rows, k := linalg.View(z), len(s.counts)
	for from := 0; from < rows.Rows; from += blockRows {
		block := rows.Strip(from, min(from+blockRows, rows.Rows))
		r := vec.NewMatrix(block.Rows, k, make([]float64, block.Rows*k))
		for i := range block.Rows {
			r.Row(i)[label(from+i)] = weightOf(weights, from+i)
		}
		s.add(block, r)
	}
}

func weightOf(weights []float64, i int) float64 {
	if weights == nil {
		return 1
	}
	return weights[i]
}

// square returns the row of squares that component k adds to.
func (s statistics) square(k int) []float64 { return s.squares.Row(k % s.squares.Rows) }

// addOuter adds weight·vvᵀ to a row of squares.
func (s statistics) addOuter(square, v []float64, weight float64) {
	for j, item := range v {
		if s.diagonal {
			square[j] += weight * item * item
		} else {
			vec.AddScaled(square[j*len(v):][:len(v)], v, weight*item)
		}
	}
}

// pack lays a symmetric matrix out as a row of squares.
func (s statistics) pack(m *mat.Dense) []float64 {
	if s.diagonal {
		return linalg.Diagonal(m)
	}
	return m.RawMatrix().Data
}
