package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// tileRows fills three quarters of the registers with a tile that is two vectors wide.
func (t *target) tileRows() int {
	if t.wide {
		return 12
	}
	return 6
}

// product emits the micro-kernel of the matrix product; see kernels.tile.
func (t *target) product() {
	fmt.Fprintf(&t.table, "tileRows: %d,\ntileCols: %d,\n", t.tileRows(), 2*t.lanes())
	t.kernel("tile", "func(c, a, b []T, cStride, aStride, rows, cols, depth int, alpha T, add bool)")
	c, cStride := base("c"), t.stride("cStride")
	tile := make([][2]value, t.tileRows())
	ahead := build.GP64()
	build.MOVQ(c, ahead)
	for i := range tile {
		tile[i] = [2]value{t.zeros(), t.zeros()}
		build.PREFETCHT0(operand.Mem{Base: ahead, Disp: t.width})
		build.ADDQ(cStride, ahead)
	}
	t.multiply(tile)

	alpha := t.scalar("alpha")
	for _, row := range tile {
		for _, v := range row {
			pick(t, build.VMULPS, build.VMULPD)(alpha, v, v)
		}
	}
	rows, cols := integer("rows"), integer("cols")
	add := build.Load(build.Param("add"), build.GP8())
	build.CMPQ(cols, operand.Imm(uint64(2*t.lanes())))
	build.JL(operand.LabelRef("narrow"))
	t.writeTile("full", tile, c, cStride, rows, add, [2]mask{})
	build.Label("narrow")
	t.writeTile("narrow", tile, c, cStride, rows, add, [2]mask{t.below(cols, 0), t.below(cols, 1)})
	build.Label("end")
	end()
}

// multiply adds depth outer products to tile: a column of a, read in place, times a packed row of b.
func (t *target) multiply(tile [][2]value) {
	b, stride, depth := base("b"), t.stride("aStride"), integer("depth")
	// One pointer reaches three rows: at 0, 1 and 2 strides.
	triples := []reg.Register{base("a")}
	for len(triples) < len(tile)/3 {
		next := build.GP64()
		build.LEAQ(operand.Mem{Base: triples[len(triples)-1], Index: stride, Scale: 2}, next)
		build.ADDQ(stride, next)
		triples = append(triples, next)
	}
	for _, unroll := range []int{4, 1} {
		again, done := fmt.Sprint("by", unroll), fmt.Sprint("done", unroll)
		build.CMPQ(depth, operand.Imm(uint64(unroll)))
		build.JL(operand.LabelRef(done))
		build.Label(again)
		for k := range unroll {
			row := operand.Mem{Base: b, Disp: 2 * k * t.width}
			left, right := t.load(row, nil), t.load(row.Offset(t.width), nil)
			for i := range tile {
				from := operand.Mem{Base: triples[i/3], Disp: k * t.size}
				if i%3 > 0 {
					from = from.Idx(stride, uint8(i%3))
				}
				a := t.broadcast(from)
				t.accumulate(tile[i][0], a, left)
				t.accumulate(tile[i][1], a, right)
			}
		}
		for _, p := range triples {
			build.ADDQ(operand.U32(unroll*t.size), p)
		}
		build.ADDQ(operand.U32(2*unroll*t.width), b)
		build.SUBQ(operand.Imm(uint64(unroll)), depth)
		build.CMPQ(depth, operand.Imm(uint64(unroll)))
		build.JGE(operand.LabelRef(again))
		build.Label(done)
	}
}

// writeTile stores the first rows of tile in c, or adds them to it, and jumps to the end.
func (t *target) writeTile(name string, tile [][2]value, c, stride, rows, add reg.Register, columns [2]mask) {
	write := func(adding bool) {
		for _, row := range tile {
			for j, v := range row {
				to := operand.Mem{Base: c, Disp: j * t.width}
				if adding {
					pick(t, build.VADDPS, build.VADDPD)(t.load(to, columns[j]), v, v)
				}
				t.store(to, columns[j], v)
			}
			build.DECQ(rows)
			build.JZ(operand.LabelRef("end"))
			build.ADDQ(stride, c)
		}
		build.JMP(operand.LabelRef("end"))
	}
	build.TESTB(add, add)
	build.JNZ(operand.LabelRef(name + "Add"))
	write(false)
	build.Label(name + "Add")
	write(true)
}
