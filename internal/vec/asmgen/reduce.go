package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (t *target) reductions() {
	t.kernel("sum", "func(x []T) T")
	t.fold([]string{"x"}, 0, t.add, func(c cursor, sum value) value { return t.add(sum, c.load("x")) })

	t.kernel("dot", "func(x, y []T) T")
	t.fold([]string{"x", "y"}, 0, t.add, func(c cursor, sum value) value { return t.fma(c.load("x"), c.load("y"), sum) })

	t.kernel("max", "func(x []T) T")
	larger := t.keepNaN(t.max)
	t.fold([]string{"x"}, math.Inf(-1), larger, func(c cursor, largest value) value {
		v := larger(largest, c.load("x"))
		if c.tail != nil {
			return t.choose(c.tail, v, largest)
		}
		return v
	})
}

// fold reduces slices to one number, through several partial results that hide the latency of step.
func (t *target) fold(slices []string, start float64, merge func(a, b value) value, step func(cursor, value) value) {
	partial := make([]value, 4)
	for i := range partial {
		partial[i] = t.copyOf(t.constant(start))
	}
	t.stream(slices, len(partial), func(c cursor) { build.VMOVAPS(step(c, partial[c.vector]), partial[c.vector]) })

	total := merge(merge(partial[0], partial[1]), merge(partial[2], partial[3]))
	for bytes := t.width / 2; bytes >= t.size; bytes /= 2 {
		total = merge(total, t.swap(total, bytes))
	}
	result := t.copyOf(total).AsX().(reg.VecVirtual)
	pick(t, build.VMOVSS, build.VMOVSD)(result, argument(build.ReturnIndex(0)))
	end()
}

// swap exchanges neighbouring groups of the given number of bytes.
func (t *target) swap(x value, bytes int) value {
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
