package vec

import (
	"unsafe"

	"github.com/reef/reef/internal/parallel"
)

// The product is blocked for the caches. A block of b, blockDepth deep and
// blockBytes wide, is packed into panels and stays in L2 while the rows of a
// pass by, one tile high at a time, in L1. Small operands are read where they lie.
const (
	blockDepth = 256
	blockBytes = 1024
	blockRows  = 48      // of a transposed a, copied at a time; a multiple of every tileRows and square
	nearBytes  = 1 << 17 // an operand that spans no more is not worth a copy
	taskWork   = 1 << 18 // multiply-adds that are worth a thread
)

// A Mode says what Multiply does with c.
type Mode uint8

// The modes can be joined with |. Without them, all of c is set.
const (
	Adding    Mode = 1 << iota
	LowerOnly      // the items above the diagonal are not needed, and are left arbitrary
)

// Product sets c = alpha·a·b. c must not be transposed, nor overlap a or b.
func Product[T Float](c Matrix[T], alpha T, a, b Matrix[T]) { Multiply(c, alpha, a, b, 0) }

// AddProduct adds alpha·a·b to c.
func AddProduct[T Float](c Matrix[T], alpha T, a, b Matrix[T]) { Multiply(c, alpha, a, b, Adding) }

// StripRows is the fewest rows of a that are multiplied at full speed. With so few, b is read where it lies.
func StripRows[T Float]() int { return kernelsOf[T]().tileRows }

// A product is cut into tasks of height×width items of c. The order of each
// item's sum depends on blockDepth alone, so the cut does not change the bits.
type product[T Float] struct {
	*kernels[T]
	c, a, b       Matrix[T]
	alpha         T
	mode          Mode
	height, width int
}

var products typedPool[product[float32], product[float64]]

// Multiply is Product in a mode.
func Multiply[T Float](c Matrix[T], alpha T, a, b Matrix[T], mode Mode) {
	if c.transposed || a.Rows != c.Rows || b.Cols != c.Cols || a.Cols != b.Rows || min(c.Rows, c.Cols, a.Cols) < 1 {
		panic("vec: bad shapes in a product")
	}
	p := product[T]{kernelsOf[T](), c, a, b, alpha, mode, c.Rows, c.Cols}
	down, across := 1, parallel.Parts(c.Cols, blockBytes/int(unsafe.Sizeof(alpha)))
	if worth := c.Rows * c.Cols * a.Cols / taskWork; worth > 1 {
		down, across = grid(c.Rows, c.Cols, across, min(worth, parallel.Free()))
	}
	if down*across == 1 {
		p.block(0, c.Rows, 0, c.Cols)
		return
	}
	p.height, p.width = share(c.Rows, down, p.tileRows), share(c.Cols, across, p.tileCols)
	jobs := poolOf[product[T]](&products)
	job := jobs.get()
	defer jobs.put(job)
	*job = p
	parallel.For(parallel.Parts(c.Rows, p.height)*parallel.Parts(c.Cols, p.width), job)
}

// grid cuts the longer side of the tasks until they divide evenly among the threads, or are many.
func grid(rows, cols, across, threads int) (int, int) {
	down := 1
	for down*across%threads != 0 && down*across < 4*threads {
		if rows/down > cols/across {
			down++
		} else {
			across++
		}
	}
	return down, across
}

// share is n/parts, rounded up to a multiple of unit.
func share(n, parts, unit int) int { return parallel.Parts(n, parts*unit) * unit }

func (p *product[T]) Do(task int) {
	across := parallel.Parts(p.c.Cols, p.width)
	i0, i1 := parallel.Span(task/across, p.c.Rows, p.height)
	j0, j1 := parallel.Span(task%across, p.c.Cols, p.width)
	p.block(i0, i1, j0, j1)
}

// panels is a block of b as a stripKernel reads it.
type panels[T Float] struct {
	data      []T
	step, gap int
}

// block computes rows i0 to i1 and columns j0 to j1 of c.
func (p *product[T]) block(i0, i1, j0, j1 int) {
	if p.mode&LowerOnly != 0 {
		if i0, j1 = max(i0, j0), min(j1, i1); i0 >= i1 {
			return
		}
	}
	depth := p.a.Cols
	if depth > blockDepth {
		depth = share(depth, parallel.Parts(depth, blockDepth), 8)
	}
	near := nearBytes / int(unsafe.Sizeof(p.alpha))
	packing := p.b.transposed || depth*p.b.stride > near && i1-i0 > p.tileRows
	turning := p.a.transposed && depth*p.a.stride > near && j1-j0 > p.tileCols
	var spare, space []T
	if packing || turning {
		spare = Borrow[T](blockRows*depth + share(j1-j0, 1, p.tileCols)*(depth+1))
		space = spare[blockRows*depth:]
		defer Return(spare)
	}
	for k0 := 0; k0 < p.a.Cols; k0 += depth {
		k1, add := min(k0+depth, p.a.Cols), p.mode&Adding != 0 || k0 > 0
		b := p.b.Block(k0, k1, j0, j1)
		right := panels[T]{b.Data, b.stride, p.tileCols}
		if packing {
			right = p.packed(space, b)
		}
		if !turning {
			p.rows(i0, j0, j1, p.a.Block(i0, i1, k0, k1), right, add)
			continue
		}
		for i := i0; i < i1; i += blockRows {
			a := NewMatrix(min(blockRows, i1-i), k1-k0, spare)
			Copy(a, p.a.Block(i, i+a.Rows, k0, k1))
			p.rows(i, j0, j1, a, right, add)
		}
	}
}

// rows multiplies a and b into columns j0 to j1 of c, from row i0 on, by the tallest tiles that fit.
func (p *product[T]) rows(i0, j0, j1 int, a Matrix[T], b panels[T], add bool) {
	aRow, aStep := a.stride, 1
	if a.transposed {
		aRow, aStep = 1, a.stride
	}
	for i, height := 0, p.tileRows; i < a.Rows; {
		if p.strips[height] == nil || i+height > a.Rows {
			height--
			continue
		}
		strips, end := (a.Rows-i)/height, j1
		if p.mode&LowerOnly != 0 && i0+i+height < j1 {
			strips, end = 1, i0+i+height
		}
		p.strips[height](&p.c.Data[(i0+i)*p.c.stride+j0], &a.Data[i*aRow], &b.data[0], p.c.stride, aRow, aStep, b.step, b.gap, strips, end-j0, a.Cols, p.alpha, add)
		i += strips * height
	}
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
