package main

// maps emits the functions of vec.Map.
func (t *target) maps() {
	emit := func(name string, slices []string, f func(cursor) value) {
		t.begin(name, "func(dst, x, y []T)")
		t.enrol(name, name)
		t.stream(slices, 1, func(c cursor) { c.store("dst", f(c)) })
		end()
	}
	unary := func(name string, f func(x value) value) {
		emit(name, []string{"dst", "x"}, func(c cursor) value { return f(c.load("x")) })
	}
	binary := func(name string, f func(x, y value) value) {
		emit(name, []string{"dst", "x", "y"}, func(c cursor) value { return f(c.load("x"), c.load("y")) })
	}
	indicator := func(p predicate) func(x, y value) value {
		return func(x, y value) value { return t.choose(t.compare(x, p, y), t.constant(1), t.constant(0)) }
	}

	t.table.WriteString("maps: [funcs]func(dst, x, y []" + t.float() + "){\n")
	unary("Exp", t.exp)
	unary("Log", t.log)
	unary("Sqrt", t.sqrt)
	unary("ReLU", t.relu)
	unary("Sigmoid", t.sigmoid)
	unary("Softplus", t.softplus)
	unary("Tanh", t.tanh)
	binary("Add", t.add)
	binary("Sub", t.sub)
	binary("Mul", t.mul)
	binary("Div", t.div)
	binary("Maximum", t.keepNaN(t.max))
	binary("Minimum", t.keepNaN(t.min))
	binary("Greater", indicator(greater))
	binary("Equal", indicator(equal))
	binary("Gate", func(x, y value) value { return t.choose(t.compare(y, greater, t.constant(0)), x, t.constant(0)) })
	t.table.WriteString("},\n")
}

// updates emits the elementwise kernels that take scalars. The formulas stand beside their plain twins.
func (t *target) updates() {
	t.kernel("fill", "func(dst []T, a T)")
	a := t.scalar("a")
	t.stream([]string{"dst"}, 2, func(c cursor) { c.store("dst", a) })
	end()

	t.kernel("affine", "func(dst, x []T, a, b T)")
	a, b := t.scalar("a"), t.scalar("b")
	t.stream([]string{"dst", "x"}, 2, func(c cursor) { c.store("dst", t.fma(c.load("x"), a, b)) })
	end()

	t.kernel("addScaled", "func(dst, x []T, a T)")
	a = t.scalar("a")
	t.stream([]string{"dst", "x"}, 2, func(c cursor) { c.store("dst", t.fma(c.load("x"), a, c.load("dst"))) })
	end()

	t.kernel("addExp", "func(sum, slope, x []T, a T)")
	a = t.scalar("a")
	t.stream([]string{"sum", "slope", "x"}, 1, func(c cursor) {
		e := t.exp(t.mul(c.load("x"), a))
		c.store("sum", t.add(c.load("sum"), e))
		c.store("slope", t.fma(e, a, c.load("slope")))
	})
	end()

	t.adaptive("adam", false)
	t.adaptive("acclip", true)
}

// adaptive emits the update of Adam or, with clipped momentum, of ACClip.
func (t *target) adaptive(name string, clipped bool) {
	t.kernel(name, "func(x, grad, m, v []T, mix1, mix2, step, scale, floor, margin T)")
	mix1, mix2, step := t.scalar("mix1"), t.scalar("mix2"), t.scalar("step")
	scale, floor := t.scalar("scale"), t.scalar("floor")
	var margin value
	if clipped {
		margin = t.scalar("margin")
	}
	t.stream([]string{"x", "grad", "m", "v"}, 1, func(c cursor) {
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
	end()
}
