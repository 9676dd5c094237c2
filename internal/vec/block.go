package vec

import "unsafe"

// A BlockKernel applies an elementwise function to rows×cols items, whose rows lie the given strides apart.
// It ignores the operands that the function lacks. dst may be an operand. The caller checks the bounds.
type BlockKernel[T Float] = func(dst, x, y, z *T, dstStride, xStride, yStride, zStride, rows, cols int)

// Columns is a bit set of the operands of a BlockKernel that are column vectors: they have one item for each row, which
// is broadcast along the row. Bit 0 is for x, 1 for y and 2 for z.
type Columns uint8

// MapBlock returns the kernel of f(x) or f(x, y).
func MapBlock[T Float](f Func, columns Columns) BlockKernel[T] {
	k := kernelsOf[T]()
	kernel := k.mapBlocks[f][columns]
	if kernel != nil {
		return kernel
	}
	apply, arity := k.maps[f], 2
	if f < Add {
		arity = 1
	}
	if columns != 0 {
		return rowByRow(arity, columns, func(dst, x, y, _ []T) { apply(dst, x, y) })
	}
	return func(dst, x, y, _ *T, dstStride, xStride, yStride, _, rows, cols int) {
		if arity == 1 {
			y, yStride = x, xStride
		}
		for i := range rows {
			apply(unsafe.Slice(ahead(dst, i*dstStride), cols), unsafe.Slice(ahead(x, i*xStride), cols), unsafe.Slice(ahead(y, i*yStride), cols))
		}
	}
}

// MulAddBlock returns the kernel of x·y + z.
func MulAddBlock[T Float](columns Columns) BlockKernel[T] {
	k := kernelsOf[T]()
	kernel := k.mulAddBlocks[columns]
	if kernel != nil {
		return kernel
	}
	return rowByRow(3, columns, k.mulAdd)
}

// ExpAffineBlock returns the kernel of exp(y·x + z), where y and z are single numbers.
func ExpAffineBlock[T Float]() BlockKernel[T] {
	apply := kernelsOf[T]().expAffine
	return func(dst, x, y, z *T, dstStride, xStride, _, _, rows, cols int) {
		for i := range rows {
			apply(unsafe.Slice(ahead(dst, i*dstStride), cols), unsafe.Slice(ahead(x, i*xStride), cols), *y, *z)
		}
	}
}

// SelectBlock returns the kernel that gives y where x > 0, and z elsewhere.
func SelectBlock[T Float](columns Columns) BlockKernel[T] {
	k := kernelsOf[T]()
	kernel := k.selectBlocks[columns]
	if kernel != nil {
		return kernel
	}
	return rowByRow(3, columns, k.choose)
}

// rowByRow builds a BlockKernel from a function of slices. The function gets x in place of the operands beyond its
// arity.
func rowByRow[T Float](arity int, columns Columns, apply func(dst, x, y, z []T)) BlockKernel[T] {
	const piece = 512 // copies of a broadcast item that are made at once
	return func(dst, x, y, z *T, dstStride, xStride, yStride, zStride, rows, cols int) {
		operands, strides, width := [...]*T{x, y, z}, [...]int{xStride, yStride, zStride}, cols
		var space []T
		if columns != 0 {
			width, space = piece, Borrow[T](arity*piece)
			defer Return(space)
		}
		for row := range rows {
			for from := 0; from < cols; from += width {
				n := min(width, cols-from)
				var in [3][]T
				for i := range in {
					switch {
					case i >= arity:
						in[i] = in[0]
					case columns>>i&1 == 0:
						in[i] = unsafe.Slice(ahead(operands[i], row*strides[i]+from), n)
					default:
						in[i] = space[i*piece:][:n]
						Fill(in[i], *ahead(operands[i], row*strides[i]))
					}
				}
				apply(unsafe.Slice(ahead(dst, row*dstStride+from), n), in[0], in[1], in[2])
			}
		}
	}
}

func plainMulAdd[T Float](dst, x, y, z []T) {
	for i := range dst {
		dst[i] = x[i]*y[i] + z[i]
	}
}

func plainChoose[T Float](dst, x, y, z []T) {
	for i := range dst {
		if x[i] > 0 {
			dst[i] = y[i]
		} else {
			dst[i] = z[i]
		}
	}
}
