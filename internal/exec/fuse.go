package exec

import (
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// A fused chain runs all its operations on one tile before it moves on, so what
// lies between them stays in the L1 cache and needs no buffer.
const (
	tileSize  = 512
	fuseGrain = 64 * tileSize // items that are worth a thread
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

func (p *place[T]) window(tiles []T, from, to int) []T {
	if p.buffer != nil {
		return p.buffer[from:to]
	}
	return tiles[p.tile*tileSize:][:to-from]
}

// A link sets dst = apply(x, y), or else expands a broadcast into dst.
type link[T vec.Float] struct {
	dst, x, y place[T]
	apply     func(dst, x, y []T)
	expand    func(dst []T, offset int)
	uniform   bool // expands a single number: the same for every tile
}

type chain[T vec.Float] struct {
	links []link[T]
	size  int
}

func fuse[T vec.Float](root *value) op.Kernel {
	out := dense.Data[T](root.buffer)
	c := &chain[T]{size: len(out)}
	c.compute(root, map[*value]place[T]{})
	c.links[len(c.links)-1].dst.buffer = out
	return func() error {
		parallel.For(parallel.Parts(c.size, fuseGrain), c)
		return nil
	}
}

func (c *chain[T]) add(l link[T]) place[T] {
	l.dst.tile = len(c.links)
	c.links = append(c.links, l)
	return l.dst
}

func (c *chain[T]) compute(v *value, placed map[*value]place[T]) place[T] {
	for _, operand := range v.operands {
		switch _, done := placed[operand]; {
		case done:
		case operand.fused():
			placed[operand] = c.compute(operand, placed)
		case op.IsBroadcast(operand.primitive):
			source := operand.operands[0].buffer
			placed[operand] = c.add(link[T]{expand: op.Expander[T](source, operand.node.Shape()), uniform: dense.Size(source.Shape()) == 1})
		default:
			placed[operand] = place[T]{buffer: dense.Data[T](operand.buffer)}
		}
	}
	return c.add(link[T]{apply: op.Tile[T](v.primitive), x: placed[v.operands[0]], y: placed[v.operands[len(v.operands)-1]]})
}

func (c *chain[T]) Do(part int) {
	tiles := vec.Borrow[T](len(c.links) * tileSize)
	defer vec.Return(tiles)
	start, end := parallel.Span(part, c.size, fuseGrain)
	for from := start; from < end; from += tileSize {
		to := min(from+tileSize, end)
		for i := range c.links {
			l := &c.links[i]
			if dst := l.dst.window(tiles, from, to); l.apply != nil {
				l.apply(dst, l.x.window(tiles, from, to), l.y.window(tiles, from, to))
			} else if !l.uniform || from == start {
				l.expand(dst, from)
			}
		}
	}
}
