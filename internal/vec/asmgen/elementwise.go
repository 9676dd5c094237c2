package main

import (
	"fmt"
	"math"
)

// maps emits the functions of vec.Map.
func (t target) maps() {
	emit := func(name string, unroll int, slices []string, f func(cursor) value) {
		t.kernel("maps["+name+"]", "func(dst, x, y []T)")
		t.mapLoop(slices, unroll, func(c cursor) { c.store("dst", f(c)) })
		t.end()
	}
	unary := func(name string, unroll int, f func(x value) value) {
		emit(name, unroll, []string{"dst", "x"}, func(c cursor) value { return f(c.load("x")) })
	}
	binary := func(name string, f func(x, y value) value) {
		emit(name, 4, []string{"dst", "x", "y"}, func(c cursor) value { return f(c.load("x"), c.load("y")) })
	}
	indicator := func(p predicate) func(x, y value) value {
		return func(x, y value) value { return t.keep(t.compare(x, p, y), t.constant(1)) }
	}

	unary("Exp", 4, t.exp)
	unary("Log", 2, t.log)
	unary("Sqrt", 1, t.sqrt)
	unary("ReLU", 4, t.relu)
	unary("Sigmoid", 4, t.sigmoid)
	unary("Softplus", 2, t.softplus)
	unary("Tanh", 3, t.tanh)
	unary("Log1p", 2, t.log1p)
	unary("Expm1", 3, t.expm1)
	t.periodic("Sin", t.sin)
	t.periodic("Cos", t.cos)
	unary("Erf", 3, t.erf)
	unary("Floor", 4, t.floor)
	unary("Ceil", 4, t.ceil)
	binary("Add", t.add)
	binary("Sub", t.sub)
	binary("Mul", t.mul)
	binary("Div", t.div)
	binary("Maximum", t.keepNaN(t.max))
	binary("Minimum", t.keepNaN(t.min))
	binary("Greater", indicator(greater))
	binary("Equal", indicator(equal))
	binary("Gate", func(x, y value) value { return t.keep(t.compare(y, greater, t.constant(0)), x) })
	emit("Pow", 1, []string{"dst", "x", "y"}, func(c cursor) value { return t.pow(c.load("x"), c.load("y")) })
}

// periodic emits Sin or Cos. The kernel copies angles beyond maxAngle to dst unchanged, and returns whether there were
// any, so that Go code can finish them.
func (t target) periodic(name string, f func(x value) value) {
	symbol := t.symbol(name)
	t.set("maps["+name+"]", fmt.Sprintf("finish%s(%s)", name, symbol))
	t.begin(symbol, fmt.Sprintf("func(dst, x []%s) bool", t.float()))
	t.anyLane(func(see func(mask)) {
		t.mapLoop([]string{"dst", "x"}, 2, func(c cursor) {
			y := f(c.load("x"))
			x := c.load("x") // again, to spare a register
			far := t.compare(t.abs(x), greater, t.constant(t.maxAngle()))
			see(far)
			c.store("dst", t.choose(far, x, y))
		})
	})
	t.end()
}

