package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// copying emits kernels.copyPlanes. It moves each row in the widest pieces that fit, and the last piece overlaps the one before.
func (t *x86) copying() {
	t.kernel("copyPlanes", "func(dst, x *T, dstStride, xStride, dstGap, xGap, planes, rows, cols int)")
	dst, x, bytes := integer("dst"), integer("x"), t.stride("cols")
	dstStride, xStride := t.stride("dstStride"), t.stride("xStride")
	for piece := t.width; piece >= t.size; piece /= 2 {
		build.CMPQ(bytes, operand.U8(piece))
		t.unless(build.JL, func() {
			build.SUBQ(operand.U8(piece), bytes) // to where the last piece starts
			t.countDown(integer("planes"), 1, func() {
				to, from := clone(dst), clone(x)
				t.countDown(integer("rows"), 1, func() {
					t.copyRow(to, from, bytes, piece)
					build.ADDQ(dstStride, to)
					build.ADDQ(xStride, from)
				})
				build.ADDQ(t.stride("dstGap"), dst)
				build.ADDQ(t.stride("xGap"), x)
			})
			build.JMP(operand.LabelRef("done"))
		})
	}
	build.Label("done")
	t.end()
}

// prefetching emits kernels.prefetch.
func (t *x86) prefetching() {
	t.kernel("prefetch", "func(x *byte, lines int)")
	x := integer("x")
	t.countDown(integer("lines"), 1, func() {
		build.PREFETCHT1(operand.Mem{Base: x})
		build.ADDQ(operand.U8(64), x)
	})
	build.RET()
}

func (t *x86) copyRow(to, from, last reg.Register, piece int) {
	move := func(at reg.Register) {
		v := t.vector()
		instruction, part := build.VMOVUPS, reg.Register(v)
		switch piece {
		case 32:
			part = v.AsY()
		case 16:
			part = v.AsX()
		case 8:
			instruction, part = build.VMOVSD, v.AsX()
		case 4:
			instruction, part = build.VMOVSS, v.AsX()
		}
		instruction(operand.Mem{Base: from, Index: at, Scale: 1}, part)
		instruction(part, operand.Mem{Base: to, Index: at, Scale: 1})
	}
	at, again := build.GP64(), t.label("again")
	build.XORQ(at, at)
	build.Label(again)
	move(at)
	if piece == t.width {
		build.ADDQ(operand.U8(piece), at)
		build.CMPQ(at, last)
		build.JL(operand.LabelRef(again))
	}
	move(last)
}
