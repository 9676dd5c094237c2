package main

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// ramp holds 0, 1, 2, …: the index of each lane.
func (t *x86) ramp() operand.Mem {
	if t.laneIndices.Base == nil {
		t.laneIndices = build.GLOBL(t.symbol("Ramp"), attr.RODATA|attr.NOPTR)
		for i := range t.lanes() {
			build.DATA(i*t.size, pick[operand.Constant](t, operand.U32(i), operand.U64(i)))
		}
	}
	return t.laneIndices
}

// A tail is the first count lanes of a vector, from one to all. nil stands for a whole vector.
type tail struct {
	count reg.Register
	mask  mask
}

func (t *x86) tail(count reg.Register) *tail {
	x, counts := build.XMM(), t.vector()
	build.VMOVQ(count, x)
	pick(t, build.VPBROADCASTD, build.VPBROADCASTQ)(x, counts)
	var m mask = counts
	if t.wide {
		m = build.K()
	}
	pick(t, build.VPCMPGTD, build.VPCMPGTQ)(t.ramp(), counts, m)
	return &tail{count, m}
}

// load leaves the lanes past a tail zero, and does not touch their memory.
func (t *x86) load(from operand.Mem, part *tail) value {
	v := t.vector()
	switch {
	case part == nil:
		build.VMOVUPS(from, v)
	case t.wide:
		pick(t, build.VMOVUPS_Z, build.VMOVUPD_Z)(from, part.mask, v)
	default:
		pick(t, build.VMASKMOVPS, build.VMASKMOVPD)(from, part.mask, v)
	}
	return v
}

func (t *x86) store(to operand.Mem, part *tail, v value) {
	switch {
	case part == nil:
		build.VMOVUPS(v, to)
	case t.wide:
		pick(t, build.VMOVUPS, build.VMOVUPD)(v, part.mask, to)
	default:
		t.storePieces(to, part.count, v)
	}
}

// storePieces stores the first count lanes of v, with one plain store for each set bit of count. It avoids AVX2's
// masked store, which takes some twenty cycles on AMD's processors.
func (t *x86) storePieces(to operand.Mem, count reg.Register, v value) {
	rest, at := t.copyOf(v), operand.Mem{Base: build.GP64()}
	build.LEAQ(to, at.Base)
	for bytes, low := 32, rest.AsX(); bytes >= t.size; bytes /= 2 {
		build.TESTQ(operand.U32(bytes/t.size), count)
		t.unless(build.JZ, func() {
			switch bytes {
			case 32:
				build.VMOVUPS(rest, at)
			case 16:
				build.VMOVUPS(low, at)
				build.VEXTRACTF128(operand.Imm(1), rest, low)
			case 8:
				build.VMOVSD(low, at)
				build.VMOVHLPS(low, low, low)
			default:
				build.VMOVSS(low, at)
			}
			if bytes < 32 && bytes > t.size {
				build.ADDQ(operand.Imm(uint64(bytes)), at.Base)
			}
		})
	}
}

type x86Cursor struct {
	t               *x86
	bases           map[string]reg.Register
	index           reg.Register
	vector, vectors int // the position within an unrolled round, and its length
	tail            *tail
}

func (c x86Cursor) at(slice string) operand.Mem {
	return operand.Mem{Base: c.bases[slice], Index: c.index, Scale: uint8(c.t.size), Disp: c.vector * c.t.width}
}

func (c x86Cursor) load(slice string) value     { return c.t.load(c.at(slice), c.tail) }
func (c x86Cursor) store(slice string, v value) { c.t.store(c.at(slice), c.tail, v) }

func (t *x86) mapLoop(slices []string, unroll int, body func(cursor)) {
	var round cursors
	t.line(sliceBases(slices...), length(slices[0]), unroll, func(c x86Cursor) {
		round = append(round, c)
		if len(round) == c.vectors {
			body(round)
			round = nil
		}
	})
}

func sliceBases(slices ...string) map[string]reg.Register {
	bases := map[string]reg.Register{}
	for _, s := range slices {
		bases[s] = base(s)
	}
	return bases
}

func length(slice string) reg.Register { return build.Load(build.Param(slice).Len(), build.GP64()) }

// line emits a loop over the items that start at the bases. The register left holds their number, and is overwritten.
func (t *x86) line(bases map[string]reg.Register, left reg.Register, unroll int, body func(x86Cursor)) {
	c := x86Cursor{t: t, bases: bases, index: build.GP64()}
	build.XORQ(c.index, c.index)
	rounds := func(vectors int) {
		t.countDown(left, vectors*t.lanes(), func() {
			c.vectors = vectors
			for c.vector = range vectors {
				body(c)
			}
			build.ADDQ(operand.U32(vectors*t.lanes()), c.index)
		})
	}
	if unroll > 1 {
		rounds(unroll)
	}
	rounds(1)
	t.unless(build.JZ, func() {
		c.tail = t.tail(left)
		body(c)
	})
}
