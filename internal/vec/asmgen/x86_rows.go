package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// rows emits the kernels that loop over the rows of a matrix themselves: for short rows, a call for each would cost more than the work.
func (t *x86) rows() {
	loop := func(row func(bases map[string]reg.Register, cols reg.Register)) {
		dst, x, cols := integer("dst"), integer("x"), integer("cols")
		dstStride, xStride := t.stride("dstStride"), t.stride("xStride")
		t.countDown(integer("rows"), 1, func() {
			row(map[string]reg.Register{"dst": dst, "x": x}, clone(cols))
			build.ADDQ(dstStride, dst)
			build.ADDQ(xStride, x)
		})
		t.end()
	}
	emit := func(field string, row func(bases map[string]reg.Register, cols reg.Register)) {
		t.kernel(field, "func(dst, x *T, dstStride, xStride, rows, cols int)")
		loop(row)
	}
	folds := func(field string, r reduction) {
		emit(field, func(bases map[string]reg.Register, cols reg.Register) {
			t.fold(r, bases, cols, 2, operand.Mem{Base: bases["dst"]})
		})
	}
	emit("addRows", func(bases map[string]reg.Register, cols reg.Register) {
		t.line(bases, cols, 2, func(c x86Cursor) { c.store("dst", t.add(c.load("dst"), c.load("x"))) })
	})
	folds("rowSums", t.sum())
	folds("rowMaxima", t.largest())
	t.kernel("scaleRows", "func(dst, x, scales *T, dstStride, xStride, rows, cols int)")
	scale := operand.Mem{Base: integer("scales")}
	loop(func(bases map[string]reg.Register, cols reg.Register) {
		v := t.broadcast(scale)
		t.line(bases, cols, 4, func(c x86Cursor) { c.store("dst", t.mul(v, c.load("x"))) })
		build.ADDQ(operand.Imm(uint64(t.size)), scale.Base)
	})
	emit("fillRows", func(bases map[string]reg.Register, cols reg.Register) {
		v := t.broadcast(operand.Mem{Base: bases["x"]})
		t.line(bases, cols, 2, func(c x86Cursor) { c.store("dst", v) })
	})
}
