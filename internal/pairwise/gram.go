package pairwise

import (
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// MaxStored is the size in bytes of the largest kernel matrix that a Gram keeps.
const MaxStored = 1 << 30

// A Gram is the kernel matrix of the points x, read a row at a time. It is stored if it fits in MaxStored; otherwise
// each row is computed when asked for. If the kernel is negative, a constant, the lift, is added to every item so that
// the least is 0.
type Gram interface {
	Pairs
	// Refresh brings the matrix up to date, after a Load that changed x.
	Refresh()
	Len() int
	// Row returns row j, which is valid until the next call and must not be changed.
	Row(j int) []float64
	// SumEarlier sets dst[j] to the sum of the items (i, j) over all i that come before j in the permutation order.
	SumEarlier(dst []float64, order []int)
	// Self is item (j, j).
	Self(j int) float64
	// Lift is what was added to every kernel value.
	Lift() float64
}

// NewGram returns a Gram for n points. The caller must call Load and then Refresh before reading it. It stores the
// matrix if store is set.
func NewGram(dtype tensor.Dtype, family string, bandwidths []float64, n int, store bool) Gram {
	if dtype == tensor.Float32 {
		return newGram(newPairs[float32](family, bandwidths), n, store)
	}
	return newGram(newPairs[float64](family, bandwidths), n, store)
}

// Fits reports whether the kernel matrix of n points is within MaxStored.
func Fits(dtype tensor.Dtype, n int) bool { return n <= MaxStored/int(dtype.Size())/max(n, 1) }

// GramOf returns the matrix of the rows of x, which must have passed dense.Table.
func GramOf(family string, bandwidths []float64, x *tensor.Dense) Gram {
	g := NewGram(x.Dtype(), family, bandwidths, dense.Rows(x), Fits(x.Dtype(), dense.Rows(x)))
	g.Load(x, nil)
	g.Refresh()
	return g
}

type gram[T vec.Float] struct {
	*pairs[T]
	stored vec.Matrix[T] // without rows if it is not kept
	lift   float64
	line   []float64
	wanted int // the row that Do computes
}

func newGram[T vec.Float](p *pairs[T], n int, store bool) *gram[T] {
	g := &gram[T]{pairs: p, line: make([]float64, n)}
	if store {
		g.stored = vec.NewMatrix(n, n, vec.Large[T](n*n))
	}
	return g
}

func (g *gram[T]) Len() int         { return len(g.line) }
func (g *gram[T]) Self(int) float64 { return g.self() + g.lift }
func (g *gram[T]) Lift() float64    { return g.lift }

func (g *gram[T]) Refresh() {
	negative, keep := g.self() == 0, g.stored.Rows > 0
	g.lift = 0
	if !negative && !keep {
		return
	}
	g.sweep(&g.x, &g.x, false, func(t *tile[T], i, j int) {
		if keep {
			vec.Copy(g.stored.Block(i, i+t.Rows, j, j+t.Cols), t.whole())
		}
		if keep && !t.diagonal {
			vec.Copy(g.stored.Block(j, j+t.Cols, i, i+t.Rows), t.T())
		}
		for r := 0; negative && r < t.Rows; r++ {
			row := t.Row(r)
			if t.diagonal {
				row = row[:r]
			}
			vec.Affine(row, row, -1, 0)
			g.lift = max(g.lift, float64(vec.Max(row)))
		}
	})
}

// columnGrain is the number of a row's items that one task computes.
const columnGrain = 2048

func (g *gram[T]) Row(j int) []float64 {
	from := g.line
	stored, direct := any(g.stored).(vec.Matrix[float64])
	switch {
	case g.stored.Rows == 0:
		g.wanted = j
		parallel.For(parallel.Parts(len(g.line), columnGrain), g)
	case direct:
		from = stored.Row(j)
	default:
		vec.Convert(g.line, g.stored.Row(j))
	}
	if g.lift == 0 {
		return from
	}
	vec.Affine(g.line, from, 1, g.lift)
	return g.line
}

// SumEarlier is limited by memory bandwidth, so it reads only the lower triangle of a stored matrix, in storage order.
func (g *gram[T]) SumEarlier(dst []float64, order []int) {
	n := len(order)
	if g.stored.Rows == 0 {
		clear(dst)
		for at, j := range order {
			row := g.Row(j)
			for _, i := range order[:at] {
				dst[j] += row[i]
			}
		}
		return
	}
	scratch := vec.Borrow[T](3 * n)
	defer vec.Return(scratch)
	places, sums, part := scratch[:n], scratch[n:2*n], scratch[2*n:3*n]
	for at, j := range order {
		places[j] = T(at)
	}
	for j := range n {
		row, part := g.stored.Row(j)[:j], part[:j]
		vec.Affine(part, places[:j], -1, places[j])
		vec.Map(vec.Gate, part, row, part) // the items that come before j
		sums[j] = T(vec.Sum(part))
		vec.Map(vec.Sub, part, row, part) // j comes before the others
		vec.Map(vec.Add, sums[:j], sums[:j], part)
	}
	for j, sum := range sums {
		dst[j] = float64(sum) + g.lift*float64(places[j])
	}
}

// Do computes a part of the wanted row.
func (g *gram[T]) Do(part int) {
	from, to := parallel.Span(part, len(g.line), columnGrain)
	n, x := to-from, g.x
	scratch := vec.Borrow[T](5 * n)
	defer vec.Return(scratch)
	values, slopes, distances := scratch[:n], scratch[n:2*n], scratch[2*n:3*n]
	for i := from; i < to; i++ {
		distances[i-from] = max(0, x.norms[i]+x.norms[g.wanted]-2*T(vec.Dot(x.Row(i), x.Row(g.wanted))))
	}
	g.apply(values, slopes, distances, scratch[3*n:])
	vec.Convert(g.line[from:to], values)
}
