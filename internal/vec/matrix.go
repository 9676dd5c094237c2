package vec

// A Matrix is a view of a slice, row by row, or the transpose of such a view.
type Matrix[T Float] struct {
	Data       []T
	Rows, Cols int
	stride     int
	transposed bool
	packed     bool // see Packed
}

// NewMatrix views the first rows·cols items of data.
func NewMatrix[T Float](rows, cols int, data []T) Matrix[T] {
	return Matrix[T]{Data: data[:rows*cols], Rows: rows, Cols: cols, stride: cols}
}

// Unfilled is a matrix whose Data is still to be set.
func Unfilled[T Float](rows, cols int) Matrix[T] {
	return Matrix[T]{Rows: rows, Cols: cols, stride: cols}
}

// Strided views rows that start stride items apart.
func Strided[T Float](rows, cols, stride int, data []T) Matrix[T] {
	return Matrix[T]{Data: data[:(rows-1)*stride+cols], Rows: rows, Cols: cols, stride: stride}
}

// T returns the transposed view.
func (m Matrix[T]) T() Matrix[T] {
	m.Rows, m.Cols, m.transposed = m.Cols, m.Rows, !m.transposed
	return m
}

// Row returns row i of a matrix that is not transposed.
func (m Matrix[T]) Row(i int) []T { return m.Data[i*m.stride:][:m.Cols] }

// Block views rows i0 to i1 and columns j0 to j1, the ends excluded. It must not be empty.
func (m Matrix[T]) Block(i0, i1, j0, j1 int) Matrix[T] {
	m.Rows, m.Cols = i1-i0, j1-j0
	if m.transposed {
		i0, i1, j0, j1 = j0, j1, i0, i1
	}
	m.Data = m.Data[i0*m.stride+j0 : (i1-1)*m.stride+j1]
	return m
}

// Strip views rows i0 to i1.
func (m Matrix[T]) Strip(i0, i1 int) Matrix[T] { return m.Block(i0, i1, 0, m.Cols) }

// Copy sets dst, which is not transposed, to src. They must not overlap.
func Copy[T Float](dst, src Matrix[T]) {
	if dst.transposed || dst.Rows != src.Rows || dst.Cols != src.Cols {
		panic("vec: bad shapes in Copy")
	}
	k := kernelsOf[T]()
	if !src.transposed {
		k.copyPlanes(&dst.Data[0], &src.Data[0], dst.stride, src.stride, 0, 0, 1, dst.Rows, dst.Cols)
		return
	}
	src = src.T()
	if min(src.Rows, src.Cols) < k.square {
		for i := range src.Rows {
			for j, v := range src.Row(i) {
				dst.Data[j*dst.stride+i] = v
			}
		}
		return
	}
	// The last square of a row or column overlaps the one before.
	for i := 0; i < src.Rows; i += k.square {
		i := min(i, src.Rows-k.square)
		k.transpose(dst.Data[i:], src.Data[i*src.stride:], dst.stride, src.stride, src.Cols/k.square)
		j := src.Cols - k.square
		if j%k.square > 0 {
			k.transpose(dst.Data[j*dst.stride+i:], src.Data[i*src.stride+j:], dst.stride, src.stride, 1)
		}
	}
}

// Planes describes matrices of one shape within a slice: row i of matrix p starts at p·Gap + i·Stride.
type Planes[T Float] struct {
	Data        []T
	Gap, Stride int
}

// CopyPlanes copies the given number of rows×cols matrices from src to dst, which must not overlap.
func CopyPlanes[T Float](dst, src Planes[T], planes, rows, cols int) {
	first := func(p Planes[T]) *T { return &p.Data[:(planes-1)*p.Gap+(rows-1)*p.Stride+cols][0] }
	kernelsOf[T]().copyPlanes(first(dst), first(src), dst.Stride, src.Stride, dst.Gap, src.Gap, planes, rows, cols)
}

// Mirror copies the lower triangle of a square matrix over the upper.
func Mirror[T Float](m Matrix[T]) {
	half := m.Rows / 16 * 8
	if half > 0 {
		Mirror(m.Block(0, half, 0, half))
		Copy(m.Block(0, half, half, m.Rows), m.Block(half, m.Rows, 0, half).T())
		Mirror(m.Block(half, m.Rows, half, m.Rows))
		return
	}
	for i := range m.Rows {
		for j, v := range m.Row(i)[:i] {
			m.Data[j*m.stride+i] = v
		}
	}
}

func upright[T Float](m Matrix[T], rows, cols int) *T {
	if m.transposed || m.Rows != rows || m.Cols != cols {
		panic("vec: a matrix is transposed, or has the wrong shape")
	}
	return &m.Data[0]
}

// AddRows adds src to dst, row after row. The rows of dst may overlap: with a stride of 0 they are all the same row,
// which then gets the column sums of src.
func AddRows[T Float](dst, src Matrix[T]) {
	kernelsOf[T]().addRows(upright(dst, src.Rows, src.Cols), upright(src, dst.Rows, dst.Cols), dst.stride, src.stride, src.Rows, src.Cols)
}

// ScaleRows sets row i of dst to scales[i] times that of src.
func ScaleRows[T Float](dst, src Matrix[T], scales []T) {
	kernelsOf[T]().scaleRows(upright(dst, len(scales), src.Cols), upright(src, len(scales), dst.Cols), &scales[0], dst.stride, src.stride, src.Rows, src.Cols)
}

// FillRows sets all of row i to x[i·step].
func FillRows[T Float](dst Matrix[T], x []T, step int) {
	kernelsOf[T]().fillRows(upright(dst, dst.Rows, dst.Cols), &x[:(dst.Rows-1)*step+1][0], dst.stride, step, dst.Rows, dst.Cols)
}

// RowSums sets dst[i] to the sum of row i.
func RowSums[T Float](dst []T, m Matrix[T]) {
	first := upright(m, len(dst), m.Cols)
	if m.Cols <= sumBlock {
		kernelsOf[T]().rowSums(&dst[0], first, 1, m.stride, m.Rows, m.Cols)
		return
	}
	for i := range dst {
		dst[i] = T(Sum(m.Row(i)))
	}
}

// RowMaxima sets dst[i] to the Max of row i.
func RowMaxima[T Float](dst []T, m Matrix[T]) {
	kernelsOf[T]().rowMaxima(&dst[0], upright(m, len(dst), m.Cols), 1, m.stride, m.Rows, m.Cols)
}
