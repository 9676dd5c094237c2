package main

import (
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// notAtMost is true where a > b, or where either is NaN.
const notAtMost predicate = 0x16

// A reduction folds vectors into one with step, and then its lanes with merge.
type reduction struct {
	start float64
	step  func(c x86Cursor, total value) value
	merge func(a, b value) value
}

func (t *x86) sum() reduction {
	return reduction{0, func(c x86Cursor, total value) value { return t.add(total, c.load("x")) }, t.add}
}

func (t *x86) largest() reduction {
	larger := t.target().keepNaN(t.max)
	return reduction{math.Inf(-1), func(c x86Cursor, total value) value {
		v := larger(total, c.load("x"))
		if c.tail != nil {
			return t.choose(c.tail.mask, v, total)
		}
		return v
	}, larger}
}

func (t *x86) target() target { return target{t, t.format} }

func (t *x86) reductions() {
	emit := func(field, signature string, r reduction, slices ...string) {
		t.kernel(field, signature)
		t.fold(r, sliceBases(slices...), length("x"), 4, argument(build.ReturnIndex(0)))
		t.end()
	}
	emit("sum", "func(x []T) T", t.sum(), "x")
	emit("max", "func(x []T) T", t.largest(), "x")
	emit("excess", "func(x, y []T) T", reduction{0, func(c x86Cursor, total value) value {
		return t.add(total, t.target().relu(t.sub(c.load("x"), c.load("y"))))
	}, t.add}, "x", "y")
	emit("above", "func(x, y []T) T", reduction{0, func(c x86Cursor, total value) value {
		return t.add(total, t.keep(t.compare(c.load("x"), notAtMost, c.load("y")), t.bits(t.bitsOf(1))))
	}, t.add}, "x", "y")
	emit("dot", "func(x, y []T) T", reduction{0, func(c x86Cursor, total value) value { return t.fma(c.load("x"), c.load("y"), total) }, t.add}, "x", "y")
}

// compressing emits kernels.indicesAbove, which only AVX-512 has the instruction for. It stores a whole vector of indices each time.
func (t *x86) compressing() {
	if !t.wide {
		return
	}
	first := build.GLOBL(t.symbol("Indices"), attr.RODATA|attr.NOPTR)
	for i := range 16 {
		build.DATA(4*i, operand.U32(i))
	}
	t.kernel("indicesAbove", "func(dst []int32, x, y []T) int")
	dst, count := base("dst"), build.GP64()
	build.XORQ(count, count)
	indices, step := t.copyOf(first), t.copyOf(t.bits(uint64(t.lanes())<<32|uint64(t.lanes())))
	t.line(sliceBases("x", "y"), length("x"), 1, func(c x86Cursor) {
		above, found, lanes := t.compare(c.load("x"), notAtMost, c.load("y")), t.vector(), build.GP64()
		build.VPCOMPRESSD_Z(indices, above, found)
		build.VMOVUPS(found, operand.Mem{Base: dst, Index: count, Scale: 4})
		build.KMOVW(above, lanes.As32())
		build.POPCNTL(lanes.As32(), lanes.As32())
		build.ADDQ(lanes, count)
		build.VPADDD(step, indices, indices)
	})
	build.Store(count, build.ReturnIndex(0))
	t.end()
}

// fold emits a reduction over the given number of items, and stores the result at to. It keeps several partial results
// to hide the latency of each step; partials must be a power of two.
func (t *x86) fold(r reduction, bases map[string]reg.Register, items reg.Register, partials int, to operand.Mem) {
	partial := make([]value, partials)
	for i := range partial {
		partial[i] = t.copyOf(t.bits(t.bitsOf(r.start)))
	}
	t.line(bases, items, partials, func(c x86Cursor) { build.VMOVAPS(r.step(c, partial[c.vector]), partial[c.vector]) })
	for len(partial) > 1 {
		partial = append(partial[2:], r.merge(partial[0], partial[1]))
	}
	total := partial[0]
	for bytes := t.width / 2; bytes >= t.size; bytes /= 2 {
		total = r.merge(total, t.swap(total, bytes))
	}
	pick(t, build.VMOVSS, build.VMOVSD)(t.copyOf(total).AsX(), to)
}

// swap exchanges neighbouring groups of the given number of bytes.
func (t *x86) swap(x value, bytes int) value {
	const halves, neighbours = 0b01_00_11_10, 0b10_11_00_01
	v := t.vector()
	switch {
	case bytes == 32:
		build.VSHUFF32X4(operand.Imm(halves), x, x, v)
	case bytes == 16 && t.wide:
		build.VSHUFF32X4(operand.Imm(neighbours), x, x, v)
	case bytes == 16:
		build.VPERM2F128(operand.Imm(1), x, x, v)
	case bytes == 8:
		build.VPERMILPS(operand.Imm(halves), x, v)
	default:
		build.VPERMILPS(operand.Imm(neighbours), x, v)
	}
	return v
}
