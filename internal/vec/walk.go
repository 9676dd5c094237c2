package vec

import "slices"

// A Walk lists the terms of a product whose operands are not stored as matrices: term k reads a column of a and a row
// of b that may start at any offset. A convolution is such a product, with a term for each channel and filter position.
type Walk struct {
	terms  [][2]int // where each starts in a and b
	deltas [][2]int // from each to the next, in bytes
	last   [2]int   // the furthest starts
}

// NewWalk returns the walk whose term k starts at item terms[k][0] of a, and terms[k][1] of b.
func NewWalk[T Float](terms [][2]int) *Walk {
	w := &Walk{terms: slices.Clone(terms), deltas: make([][2]int, len(terms))}
	for k, term := range terms {
		next := terms[min(k+1, len(terms)-1)]
		for side, at := range term {
			w.deltas[k][side], w.last[side] = (next[side]-at)*sizeOf[T](), max(w.last[side], at)
		}
	}
	return w
}

// A walkKernel is a stripKernel that moves through a and b by deltas, and sets c.
type walkKernel[T Float] = func(c, a, b *T, deltas *int, cStride, aRow, bPanel, strips, cols, depth int, alpha T, add bool)

// WalkProduct sets c[i, j] = Σₖ a[aₖ + i·aRow]·b[bₖ + j], where aₖ and bₖ are the starts of term k.
func WalkProduct[T Float](c Matrix[T], a []T, aRow int, b []T, w *Walk) {
	a, b = a[:w.last[0]+(c.Rows-1)*aRow+1], b[:w.last[1]+c.Cols]
	k, first := kernelsOf[T](), w.terms[0]
	if k.walks[1] == nil {
		gatheredProduct(c, a, aRow, b, w)
		return
	}
	for i := 0; i < c.Rows; {
		height, strips := k.nextStrips(c.Rows - i)
		k.walks[height](&c.Row(i)[0], &a[first[0]+i*aRow], &b[first[1]], &w.deltas[0][0], c.stride, aRow, k.tileCols, strips, c.Cols, len(w.terms), 1, false)
		i += strips * height
	}
}

// gatheredProduct is the twin of the walking kernels. It copies the terms into matrices, some at a time.
func gatheredProduct[T Float](c Matrix[T], a []T, aRow int, b []T, w *Walk) {
	const depth = 128
	space, mode := Borrow[T](depth*(c.Rows+c.Cols)), Mode(0)
	defer Return(space)
	for terms := range slices.Chunk(w.terms, depth) {
		left, right := NewMatrix(c.Rows, len(terms), space), NewMatrix(len(terms), c.Cols, space[depth*c.Rows:])
		for k, term := range terms {
			for i := range c.Rows {
				left.Row(i)[k] = a[term[0]+i*aRow]
			}
			copy(right.Row(k), b[term[1]:])
		}
		Multiply(c, 1, left, right, mode)
		mode = Adding
	}
}
