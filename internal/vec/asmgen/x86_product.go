package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	stripSignature = "func(c, a, b *T, cStride, aRow, aStep, bStep, bPanel, strips, cols, depth int, alpha T, add bool)"
	walkSignature  = "func(c, a, b *T, deltas *int, cStride, aRow, bPanel, strips, cols, depth int, alpha T, add bool)"
)

// product emits kernels.strips and kernels.walks. The tallest tile is two vectors wide, and fills three quarters of the registers.
func (t *x86) product() {
	heights := []int{6, 4, 3, 2, 1}
	if t.wide {
		heights = []int{12, 8, 6, 4, 2, 1}
	}
	t.set("tileRows", fmt.Sprint(heights[0]))
	t.set("tileCols", fmt.Sprint(2*t.lanes()))
	for _, height := range heights {
		t.kernel(fmt.Sprintf("strips[%d]", height), stripSignature)
		strip{x86: t, height: height, aStep: t.stride("aStep"), bStep: t.stride("bStep")}.emit(height == heights[0])
		t.kernel(fmt.Sprintf("walks[%d]", height), walkSignature)
		strip{x86: t, height: height}.emit(height == heights[0])
	}
	t.packing()
}

// packing emits kernels.pack. It reads b row by row, and prefetches a later row as it goes.
func (t *x86) packing() {
	t.kernel("pack", "func(dst, b *T, gap, bStride, depth, panels int)")
	dst, b, gap, stride := integer("dst"), integer("b"), t.stride("gap"), t.stride("bStride")
	t.countDown(integer("depth"), 1, func() {
		to, from := operand.Mem{Base: clone(dst)}, operand.Mem{Base: clone(b)}
		t.countDown(integer("panels"), 1, func() {
			for offset := 0; offset < 2*t.width; offset += t.width {
				t.store(to.Offset(offset), nil, t.load(from.Offset(offset), nil))
				if offset%64 == 0 {
					build.PREFETCHT0(from.Offset(offset).Idx(stride, 4))
				}
			}
			build.ADDQ(gap, to.Base)
			build.ADDQ(operand.U32(2*t.width), from.Base)
		})
		build.ADDQ(operand.U32(2*t.width), dst)
		build.ADDQ(stride, b)
	})
	t.end()
}

// A strip holds the registers of the kernel that computes a row of tiles. The rest of the kernel's state stays in its
// arguments on the stack.
type strip struct {
	*x86
	height       int
	c, b         reg.Register
	aStep, bStep reg.Register         // nil in a walk
	aRows        map[int]reg.Register // 1, 3 and 5 times aRow
}

func (s strip) emit(unrolled bool) {
	t, height := s.x86, s.height
	s.c, s.b, s.aRows = build.GP64(), build.GP64(), map[int]reg.Register{1: t.stride("aRow")}
	for times := 3; times < min(height, 6); times += 2 {
		s.aRows[times] = build.GP64()
		build.LEAQ(operand.Mem{Base: s.aRows[1], Index: s.aRows[1], Scale: uint8(times - 1)}, s.aRows[times])
	}
	advance := func(pointer, stride string) {
		step := t.stride(stride)
		build.IMUL3Q(operand.Imm(uint64(height)), step, step)
		build.ADDQ(step, argument(build.Param(pointer)))
	}

	build.Label("strip")
	build.Load(build.Param("c"), s.c)
	build.Load(build.Param("b"), s.b)
	left := integer("cols")
	if s.aStep == nil {
		s.wideTiles(left)
	}
	t.countDown(left, 2*t.lanes(), func() {
		if unrolled && s.aStep != nil {
			build.CMPQ(argument(build.Param("depth")), operand.U8(shallow))
			t.unless(build.JLE, s.fetchAhead)
		}
		s.tile(unrolled, nil, nil)
		build.ADDQ(operand.U32(2*t.width), s.c)
		build.ADDQ(t.stride("bPanel"), s.b)
	})
	build.JZ(operand.LabelRef("next"))
	build.CMPQ(left, operand.Imm(uint64(t.lanes())))
	t.unless(build.JG, func() {
		s.tile(false, t.tail(left))
		build.JMP(operand.LabelRef("next"))
	})
	build.SUBQ(operand.Imm(uint64(t.lanes())), left)
	s.tile(false, nil, t.tail(left))

	build.Label("next")
	advance("c", "cStride")
	advance("a", "aRow")
	build.DECQ(argument(build.Param("strips")))
	build.JNZ(operand.LabelRef("strip"))
	t.end()
}

