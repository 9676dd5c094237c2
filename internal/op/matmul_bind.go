package op

import (
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// An access says how a product reaches the matrices of an operand, or of its result. The executor sets it,
// after differentiation, in place of an operation that would copy them all.
type access struct {
	transposed bool
	// If shape is set, the tensor does not hold the matrices. Each is picked from it, or placed in it, in turn.
	// So a convolution never stores the patches of more than one image.
	shape  tensor.Shape
	layout Layout
}

// AbsorbTranspose returns a product that reads operand i transposed, if p is a product and operand swaps the last two axes.
func AbsorbTranspose(p, operand Primitive, i int) (Primitive, bool) {
	product, isProduct := p.(matMul)
	swap, isSwap := operand.(permutation)
	if !isProduct || !isSwap || !slices.Equal(swap.axes, lastTwoSwapped(len(swap.axes))) {
		return p, false
	}
	product.accesses[i].transposed = !product.accesses[i].transposed
	return product, true
}

// AbsorbPick returns a product that reads operand i, of the given shape, from what operand picks it from: if that is a Pick of patches.
func AbsorbPick(p, operand Primitive, i int, shape tensor.Shape) (Primitive, bool) {
	product, isProduct := p.(matMul)
	pick, isPick := operand.(picking)
	if !isProduct || !isPick || !pick.layout.patchesOf(shape) {
		return p, false
	}
	product.accesses[i].shape, product.accesses[i].layout = shape, pick.layout
	return product, true
}

// AbsorbProduct returns a product that places its own result, of the given shape: if p is a Place of patches, and operand a product.
func AbsorbProduct(p, operand Primitive, shape tensor.Shape) (Primitive, bool) {
	place, isPlace := p.(placing)
	product, isProduct := operand.(matMul)
	if !isPlace || !isProduct || product.accesses[2].shape != nil || !place.layout.patchesOf(shape) {
		return p, false
	}
	product.accesses[2] = access{shape: shape, layout: place.layout}
	return product, true
}

// patchesOf reports whether each of a batch of matrices comes from a stretch of its own, and is larger than that.
func (l Layout) patchesOf(matrices tensor.Shape) bool {
	if len(matrices) != 3 || len(l.Shape) < 2 || l.Shape[0] != matrices[0] {
		return false
	}
	shape, strides := l.Shape[1:], l.Strides[1:]
	return reach(shape, strides) <= l.Strides[0] && dense.Size(shape) > l.Strides[0]
}

func (p matMul) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	return bindAs(p, out, in, bindMatMul[float32], bindMatMul[float64])
}

// matrices are those of a tensor, under an access. A single matrix serves every index.
type matrices[T vec.Float] struct {
	vec.Matrix[T] // the first, without data
	items         []T
	count, step   int
	scratch       int   // the size of a matrix, if it must be picked or placed
	axes, strides []int // of one such
}

func matricesOf[T vec.Float](t *tensor.Dense, a access) *matrices[T] {
	m, shape := &matrices[T]{items: dense.Data[T](t)}, a.shape
	if shape == nil {
		shape = t.Shape()
	}
	rows, cols := shape[len(shape)-2], shape[len(shape)-1]
	if m.Matrix, m.count = vec.Unfilled[T](rows, cols), dense.Size(shape)/(rows*cols); a.transposed {
		m.Matrix = m.T()
	}
	if l := a.layout; a.shape != nil {
		m.items, m.step, m.scratch = m.items[l.Offset:], l.Strides[0], rows*cols
		m.axes, m.strides = Layout{Shape: l.Shape[1:], Strides: l.Strides[1:]}.merged()
	} else if m.count > 1 {
		m.step = rows * cols
	}
	return m
}

// at returns matrix i: in scratch, if it needs any.
func (m *matrices[T]) at(i int, scratch []T) vec.Matrix[T] {
	one := m.Matrix
	if one.Data = scratch; m.scratch == 0 {
		one.Data = m.items[i*m.step:][:m.Rows*m.Cols]
	}
	return one
}

// move picks matrix i into scratch or, if adding, places it from there.
func (m *matrices[T]) move(i int, scratch []T, adding bool) {
	if m.scratch > 0 {
		move(scratch, m.items[i*m.step:], m.axes[0], m.axes[1:], m.strides, adding)
	}
}

const productGrain = 1 << 18 // multiply-adds that are worth a thread

func bindMatMul[T vec.Float](p matMul, out *tensor.Dense, in []*tensor.Dense) Kernel {
	a, b, c := matricesOf[T](in[0], p.accesses[0]), matricesOf[T](in[1], p.accesses[1]), matricesOf[T](out, p.accesses[2])
	scratch := a.scratch + b.scratch + c.scratch
	if c.count == 1 && scratch == 0 {
		a, b, c := a.at(0, nil), b.at(0, nil), c.at(0, nil)
		return func() error {
			vec.Product(c, 1, a, b)
			return nil
		}
	}
	grain := max(1, productGrain/(c.Rows*c.Cols*a.Cols))
	task := parallel.Func(func(part int) {
		space := vec.Borrow[T](scratch)
		defer vec.Return(space)
		left, right, result := space[:a.scratch], space[a.scratch:][:b.scratch], space[a.scratch+b.scratch:]
		for i, end := parallel.Span(part, c.count, grain); i < end; i++ {
			a.move(i, left, false)
			b.move(i, right, false)
			vec.Product(c.at(i, result), 1, a.at(i, left), b.at(i, right))
			c.move(i, result, true)
		}
	})
	return func() error {
		if c.scratch > 0 {
			dense.Clear(out)
		}
		parallel.For(parallel.Parts(c.count, grain), task)
		return nil
	}
}
