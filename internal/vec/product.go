package vec

import (
	"unsafe"

	"github.com/reef/reef/internal/parallel"
)

// The product c = a·b is blocked for the caches. A block of b is packed into panels and stays in L2 while the rows of a
// pass by, one strip at a time. Small operands are read in place.
//
// A tile is the part of c whose sums are kept in registers, at most tileRows×tileCols items. A strip is a row of tiles.
// A panel is tileCols columns of b. The depth is the length of the inner axis, which the sums run over.
const (
	blockBytes  = 1 << 18
	maxDepth    = 1024    // of a block
	turnedDepth = 256     // the same for a transposed a, which is copied for each block: a shallower block is wider, so there are fewer copies
	nearBytes   = 1 << 17 // an operand that spans no more is not worth a copy
	taskWork    = 1 << 18 // multiply-adds that are worth a thread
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

// StripRows returns the fewest rows of a that are multiplied at full speed. With no more rows than that, b is read in
// place unless it is transposed.
func StripRows[T Float]() int { return kernelsOf[T]().tileRows }

// A product is cut into tasks of height×width items of c. The order of each
// item's sum depends on the depth of a block alone, so the cut does not change the bits.
type product[T Float] struct {
	*kernels[T]
	c, a, b              Matrix[T]
	alpha                T
	mode                 Mode
	depth, height, width int
}

var products typedPool[product[float32], product[float64]]

// Multiply computes alpha·a·b into c, as mode says.
func Multiply[T Float](c Matrix[T], alpha T, a, b Matrix[T], mode Mode) {
	if c.transposed || a.Rows != c.Rows || b.Cols != c.Cols || a.Cols != b.Rows || min(c.Rows, c.Cols, a.Cols) < 1 {
		panic("vec: bad shapes in a product")
	}
	p := product[T]{kernelsOf[T](), c, a, b, alpha, mode, a.Cols, c.Rows, c.Cols}
	deepest := maxDepth
	if a.transposed {
		deepest = turnedDepth
	}
	if p.depth > deepest {
		p.depth = share(p.depth, parallel.Parts(p.depth, deepest), 8)
	}
	wide, worth := blockBytes/int(unsafe.Sizeof(alpha))/max(p.depth, 32)/p.tileCols*p.tileCols, c.Rows*c.Cols*a.Cols/taskWork
	if worth > 1 {
		worth = min(worth, parallel.Free())
	}
	if c.Cols <= wide && worth <= 1 {
		p.block(0, c.Rows, 0, c.Cols)
		return
	}
	down, across := grid(c.Rows, c.Cols, parallel.Parts(c.Cols, wide), max(1, worth))
	p.height, p.width = share(c.Rows, down, p.tileRows), share(c.Cols, across, p.tileCols)
	jobs := poolOf[product[T]](&products)
	job := jobs.get()
	defer jobs.put(job)
	*job = p
	parallel.For(parallel.Parts(c.Rows, p.height)*parallel.Parts(c.Cols, p.width), job)
}

// grid returns into how many tasks to cut the rows and the columns. Starting from across bands of columns, it cuts the
// longer side of the tasks until their number is a multiple of threads, or at least 4·threads.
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

// block computes rows i0 to i1 and columns j0 to j1 of c.
func (p *product[T]) block(i0, i1, j0, j1 int) {
	if p.mode&LowerOnly != 0 {
		i0, j1 = max(i0, j0), min(j1, i1)
		if i0 >= i1 {
			return
		}
	}
	var space []T
	if p.b.transposed || !p.b.packed && !compact(p.b, p.depth) && i1-i0 > p.tileRows {
		space = Borrow[T](share(j1-j0, 1, p.tileCols) * (p.depth + 1))
		defer Return(space)
	}
	for k0 := 0; k0 < p.a.Cols; k0 += p.depth {
		k1 := min(k0+p.depth, p.a.Cols)
		var right panels[T]
		switch {
		case p.b.packed:
			gap := (p.b.Rows + 1) * p.tileCols
			right = panels[T]{p.b.Data[j0/p.tileCols*gap+k0*p.tileCols:], p.tileCols, gap}
		case space != nil:
			right = p.packed(space, p.b.Block(k0, k1, j0, j1))
		default:
			right = panels[T]{p.b.Block(k0, k1, j0, j1).Data, p.b.stride, p.tileCols}
		}
		a, add := p.a.Block(i0, i1, k0, k1), p.mode&Adding != 0 || k0 > 0
		if a.transposed && j1-j0 > 2*p.tileCols && crowded(a, p.depth) {
			p.packedRows(i0, j0, j1, a, right, add)
		} else {
			p.rows(i0, j0, j1, a, right, add)
		}
	}
}

// rows multiplies a and b into columns j0 to j1 of c, from row i0 on, by the tallest tiles that fit.
func (p *product[T]) rows(i0, j0, j1 int, a Matrix[T], b panels[T], add bool) {
	aRow, aStep := a.stride, 1
	if a.transposed {
		aRow, aStep = 1, a.stride
	}
	for i := 0; i < a.Rows; {
		height, strips := p.nextStrips(a.Rows - i)
		end := j1
		if p.mode&LowerOnly != 0 && i0+i+height < j1 {
			strips, end = 1, i0+i+height
		}
		p.strips[height](&p.c.Data[(i0+i)*p.c.stride+j0], &a.Data[i*aRow], &b.data[0], p.c.stride, aRow, aStep, b.step, b.gap, strips, end-j0, a.Cols, p.alpha, add)
		i += strips * height
	}
}

// nextStrips chooses the height and number of the next strips, given how many rows are left. It prefers the tallest. A
// low strip has too few sums to keep the processor busy, so a last tall strip and a low one after it are replaced by
// two of middle height.
func (k *kernels[T]) nextStrips(rows int) (height, strips int) {
	height, strips = k.tileRows, rows/k.tileRows
	rest := rows % k.tileRows
	if strips > 0 && rest > 0 && 3*rest <= k.tileRows {
		strips, height = strips-1, (k.tileRows+rest+1)/2
	}
	if strips > 0 {
		return k.tileRows, strips
	}
	for height > rows || k.strips[height] == nil {
		height--
	}
	return height, 1
}