// wideTiles emits wider tiles for a strip of few rows, so that it keeps as many sums in registers as a tall one. This
// works only in a walk, where b has no panels and so a tile can have any width.
func (s strip) wideTiles(left reg.Register) {
	registers := 16
	if s.wide {
		registers = 32
	}
	vectors := min(4, (registers-1)/(s.height+1))
	if vectors <= 2 {
		return
	}
	s.countDown(left, vectors*s.lanes(), func() {
		s.tile(false, make([]*tail, vectors)...)
		build.ADDQ(operand.U32(vectors*s.width), s.c)
		build.ADDQ(operand.U32(vectors*s.width), s.b)
	})
}

// shallow is the depth up to which prefetching costs more than it saves.
const shallow = 96

// fetchAhead prefetches a piece of each row of a for the next strip. Each tile along the current strip fetches a later
// piece.
func (s strip) fetchAhead() {
	at, passed := build.GP64(), clone(s.c)
	build.IMUL3Q(operand.Imm(uint64(s.height)), s.aRows[1], at)
	build.ADDQ(argument(build.Param("a")), at)
	build.SUBQ(argument(build.Param("c")), passed)
	for range s.height {
		for offset := 0; offset < s.width*s.size; offset += 64 {
			build.PREFETCHT0(operand.Mem{Base: at, Index: passed, Scale: uint8(s.size / 2), Disp: offset})
		}
		build.ADDQ(s.aRows[1], at)
	}
}

// eachRow visits the rows of the tile in c.
func (s strip) eachRow(visit func(i int, row operand.Mem)) {
	row, stride := operand.Mem{Base: clone(s.c)}, s.stride("cStride")
	for i := range s.height {
		if i > 0 {
			build.ADDQ(stride, row.Base)
		}
		visit(i, row)
	}
}

// tile emits the product for one tile. columns has an entry for each vector of its width: nil for a whole vector, or
// the tail of a partial one.
func (s strip) tile(unrolled bool, columns ...*tail) {
	sums := make([][]value, s.height)
	s.eachRow(func(i int, row operand.Mem) {
		for range columns {
			sums[i] = append(sums[i], s.zeros())
		}
		build.PREFETCHT0(row.Offset(len(columns)*s.width - 1))
	})
	s.multiply(sums, columns, unrolled)

	one := build.GP64()
	build.MOVQ(operand.U64(s.bitsOf(1)), one)
	pick(s, build.CMPL, build.CMPQ)(argument(build.Param("alpha")), pick(s, one.As32(), one.As64()))
	s.unless(build.JE, func() {
		alpha := s.scalar("alpha")
		for _, row := range sums {
			for _, v := range row {
				pick(s, build.VMULPS, build.VMULPD)(alpha, v, v)
			}
		}
	})
	build.CMPB(argument(build.Param("add")), operand.Imm(0))
	s.unless(build.JE, func() {
		s.eachRow(func(i int, row operand.Mem) {
			for j, v := range sums[i] {
				pick(s, build.VADDPS, build.VADDPD)(s.load(row.Offset(j*s.width), columns[j]), v, v)
			}
		})
	})
	s.eachRow(func(i int, row operand.Mem) {
		for j, v := range sums[i] {
			s.store(row.Offset(j*s.width), columns[j], v)
		}
	})
}

// multiply adds depth outer products to sums: a column of a times a row of b.
func (s strip) multiply(sums [][]value, columns []*tail, unrolled bool) {
	b, sixes := clone(s.b), []reg.Register{integer("a")} // one pointer reaches six rows
	if s.height > 6 {
		sixes = append(sixes, build.GP64())
		build.LEAQ(operand.Mem{Base: sixes[0], Index: s.aRows[3], Scale: 2}, sixes[1])
	}
	var deltas operand.Mem
	aStep, bStep := operand.Op(s.aStep), operand.Op(s.bStep)
	if s.aStep == nil {
		deltas.Base = integer("deltas")
		aStep, bStep = deltas, deltas.Offset(8)
	}
	step := func() {
		var row []value
		for j, part := range columns {
			row = append(row, s.load(operand.Mem{Base: b, Disp: j * s.width}, part))
		}
		for i := range sums {
			from := operand.Mem{Base: sixes[i/6]}
			n := i % 6
			if n > 0 {
				power := n & -n
				from = from.Idx(s.aRows[n/power], uint8(power))
			}
			a := s.broadcast(from)
			for j, v := range row {
				s.accumulate(sums[i][j], a, v)
			}
		}
		for _, a := range sixes {
			build.ADDQ(aStep, a)
		}
		build.ADDQ(bStep, b)
		if s.aStep == nil {
			build.ADDQ(operand.Imm(16), deltas.Base)
		}
	}
	depth := integer("depth")
	if unrolled {
		s.countDown(depth, 4, func() {
			for range 4 {
				step()
			}
		})
	}
	s.countDown(depth, 1, step)
}