// updates emits the elementwise kernels that take scalars. Their formulas are easiest to read in the plain Go versions
// in package vec.
func (t target) updates() {
	t.kernel("fill", "func(dst []T, a T)")
	a := t.scalar("a")
	t.mapLoop([]string{"dst"}, 4, func(c cursor) { c.store("dst", a) })
	t.end()

	t.kernel("affine", "func(dst, x []T, a, b T)")
	a, b := t.scalar("a"), t.scalar("b")
	t.mapLoop([]string{"dst", "x"}, 4, func(c cursor) { c.store("dst", t.fma(c.load("x"), a, b)) })
	t.end()

	t.kernel("expAffine", "func(dst, x []T, a, b T)")
	a, b = t.scalar("a"), t.scalar("b")
	t.mapLoop([]string{"dst", "x"}, 4, func(c cursor) { c.store("dst", t.exp(t.fma(c.load("x"), a, b))) })
	t.end()

	t.kernel("addScaled", "func(dst, x []T, a T)")
	a = t.scalar("a")
	t.mapLoop([]string{"dst", "x"}, 4, func(c cursor) { c.store("dst", t.fma(c.load("x"), a, c.load("dst"))) })
	t.end()

	ternary := func(name string, f func(x, y, z value) value) {
		t.kernel(name, "func(dst, x, y, z []T)")
		t.mapLoop([]string{"dst", "x", "y", "z"}, 2, func(c cursor) { c.store("dst", f(c.load("x"), c.load("y"), c.load("z"))) })
		t.end()
	}
	ternary("mulAdd", t.fma)
	ternary("choose", func(x, y, z value) value { return t.choose(t.compare(x, greater, t.constant(0)), y, z) })

	t.kernel("addSquare", "func(sum, x []T, centre, weight T)")
	centre, weight := t.scalar("centre"), t.scalar("weight")
	t.mapLoop([]string{"sum", "x"}, 4, func(c cursor) {
		gap := t.sub(c.load("x"), centre)
		c.store("sum", t.fma(t.mul(gap, gap), weight, c.load("sum")))
	})
	t.end()

	t.kernel("distances", "func(dst, products, norms []T, norm T)")
	norm := t.scalar("norm")
	t.mapLoop([]string{"dst", "products", "norms"}, 4, func(c cursor) {
		c.store("dst", t.relu(t.add(t.add(c.load("norms"), norm), c.load("products"))))
	})
	t.end()

	for terms := 1; terms <= 4; terms++ {
		t.addExps(terms)
	}
	t.adaptive("adam", false)
	t.adaptive("acclip", true)
}

// addExps emits the sum of exp(a·x), exp(2a·x), exp(4a·x), …: each term is the square of the one before.
func (t target) addExps(terms int) {
	t.kernel(fmt.Sprintf("addExps[%d]", terms-1), "func(sum, slope, x []T, a T)")
	a := t.scalar("a")
	degree := t.expDegree()
	if t.single() && terms > 2 {
		degree++ // each square doubles the error
	}
	t.mapLoop([]string{"sum", "slope", "x"}, 3, func(c cursor) {
		e := t.expOfDegree(t.mul(c.load("x"), a), degree)
		sum, weighted := e, e
		for i := 1; i < terms; i++ {
			// Below the root of the smallest normal number, a square would be slow, and lost in the sum.
			e = t.keep(t.compare(e, greater, t.constant(math.Sqrt(t.smallest()))), e)
			e = t.mul(e, e)
			sum, weighted = t.add(sum, e), t.fma(e, t.constant(math.Exp2(float64(i))), weighted)
		}
		c.store("sum", t.add(c.load("sum"), sum))
		c.store("slope", t.fma(weighted, a, c.load("slope")))
	})
	t.end()
}

// adaptive emits the update of Adam or, with clipped momentum, of ACClip.
func (t target) adaptive(name string, clipped bool) {
	t.kernel(name, "func(x, grad, m, v []T, mix1, mix2, step, scale, floor, margin T)")
	mix1, mix2, step := t.scalar("mix1"), t.scalar("mix2"), t.scalar("step")
	scale, floor := t.scalar("scale"), t.scalar("floor")
	var margin value
	if clipped {
		margin = t.scalar("margin")
	}
	t.mapLoop([]string{"x", "grad", "m", "v"}, 2, func(c cursor) {
		average := func(slice string, mix, sample value) value {
			old := c.load(slice)
			a := t.fma(t.sub(sample, old), mix, old)
			a = t.choose(t.compare(t.abs(a), less, t.constant(t.smallest())), t.constant(0), a)
			c.store(slice, a)
			return a
		}
		g := c.load("grad")
		m, root := average("m", mix1, g), t.sqrt(average("v", mix2, t.mul(g, g)))
		if clipped {
			m = t.mul(m, t.min(t.constant(1), t.div(root, t.add(t.abs(m), margin))))
		}
		c.store("x", t.fma(t.div(m, t.fma(root, scale, floor)), step, c.load("x")))
	})
	t.end()
}
