package dense

import (
	"runtime"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/vec"
)

// At returns item i of t, counted in row order.
func At(t *tensor.Dense, i int) float64 {
	if Single(t) {
		return float64(t.Float32s()[i])
	}
	return t.Float64s()[i]
}

// Read fills dst with the items of t from offset on. t may also hold bytes.
func Read(dst []float64, t *tensor.Dense, offset int) {
	switch t.Dtype() {
	case tensor.Float32:
		vec.Convert(dst, t.Float32s()[offset:][:len(dst)])
	case tensor.Uint8:
		for i, b := range t.Raw[offset:][:len(dst)] {
			dst[i] = float64(b)
		}
	default:
		copy(dst, t.Float64s()[offset:][:len(dst)])
	}
}

// Write stores src in t from offset on.
func Write(t *tensor.Dense, offset int, src []float64) {
	if Single(t) {
		vec.Convert(t.Float32s()[offset:], src)
	} else {
		copy(t.Float64s()[offset:][:len(src)], src)
	}
}

// Float64s returns a copy of the items of t.
func Float64s(t *tensor.Dense) []float64 {
	needRoom(tensor.Float64, t.Shape())
	items := make([]float64, Size(t.Shape()))
	Read(items, t, 0)
	return items
}

// Mat returns a copy of t for gonum, with all axes but the first flattened.
func Mat(t *tensor.Dense) *mat.Dense { return mat.NewDense(Rows(t), Width(t), Float64s(t)) }

// From returns a tensor of the given type with a copy of items.
func From(dtype tensor.Dtype, items []float64, shape ...int) *tensor.Dense {
	t := New(dtype, shape...)
	Write(t, 0, items)
	return t
}

// Generate returns a tensor whose items, in row order, come from next.
func Generate(dtype tensor.Dtype, next func() float64, shape ...int) *tensor.Dense {
	needRoom(tensor.Float64, shape)
	items := make([]float64, Size(shape))
	for i := range items {
		items[i] = next()
	}
	return From(dtype, items, shape...)
}

// As converts t to the given type. It returns t itself if t already has that type.
func As(dtype tensor.Dtype, t *tensor.Dense) *tensor.Dense {
	if t.Dtype() == dtype {
		return t
	}
	return From(dtype, Float64s(t), t.Shape()...)
}

// Clone returns a copy of t.
func Clone(t *tensor.Dense) *tensor.Dense {
	c := Like(t)
	Copy(c, t)
	return c
}

// Copy copies src to dst, which has its type and size.
func Copy(dst, src *tensor.Dense) { copy(dst.Raw, src.Raw) }

// Clear sets t to zero.
func Clear(t *tensor.Dense) { clear(t.Raw) }

// Gather copies the given rows of src to the first rows of dst.
func Gather(dst, src *tensor.Dense, rows []int) {
	size := len(src.Raw) / Rows(src)
	// Short rows at random places each miss the cache. Touching them first in a tight loop lets the processor fetch
	// many at once.
	var touched byte
	for i := 0; size <= 256 && i < len(rows); i++ {
		touched += src.Raw[rows[i]*size] + src.Raw[(rows[i]+1)*size-1]
	}
	runtime.KeepAlive(touched)
	for i, row := range rows {
		copy(dst.Raw[i*size:][:size], src.Raw[row*size:][:size])
	}
}

// Join returns a copy of the rows of x, then those of y, which has its type and width.
func Join(x, y *tensor.Dense) *tensor.Dense {
	both := New(x.Dtype(), Rows(x)+Rows(y), Width(x))
	Copy(Strip(both, 0, Rows(x)), x)
	Copy(Strip(both, Rows(x), Rows(both)), y)
	return both
}

// Take returns a copy of the given rows of t.
func Take(t *tensor.Dense, rows []int) *tensor.Dense {
	taken := New(t.Dtype(), append([]int{len(rows)}, t.Shape()[1:]...)...)
	Gather(taken, t, rows)
	return taken
}

// Strip returns a view of the rows from ≤ row < to of t.
func Strip(t *tensor.Dense, from, to int) *tensor.Dense {
	shape, width := append([]int{to - from}, t.Shape()[1:]...), Width(t)
	if Single(t) {
		return Wrap(t.Float32s()[from*width:to*width], shape...)
	}
	return Wrap(t.Float64s()[from*width:to*width], shape...)
}

// ColumnMeans returns the mean row of t.
func ColumnMeans(t *tensor.Dense) []float64 {
	mean, row := make([]float64, Width(t)), make([]float64, Width(t))
	for i := range Rows(t) {
		Read(row, t, i*len(row))
		vec.Map(vec.Add, mean, mean, row)
	}
	vec.Affine(mean, mean, 1/float64(Rows(t)), 0)
	return mean
}

// Dot returns Σ a·b, for tensors of one type and size.
func Dot(a, b *tensor.Dense) float64 {
	if Single(a) {
		return vec.Dot(a.Float32s(), b.Float32s())
	}
	return vec.Dot(a.Float64s(), b.Float64s())
}

// SquaredNorm returns Σ t².
func SquaredNorm(t *tensor.Dense) float64 {
	if Single(t) {
		return vec.SquaredNorm(t.Float32s())
	}
	return vec.SquaredNorm(t.Float64s())
}

// Scale sets dst = a·x.
func Scale(dst, x *tensor.Dense, a float64) {
	if Single(dst) {
		vec.Affine(dst.Float32s(), x.Float32s(), float32(a), 0)
	} else {
		vec.Affine(dst.Float64s(), x.Float64s(), a, 0)
	}
}

// AddScaled adds a·x to dst.
func AddScaled(dst, x *tensor.Dense, a float64) {
	if Single(dst) {
		vec.AddScaled(dst.Float32s(), x.Float32s(), float32(a))
	} else {
		vec.AddScaled(dst.Float64s(), x.Float64s(), a)
	}
}

// FromMat returns a float64 tensor with a copy of m.
func FromMat(m mat.Matrix) *tensor.Dense {
	raw := mat.DenseCopyOf(m).RawMatrix()
	return Wrap(raw.Data, raw.Rows, raw.Cols)
}

// Range returns the smallest and the largest item.
func Range(t *tensor.Dense) (low, high float64) {
	if Single(t) {
		return float64(slices.Min(t.Float32s())), float64(vec.Max(t.Float32s()))
	}
	return slices.Min(t.Float64s()), vec.Max(t.Float64s())
}

// Spread returns up to n evenly spaced rows of x.
func Spread(x *tensor.Dense, n int) *tensor.Dense {
	if Rows(x) <= n {
		return x
	}
	return Take(x, Spaced(Rows(x), n))
}

// Spaced returns the indices of up to n evenly spaced rows out of total.
func Spaced(total, n int) []int {
	rows := make([]int, min(n, total))
	for i := range rows {
		rows[i] = i * total / len(rows)
	}
	return rows
}
