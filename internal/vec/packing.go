package vec

import (
	"unsafe"
)

// panels is a block of b as a stripKernel reads it. Its panels start gap items apart, and the rows of a panel step
// items apart.
type panels[T Float] struct {
	data      []T
	step, gap int
}

// packed copies b into space as panels. A spare row after each panel keeps the panels from mapping to the same cache
// sets.
func (k *kernels[T]) packed(space []T, b Matrix[T]) panels[T] {
	width, gap, packed := k.tileCols, (b.Rows+1)*k.tileCols, 0
	whole := b.Cols / width
	if k.pack != nil && !b.transposed {
		k.pack(&space[0], &b.Data[0], gap, b.stride, b.Rows, whole)
		packed = whole * width
	}
	for j := packed; j < b.Cols; j += width {
		cols := min(width, b.Cols-j)
		Copy(Strided(b.Rows, cols, width, space[j/width*gap:]), b.Block(0, b.Rows, j, j+cols))
	}
	return panels[T]{space, width, gap}
}

// PanelUnit is a multiple of the panel width on any processor. Bands of columns that start at multiples of it can be
// packed independently.
const PanelUnit = 32

// PackedSize is the room that Pack needs for a matrix, on any processor.
func PackedSize(rows, cols int) int { return (rows + 1) * share(cols, 1, PanelUnit) }

// Pack copies b to dst in the order in which a product reads its right operand, for use in many products.
func Pack[T Float](dst []T, b Matrix[T]) { kernelsOf[T]().packed(dst[:PackedSize(b.Rows, b.Cols)], b) }

// Packed views what Pack has written. It can only be the right operand of a product.
func Packed[T Float](rows, cols int, data []T) Matrix[T] {
	return Matrix[T]{Data: data[:PackedSize(rows, cols)], Rows: rows, Cols: cols, packed: true}
}

// compact reports whether the given number of stored rows of m lie close enough together to be read in place.
func compact[T Float](m Matrix[T], rows int) bool {
	return rows*m.stride*int(unsafe.Sizeof(T(0))) <= nearBytes
}

// crowded reports whether the given number of stored rows of m push each other out of the L1 cache.
// Rows that are an odd number of cache lines apart spread over all of its sets, so more of them fit.
func crowded[T Float](m Matrix[T], rows int) bool {
	const line = 64
	if m.stride*int(unsafe.Sizeof(T(0)))%(2*line) == line {
		return !compact(m, rows)
	}
	return !compact(m, 4*rows)
}

// packedRows does what the method rows does, for a transposed a. It first copies the strips of a, a few at a time, so
// that each is contiguous.
func (p *product[T]) packedRows(i0, j0, j1 int, a Matrix[T], b panels[T], add bool) {
	const most = 96                  // rows copied at once: a multiple of every tile height
	gap := (a.Cols + 3) * p.tileRows // spare items keep the strips from mapping to the same cache sets
	space := Borrow[T](most / p.tileRows * gap)
	defer Return(space)
	for i := 0; i < a.Rows; {
		height, strips := p.nextStrips(a.Rows - i)
		strips = min(strips, most/p.tileRows)
		p.copyPlanes(&space[0], &a.Data[i], gap, height, height, a.stride, a.Cols, strips, height)
		for strip := range strips {
			p.rows(i0+i, j0, j1, NewMatrix(a.Cols, height, space[strip*gap:]).T(), b, add)
			i += height
		}
	}
}
