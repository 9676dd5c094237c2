package vec

import (
	"unsafe"

	"github.com/reef/reef/internal/parallel"
)

// panels is a block of b as a stripKernel reads it.
type panels[T Float] struct {
	data      []T
	step, gap int
}

// packed copies b into space. A spare row between the panels keeps them from sharing the same lines of the cache.
func (k *kernels[T]) packed(space []T, b Matrix[T]) panels[T] {
	width, gap, packed := k.tileCols, (b.Rows+1)*k.tileCols, 0
	if whole := b.Cols / width; k.pack != nil && !b.transposed {
		k.pack(&space[0], &b.Data[0], gap, b.stride, b.Rows, whole)
		packed = whole * width
	}
	for j := packed; j < b.Cols; j += width {
		cols := min(width, b.Cols-j)
		Copy(Spaced(b.Rows, cols, width, space[j/width*gap:]), b.Block(0, b.Rows, j, j+cols))
	}
	return panels[T]{space, width, gap}
}

// PackedSize is the room that Pack needs for a matrix, on any processor.
func PackedSize(rows, cols int) int {
	const widestTile = 32
	return (rows + 1) * share(cols, 1, widestTile)
}

// Pack copies b to dst in the order in which a product reads its right operand, for use in many products.
func Pack[T Float](dst []T, b Matrix[T]) { kernelsOf[T]().packed(dst[:PackedSize(b.Rows, b.Cols)], b) }

// Packed views what Pack has written. It can only be the right operand of a product.
func Packed[T Float](rows, cols int, data []T) Matrix[T] {
	return Matrix[T]{Data: data[:PackedSize(rows, cols)], Rows: rows, Cols: cols, packed: true}
}

// compact reports whether so many stored rows of m lie close enough together to be read in place.
func compact[T Float](m Matrix[T], rows int) bool {
	return rows*m.stride*int(unsafe.Sizeof(T(0))) <= nearBytes
}

// turned multiplies by a plain copy of the transposed a, one block deep at a time.
func (p *product[T]) turned() {
	space, jobs := Borrow[T](p.a.Rows*p.depth), poolOf[turn[T]](&turns)
	defer Return(space)
	job := jobs.get()
	defer jobs.put(job)
	for k0, mode := 0, p.mode; k0 < p.a.Cols; k0, mode = k0+p.depth, mode|Adding {
		k1 := min(k0+p.depth, p.a.Cols)
		*job = turn[T]{NewMatrix(p.a.Rows, k1-k0, space), p.a.Block(0, p.a.Rows, k0, k1)}
		parallel.For(parallel.Parts(p.a.Rows, turnRows), job)
		Multiply(p.c, p.alpha, job.dst, p.b.Strip(k0, k1), mode)
	}
}

type turn[T Float] struct{ dst, src Matrix[T] }

var turns typedPool[turn[float32], turn[float64]]

const turnRows = 64

func (t *turn[T]) Do(part int) {
	from, to := parallel.Span(part, t.dst.Rows, turnRows)
	Copy(t.dst.Strip(from, to), t.src.Strip(from, to))
}
