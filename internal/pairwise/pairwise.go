// Package pairwise evaluates a kernel k on all pairs of points. It computes one tile of the kernel matrix at a time, so
// that memory grows only linearly with the number of points.
//
// Every kernel is a function of the squared distance d = ‖a − b‖². Its "slope" is the derivative dk/dd.
package pairwise

import (
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// Pairs is a workspace for two sets of points, x and y. It allocates only when they grow.
type Pairs interface {
	// Load copies the points, one to a row. y may be nil.
	Load(x, y *tensor.Dense)
	// Cross visits the matrix k(xᵢ, yⱼ) in pieces: values is a part of row i that starts at column j. visit may change
	// values.
	Cross(visit func(i, j int, values []float64))
	// Quadratic sets dst[c] to wᵀKw for each column w of weights, where K is the matrix k(xᵢ, xⱼ).
	Quadratic(dst []float64, weights *tensor.Dense)
	// CrossMeans sets dst[i] to the mean over j of k(xᵢ, yⱼ).
	CrossMeans(dst []float64)
	// Means returns the mean of the kernel over all pairs within x, within y, and across.
	// Unless grad is nil, it gets the gradient in y of xx + yy − 2·xy.
	Means(grad *tensor.Dense) (xx, yy, xy float64)
	// PartOfMeans cuts the rows into parts ranges, and returns what one of them contributes to Means. The contributions
	// add up to the whole, in value and in gradient.
	PartOfMeans(grad *tensor.Dense, part, parts int) (xx, yy, xy float64)
}

// New returns a workspace for the kernel of a family.
func New(dtype tensor.Dtype, family string, bandwidths []float64) Pairs {
	if dtype == tensor.Float32 {
		return newPairs[float32](family, bandwidths)
	}
	return newPairs[float64](family, bandwidths)
}

func newPairs[T vec.Float](family string, bandwidths []float64) *pairs[T] {
	p := &pairs[T]{profile: newProfile[T](family, bandwidths)}
	p.pulling = p.addPulls
	return p
}

const (
	tileSide = 1024
	rowGrain = 16 // rows of a tile that are worth a thread
)

type points[T vec.Float] struct {
	vec.Matrix[T]
	norms []T // squared
}

func (p points[T]) strip(from, to int) points[T] {
	return points[T]{p.Strip(from, to), p.norms[from:to]}
}

type pairs[T vec.Float] struct {
	profile[T]
	x, y        points[T]
	own, others points[T] // ranges of the rows of x or y
	centre      []T
	pull        []T // for each y, the weighted sum of its slopes
	space       []T
	tile        tile[T]
	loading     loading[T]
	pulling     parallel.Func // addPulls, bound once so that calls do not allocate
	pulled      []T           // the part of pull that belongs to the tile's rows
	weight      T             // the factor of those rows' slopes
}

// A tile is the kernel between the points a and b.
type tile[T vec.Float] struct {
	vec.Matrix[T]
	a, b     points[T]
	diagonal bool              // a is b; only the lower triangle is computed, and sums counts the upper one too
	slopes   bool              // the tile holds dk/d‖a − b‖², not k
	sums     [tileSide]float64 // of the kernel, by row
}

func resize[T vec.Float](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Load subtracts the mean of a few rows of x from all points. Distances are computed as ‖a‖² + ‖b‖² − 2a·b, which loses
// all accuracy for points that are far from the origin.
func (p *pairs[T]) Load(x, y *tensor.Dense) {
	m := dense.Matrix[T](x)
	p.centre = resize(p.centre, m.Cols)
	clear(p.centre)
	some := min(m.Rows, 64)
	for i := range some {
		vec.AddScaled(p.centre, m.Row(i*m.Rows/some), 1/T(some))
	}
	p.load(&p.x, m)
	if y != nil {
		p.load(&p.y, dense.Matrix[T](y))
	}
}

func (p *pairs[T]) load(dst *points[T], m vec.Matrix[T]) {
	const taskItems = 1 << 15
	dst.Matrix, dst.norms = vec.NewMatrix(m.Rows, m.Cols, resize(dst.Data, len(m.Data))), resize(dst.norms, m.Rows)
	p.loading = loading[T]{dst, m, p.centre, parallel.Parts(taskItems, m.Cols)}
	parallel.For(parallel.Parts(m.Rows, p.loading.grain), &p.loading)
	p.loading = loading[T]{}
}

// A loading centres the rows of src, grain at a time.
type loading[T vec.Float] struct {
	dst    *points[T]
	src    vec.Matrix[T]
	centre []T
	grain  int
}

func (l *loading[T]) Do(part int) {
	for i, end := parallel.Span(part, l.src.Rows, l.grain); i < end; i++ {
		row := l.dst.Row(i)
		vec.Map(vec.Sub, row, l.src.Row(i), l.centre)
		l.dst.norms[i] = T(vec.Dot(row, row))
	}
}

// sweep computes each tile of the kernel matrix between a and b, and calls visit with the tile and its first row and
// column. If a is b, it leaves out the tiles above the diagonal.
func (p *pairs[T]) sweep(a, b *points[T], slopes bool, visit func(t *tile[T], i, j int)) {
	t := &p.tile
	for i := 0; i < a.Rows; i += tileSide {
		t.a, t.slopes = a.strip(i, min(i+tileSide, a.Rows)), slopes
		for j := 0; j < b.Rows && (a != b || j <= i); j += tileSide {
			t.b, t.diagonal = b.strip(j, min(j+tileSide, b.Rows)), a == b && j == i
			stride := t.b.Rows/16*16 + 16 | 16 // an odd number of cache lines, so that a column spreads over the cache
			p.space = resize(p.space, t.a.Rows*stride)
			t.Matrix = vec.Strided(t.a.Rows, t.b.Rows, stride, p.space)
			var mode vec.Mode
			if t.diagonal {
				mode = vec.LowerOnly
			}
			vec.Multiply(t.Matrix, -2, t.a.Matrix, t.b.T(), mode)
			parallel.For(parallel.Parts(t.Rows, rowGrain), p)
			visit(t, i, j)
		}
	}
}

// Do turns some rows of the tile from −2a·b into the kernel or its slope.
func (p *pairs[T]) Do(part int) {
	t := &p.tile
	scratch := vec.Borrow[T](4 * tileSide)
	defer vec.Return(scratch)
	for i, end := parallel.Span(part, t.Rows, rowGrain); i < end; i++ {
		n := t.Cols
		if t.diagonal { // k(a, a) is the same for every point, and adds nothing to the gradient
			n, t.Row(i)[i] = i, T(p.self())
		}
		distances, values, slopes := scratch[:n], t.Row(i)[:n], scratch[tileSide:][:n]
		vec.Distances(distances, values, t.b.norms[:n], t.a.norms[i])
		if t.slopes {
			values, slopes = slopes, values
		}
		p.apply(values, slopes, distances, scratch[2*tileSide:])
		t.sums[i] = vec.Sum(values)
		if t.diagonal {
			t.sums[i] = 2*t.sums[i] + p.self()
		}
		if t.diagonal && t.slopes {
			t.Row(i)[i] = 0
		}
	}
}

// whole returns the tile with both its triangles.
func (t *tile[T]) whole() vec.Matrix[T] {
	if t.diagonal {
		vec.Mirror(t.Matrix)
	}
	return t.Matrix
}

func (p *pairs[T]) Cross(visit func(i, j int, values []float64)) {
	line := make([]float64, tileSide)
	p.sweep(&p.x, &p.y, false, func(t *tile[T], i, j int) {
		for r := range t.Rows {
			vec.Convert(line[:t.Cols], t.Row(r))
			visit(i+r, j, line[:t.Cols])
		}
	})
}

func (p *pairs[T]) Quadratic(dst []float64, weights *tensor.Dense) {
	w := dense.Matrix[T](weights)
	products, line := vec.NewMatrix(tileSide, w.Cols, make([]T, tileSide*w.Cols)), make([]float64, w.Cols)
	clear(dst)
	p.sweep(&p.x, &p.x, false, func(t *tile[T], i, j int) {
		copies := T(2) // a tile below the diagonal stands for its mirror too
		if t.diagonal {
			copies = 1
		}
		vec.Product(products.Strip(0, t.Rows), copies, t.whole(), w.Strip(j, j+t.Cols))
		for r := range t.Rows {
			vec.Map(vec.Mul, products.Row(r), products.Row(r), w.Row(i+r))
			vec.Convert(line, products.Row(r))
			vec.Map(vec.Add, dst, dst, line)
		}
	})
}

func (p *pairs[T]) CrossMeans(dst []float64) {
	clear(dst)
	p.sweep(&p.x, &p.y, false, func(t *tile[T], i, _ int) {
		vec.AddScaled(dst[i:i+t.Rows], t.sums[:t.Rows], 1/float64(p.y.Rows))
	})
}
