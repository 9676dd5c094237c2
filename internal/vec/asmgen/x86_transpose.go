package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// transposition emits kernels.transpose. It is limited by memory bandwidth, so both instruction sets use 256-bit
// vectors.
func (t *x86) transposition() {
	side := 32 / t.size
	t.set("square", fmt.Sprint(side))
	t.kernel("transpose", "func(dst, src []T, dstStride, srcStride, squares int)")
	dst, src := base("dst"), base("src")
	dstStride, srcStride, squares := t.stride("dstStride"), t.stride("srcStride"), integer("squares")

	build.Label("square")
	from := build.GP64()
	build.MOVQ(src, from)
	rows := make([]reg.VecVirtual, side)
	for i := range rows {
		rows[i] = build.YMM()
		build.VMOVUPS(operand.Mem{Base: from}, rows[i])
		build.PREFETCHT0(operand.Mem{Base: from, Index: srcStride, Scale: 8}) // for a later call
		build.ADDQ(srcStride, from)
	}
	// Interleaving transposes the 128-bit halves of each half of the rows; then the halves change places.
	half := side / 2
	upper, lower := t.interleave(rows[:half]), t.interleave(rows[half:])
	for _, halves := range []uint64{0x20, 0x31} {
		for i := range half {
			column := build.YMM()
			build.VPERM2F128(operand.Imm(halves), lower[i], upper[i], column)
			build.VMOVUPS(column, operand.Mem{Base: dst})
			build.ADDQ(dstStride, dst)
		}
	}
	build.ADDQ(operand.Imm(32), src)
	build.DECQ(squares)
	build.JNZ(operand.LabelRef("square"))
	t.end()
}

// interleave transposes n rows within each 128-bit half, by log₂ n perfect shuffles.
func (t *x86) interleave(rows []reg.VecVirtual) []reg.VecVirtual {
	n := len(rows)
	for round := 1; round < n; round *= 2 {
		var next []reg.VecVirtual
		for i := range n / 2 {
			low, high := build.YMM(), build.YMM()
			pick(t, build.VUNPCKLPS, build.VUNPCKLPD)(rows[i+n/2], rows[i], low)
			pick(t, build.VUNPCKHPS, build.VUNPCKHPD)(rows[i+n/2], rows[i], high)
			next = append(next, low, high)
		}
		rows = next
	}
	return rows
}

// widening emits kernels.widen, for whole vectors of float64.
func (t *x86) widening() {
	if t.single() {
		return
	}
	t.kernel("widen", "func(dst []T, src []float32) int")
	dst, src, left := operand.Mem{Base: base("dst")}, operand.Mem{Base: base("src")}, length("src")
	t.countDown(left, t.lanes(), func() {
		v := t.vector()
		build.VCVTPS2PD(src, v)
		t.store(dst, nil, v)
		build.ADDQ(operand.Imm(uint64(t.width)), dst.Base)
		build.ADDQ(operand.Imm(uint64(t.width/2)), src.Base)
	})
	build.Store(left, build.ReturnIndex(0))
	t.end()
}
