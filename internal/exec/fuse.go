package exec

import (
	"slices"
	"unsafe"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// A fused chain runs all its operations on one tile before it moves on, so what
// lies between them stays in the L1 cache and needs no buffer.
const (
	tileBytes = 4096
	fuseGrain = 32 // tiles that are worth a thread
)

func (v *value) elementwise() bool { return op.Tile[float64](v.primitive) != nil && !v.watched }

// fused reports whether an operand of an elementwise value is computed tile by tile inside it.
func (v *value) fused() bool { return v.elementwise() && len(v.consumers) == 1 && !v.output }

// reads returns the stored values that computing v needs.
func (v *value) reads() (stored []*value) {
	if !v.elementwise() {
		return v.operands
	}
	for i, operand := range v.operands {
		switch {
		case i > 0 && operand == v.operands[0]:
		case operand.fused():
			stored = append(stored, operand.reads()...)
		case op.IsBroadcast(operand.primitive):
			stored = append(stored, operand.operands[0])
		default:
			stored = append(stored, operand)
		}
	}
	return stored
}

// operations names what computing v does, in order.
func (v *value) operations() (names []string) {
	for i, operand := range v.operands {
		if v.elementwise() && operand.fused() && (i == 0 || operand != v.operands[0]) {
			names = append(names, operand.operations()...)
		}
	}
	return append(names, v.primitive.String())
}

// A place is a whole buffer or, if that is nil, one of the chain's scratch tiles.
type place[T vec.Float] struct {
	buffer []T
	tile   int
}

// A link sets dst = apply(x, y), or else expands a broadcast into dst.
type link[T vec.Float] struct {
	dst, x, y place[T]
	apply     func(dst, x, y []T)
	expand    func(dst []T, offset int)
	period    int // of the broadcast; if it divides a tile, all tiles are alike
}

type chain[T vec.Float] struct {
	links                 []link[T]
	size, tiles, tileSize int
}

func fuse[T vec.Float](root *value) op.Kernel {
	out := dense.Data[T](root.buffer)
	c := &chain[T]{size: len(out)}
	c.compute(root, map[*value]place[T]{})
	c.links[len(c.links)-1].dst.buffer = out
	c.fitTiles()
	return func() error {
		parallel.For(parallel.Parts(c.size, fuseGrain*c.tileSize), c)
		return nil
	}
}

// fitTiles makes a tile a multiple of the longest period that fits and, if it can, of a vector.
func (c *chain[T]) fitTiles() {
	const vector = 16
	most, unit := tileBytes/int(unsafe.Sizeof(T(0))), 1
	for _, l := range c.links {
		if l.period <= 2*most {
			unit = max(unit, l.period)
		}
	}
	for unit%vector != 0 && unit <= most {
		unit *= 2
	}
	c.tileSize = max(1, most/unit) * unit
}

func (c *chain[T]) newTile() place[T] {
	c.tiles++
	return place[T]{tile: c.tiles - 1}
}

// compute adds the links of v. The tile of a fused operand has no other reader, so v overwrites it.
func (c *chain[T]) compute(v *value, placed map[*value]place[T]) place[T] {
	for _, operand := range v.operands {
		switch _, done := placed[operand]; {
		case done:
		case operand.fused():
			placed[operand] = c.compute(operand, placed)
		case op.IsBroadcast(operand.primitive):
			source, shape := operand.operands[0].buffer, operand.node.Shape()
			placed[operand] = c.newTile()
			c.links = append(c.links, link[T]{dst: placed[operand], expand: op.Expander[T](source, shape), period: op.Period(source.Shape(), shape)})
		default:
			placed[operand] = place[T]{buffer: dense.Data[T](operand.buffer)}
		}
	}
	l := link[T]{apply: op.Tile[T](v.primitive), x: placed[v.operands[0]], y: placed[v.operands[len(v.operands)-1]]}
	if i := slices.IndexFunc(v.operands, (*value).fused); i >= 0 {
		l.dst = placed[v.operands[i]]
	} else {
		l.dst = c.newTile()
	}
	c.links = append(c.links, l)
	return l.dst
}

func (c *chain[T]) Do(part int) {
	tiles := vec.Borrow[T](c.tiles * c.tileSize)
	defer vec.Return(tiles)
	start, end := parallel.Span(part, c.size, fuseGrain*c.tileSize)
	for from := start; from < end; from += c.tileSize {
		n := min(c.tileSize, end-from)
		window := func(p *place[T]) []T {
			if p.buffer != nil {
				return p.buffer[from:][:n]
			}
			return tiles[p.tile*c.tileSize:][:n]
		}
		for i := range c.links {
			if l := &c.links[i]; l.apply != nil {
				l.apply(window(&l.dst), window(&l.x), window(&l.y))
			} else if from == start || c.tileSize%l.period != 0 {
				l.expand(window(&l.dst), from)
			}
		}
	}
}
