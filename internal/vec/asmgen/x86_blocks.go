package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// blocks emits the cheap elementwise functions as vec.BlockKernels, once for each common way of broadcasting their
// operands.
func (t *x86) blocks() {
	f := t.target()
	binary := func(name string, apply func(x, y value) value, columns ...int) {
		for _, c := range columns {
			t.block(fmt.Sprintf("mapBlocks[%s][%d]", name, c), 2, c, func(v []value) value { return apply(v[0], v[1]) })
		}
	}
	binary("Add", t.add, 0, 1, 2)
	binary("Sub", t.sub, 0, 1, 2)
	binary("Mul", t.mul, 0, 1, 2)
	binary("Div", t.div, 0, 1, 2)
	binary("Gate", func(x, y value) value { return t.keep(t.compare(y, greater, f.constant(0)), x) }, 0, 1)
	binary("Maximum", f.keepNaN(t.max), 2)
	binary("Minimum", f.keepNaN(t.min), 2)
	binary("Greater", func(x, y value) value { return t.keep(t.compare(x, greater, y), f.constant(1)) }, 1, 2)
	binary("Equal", func(x, y value) value { return t.keep(t.compare(x, equal, y), f.constant(1)) }, 1, 2)
	for _, c := range []int{0, 2, 4, 6} {
		t.block(fmt.Sprintf("mulAddBlocks[%d]", c), 3, c, func(v []value) value { return t.fma(v[0], v[1], v[2]) })
		t.block(fmt.Sprintf("selectBlocks[%d]", c), 3, c, func(v []value) value {
			return t.choose(t.compare(v[0], greater, f.constant(0)), v[1], v[2])
		})
	}
}

// block emits one kernel. Bit i of columns says that operand i has one item for each row.
func (t *x86) block(field string, arity, columns int, apply func(operands []value) value) {
	t.kernel(field, "func(dst, x, y, z *T, dstStride, xStride, yStride, zStride, rows, cols int)")
	names := []string{"x", "y", "z", "dst"}
	names = append(names[:arity], "dst")
	bases, strides := map[string]reg.Register{}, map[string]reg.Register{}
	for _, name := range names {
		bases[name], strides[name] = integer(name), t.stride(name+"Stride")
	}
	t.countDown(integer("rows"), 1, func() {
		stretched := make([]value, arity)
		for i := range stretched {
			if columns>>i&1 == 1 {
				stretched[i] = t.broadcast(operand.Mem{Base: bases[names[i]]})
			}
		}
		t.line(bases, integer("cols"), 4, func(c x86Cursor) {
			operands := make([]value, arity)
			for i, v := range stretched {
				operands[i] = v
				if v == nil {
					operands[i] = c.load(names[i])
				}
			}
			c.store("dst", apply(operands))
		})
		for _, name := range names {
			build.ADDQ(strides[name], bases[name])
		}
	})
	t.end()
}
