package vec

// A Matrix is a view of a slice, row by row, or the transpose of such a view.
type Matrix[T Float] struct {
	Data       []T
	Rows, Cols int
	stride     int
	transposed bool
}

// NewMatrix views the first rows·cols items of data.
func NewMatrix[T Float](rows, cols int, data []T) Matrix[T] {
	return Matrix[T]{Data: data[:rows*cols], Rows: rows, Cols: cols, stride: cols}
}

// Spaced views rows that start stride items apart.
func Spaced[T Float](rows, cols, stride int, data []T) Matrix[T] {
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
	if !src.transposed {
		for i := range dst.Rows {
			copy(dst.Row(i), src.Row(i))
		}
		return
	}
	k, src := kernelsOf[T](), src.T()
	rows, cols := src.Rows-src.Rows%k.square, src.Cols-src.Cols%k.square
	for i := 0; i < rows && cols > 0; i += k.square {
		k.transpose(dst.Data[i:], src.Data[i*src.stride:], dst.stride, src.stride, cols/k.square)
	}
	for i := range src.Rows {
		row, first := src.Row(i), 0
		if i < rows {
			first = cols
		}
		for j := first; j < len(row); j++ {
			dst.Data[j*dst.stride+i] = row[j]
		}
	}
}
