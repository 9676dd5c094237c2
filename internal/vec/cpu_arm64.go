//go:build !noasm

package vec

import "unsafe"

func assembly() []instructionSet { return []instructionSet{newSet("neon", neonF32, neonF64)} }

// stripsOf builds a stripKernel from a kernel that computes one whole tile. A partial tile at the right edge is
// computed on zero-padded copies.
func stripsOf[T Float](tile func(c, a, b *T, cStride, aRow, aStep, bStep, depth int, alpha T, add bool), height, width int) stripKernel[T] {
	return func(c, a, b *T, cStride, aRow, aStep, bStep, bPanel, strips, cols, depth int, alpha T, add bool) {
		whole, rest := cols/width, cols%width
		for i := 0; i < strips*height; i += height {
			for j := range whole {
				tile(ahead(c, i*cStride+j*width), ahead(a, i*aRow), ahead(b, j*bPanel), cStride, aRow, aStep, bStep, depth, alpha, add)
			}
		}
		if rest == 0 {
			return
		}
		space := Borrow[T]((depth + height) * width)
		defer Return(space)
		clear(space)
		block := func(first *T, rows, stride int) Matrix[T] {
			return Strided(rows, rest, stride, unsafe.Slice(first, (rows-1)*stride+rest))
		}
		panel, spare := block(&space[0], depth, width), block(&space[depth*width], height, width)
		Copy(panel, block(ahead(b, whole*bPanel), depth, bStep))
		for i := 0; i < strips*height; i += height {
			edge := block(ahead(c, i*cStride+whole*width), height, cStride)
			Copy(spare, edge)
			tile(&spare.Data[0], ahead(a, i*aRow), &panel.Data[0], width, aRow, aStep, width, depth, alpha, add)
			Copy(edge, spare)
		}
	}
}
