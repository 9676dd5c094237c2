package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// ramp holds 0, 1, 2, …, enough for two vectors: the index of each lane.
func (t *target) ramp() operand.Mem {
	if t.laneIndices.Base == nil {
		t.laneIndices = build.GLOBL(t.symbol("Ramp"), attr.RODATA|attr.NOPTR)
		for i := range 2 * t.lanes() {
			build.DATA(i*t.size, pick[operand.Constant](t, operand.U32(i), operand.U64(i)))
		}
	}
	return t.laneIndices
}

// below masks the lanes of the given vector, counted from 0, that lie before item n.
func (t *target) below(n reg.Register, vector int) mask {
	x, count := build.XMM(), t.vector()
	build.VMOVQ(n, x)
	pick(t, build.VPBROADCASTD, build.VPBROADCASTQ)(x, count)
	var m mask = count
	if t.wide {
		m = build.K()
	}
	pick(t, build.VPCMPGTD, build.VPCMPGTQ)(t.ramp().Offset(vector*t.width), count, m)
	return m
}

// load reads the lanes of m, or all if m is nil. The others are zero and their memory is not touched.
func (t *target) load(from operand.Mem, m mask) value {
	v := t.vector()
	switch {
	case m == nil:
		build.VMOVUPS(from, v)
	case t.wide:
		pick(t, build.VMOVUPS_Z, build.VMOVUPD_Z)(from, m, v)
	default:
		pick(t, build.VMASKMOVPS, build.VMASKMOVPD)(from, m, v)
	}
	return v
}

// store writes the lanes of m, or all if m is nil.
func (t *target) store(to operand.Mem, m mask, v value) {
	switch {
	case m == nil:
		build.VMOVUPS(v, to)
	case t.wide:
		pick(t, build.VMOVUPS, build.VMOVUPD)(v, m, to)
	default:
		pick(t, build.VMASKMOVPS, build.VMASKMOVPD)(v, m, to)
	}
}

// A cursor points at one vector in each of a kernel's slices.
type cursor struct {
	t      *target
	bases  map[string]reg.Register
	index  reg.Register
	vector int  // position within an unrolled round
	tail   mask // nil but in the last, partial vector
}

func (c cursor) at(slice string) operand.Mem {
	return operand.Mem{Base: c.bases[slice], Index: c.index, Scale: uint8(c.t.size), Disp: c.vector * c.t.width}
}

func (c cursor) load(slice string) value     { return c.t.load(c.at(slice), c.tail) }
func (c cursor) store(slice string, v value) { c.t.store(c.at(slice), c.tail, v) }

// stream emits a loop over slices as long as the first of them. The tail runs
// the same body under a mask, so an item's result does not depend on its place.
func (t *target) stream(slices []string, unroll int, body func(cursor)) {
	c := cursor{t: t, bases: map[string]reg.Register{}, index: build.GP64()}
	for _, s := range slices {
		c.bases[s] = base(s)
	}
	left := build.Load(build.Param(slices[0]).Len(), build.GP64())
	build.XORQ(c.index, c.index)

	rounds := func(vectors int) {
		again, done := fmt.Sprint("by", vectors), fmt.Sprint("done", vectors)
		items := operand.Imm(uint64(vectors * t.lanes()))
		build.CMPQ(left, items)
		build.JL(operand.LabelRef(done))
		build.Label(again)
		for c.vector = range vectors {
			body(c)
		}
		build.ADDQ(items, c.index)
		build.SUBQ(items, left)
		build.CMPQ(left, items)
		build.JGE(operand.LabelRef(again))
		build.Label(done)
	}
	if unroll > 1 {
		rounds(unroll)
	}
	rounds(1)

	build.TESTQ(left, left)
	build.JZ(operand.LabelRef("end"))
	c.tail = t.below(left, 0)
	body(c)
	build.Label("end")
}
