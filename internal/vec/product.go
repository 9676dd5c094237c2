package vec

import (
	"unsafe"

	"github.com/reef/reef/internal/parallel"
)

// The product is blocked for the caches. A block of b, blockDepth deep and
// blockBytes wide, is packed into panels and stays in L2 while the rows of a
// pass by, one tile high at a time, in L1.
const (
	blockDepth = 256
	blockBytes = 1024
	blockRows  = 48      // of a transposed a, copied at a time; a multiple of every tileRows and square
	taskWork   = 1 << 19 // multiply-adds that are worth a thread
)

// Product sets c = alpha·a·b. c must not be transposed, nor overlap a or b.
func Product[T Float](c Matrix[T], alpha T, a, b Matrix[T]) { multiply(c, alpha, a, b, false) }

// AddProduct adds alpha·a·b to c.
func AddProduct[T Float](c Matrix[T], alpha T, a, b Matrix[T]) { multiply(c, alpha, a, b, true) }

// A product is cut into tasks of height×width items of c. The order of each
// item's sum depends on blockDepth alone, so the cut does not change the bits.
type product[T Float] struct {
	c, a, b       Matrix[T]
	alpha         T
	add           bool
	height, width int
}

var products typedPool[product[float32], product[float64]]

func multiply[T Float](c Matrix[T], alpha T, a, b Matrix[T], add bool) {
	if c.transposed || a.Rows != c.Rows || b.Cols != c.Cols || a.Cols != b.Rows || min(c.Rows, c.Cols, a.Cols) < 1 {
		panic("vec: bad shapes in a product")
	}
	down, across := 1, parallel.Parts(c.Cols, blockBytes/int(unsafe.Sizeof(alpha)))
	if worth := c.Rows * c.Cols / max(1, taskWork/a.Cols); worth > 1 {
		down, across = grid(c.Rows, c.Cols, across, min(worth, parallel.Threads()))
	}
	k, jobs := kernelsOf[T](), poolOf[product[T]](&products)
	p := jobs.get()
	defer jobs.put(p)
	*p = product[T]{c, a, b, alpha, add, share(c.Rows, down, k.tileRows), share(c.Cols, across, k.tileCols)}
	parallel.For(parallel.Parts(c.Rows, p.height)*parallel.Parts(c.Cols, p.width), p)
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
	k := kernelsOf[T]()
	across := parallel.Parts(p.c.Cols, p.width)
	i0, i1 := parallel.Span(task/across, p.c.Rows, p.height)
	j0, j1 := parallel.Span(task%across, p.c.Cols, p.width)
	depth := share(p.a.Cols, parallel.Parts(p.a.Cols, blockDepth), 8)

	space := Borrow[T]((p.width + blockRows) * depth)
	defer Return(space)
	panels, spare := space[:p.width*depth], space[p.width*depth:]

	for k0 := 0; k0 < p.a.Cols; k0 += depth {
		k1 := min(k0+depth, p.a.Cols)
		pack(panels, p.b.Block(k0, k1, j0, j1), k.tileCols)
		for i := i0; i < i1; i += blockRows {
			end := min(i+blockRows, i1)
			p.strip(p.c.Block(i, end, j0, j1), p.a.Block(i, end, k0, k1), panels, spare, p.add || k0 > 0)
		}
	}
}

// strip multiplies up to blockRows rows of a by the packed panels.
func (p *product[T]) strip(c, a Matrix[T], panels, spare []T, add bool) {
	k := kernelsOf[T]()
	if padded := share(a.Rows, 1, k.tileRows); a.transposed || padded > a.Rows {
		whole := NewMatrix(padded, a.Cols, spare)
		Copy(whole.Strip(0, a.Rows), a)
		clear(whole.Data[a.Rows*a.Cols:])
		a = whole
	}
	for i := 0; i < c.Rows; i += k.tileRows {
		for j := 0; j < c.Cols; j += k.tileCols {
			k.tile(c.Data[i*c.stride+j:], a.Data[i*a.stride:], panels[j*a.Cols:], c.stride, a.stride,
				min(k.tileRows, c.Rows-i), min(k.tileCols, c.Cols-j), a.Cols, p.alpha, add)
		}
	}
}

// pack copies b into consecutive panels, each width columns wide and padded with zeros.
func pack[T Float](panels []T, b Matrix[T], width int) {
	for j := 0; j < b.Cols; j += width {
		panel, cols := NewMatrix(b.Rows, width, panels[j*b.Rows:]), min(width, b.Cols-j)
		if cols < width {
			clear(panel.Data)
		}
		Copy(panel.Block(0, b.Rows, 0, cols), b.Block(0, b.Rows, j, j+cols))
	}
}
