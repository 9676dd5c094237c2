package graph_test

import (
	"slices"

	"github.com/reef/reef/graph"
)

func (d *draft) reshape(x *value, shape ...int) *value {
	written := shape
	if len(shape) > 0 && d.oneIn(3) {
		written = withLength(shape, d.IntN(len(shape)), -1)
	}
	return d.apply(labelled("Reshape", written...), array{shape, x.items}, func(in []node) node { return graph.Reshape(in[0], written...) }, x)
}

func (d *draft) broadcast(x *value, shape ...int) *value {
	result := tabulate(shape, func(i []int) number { return x.at(i...) })
	return d.apply("Broadcast", result, func(in []node) node { return graph.Broadcast(in[0], shape...) }, x)
}

// transpose exchanges the last two axes, if it is given none.
func (d *draft) transpose(x *value, written ...int) *value {
	axes, shape, source := written, make([]int, x.rank()), make([]int, x.rank())
	if len(written) == 0 {
		axes = append(firstAxes(x.rank()-2), x.rank()-1, x.rank()-2)
	}
	for k, axis := range axes {
		shape[k] = x.shape[axis]
	}
	result := tabulate(shape, func(i []int) number {
		for k, axis := range axes {
			source[axis] = i[k]
		}
		return x.at(source...)
	})
	return d.apply(labelled("Transpose", written...), result, func(in []node) node { return graph.Transpose(in[0], written...) }, x)
}

func firstAxes(n int) (axes []int) {
	for axis := range n {
		axes = append(axes, axis)
	}
	return axes
}

// strided takes n items along an axis, a step apart. Those outside the array are 0.
func (a array) strided(axis, from, step, n int) array {
	return tabulate(withLength(a.shape, axis, n), func(i []int) number {
		k := from + step*i[axis]
		if k < 0 || k >= a.shape[axis] {
			return number{}
		}
		return a.along(i, axis, k)
	})
}

// slice writes its bounds in any of the ways that mean the same.
func (d *draft) slice(x *value, axis, from, to int) *value {
	result, n := x.strided(axis, from, 1, to-from), x.shape[axis]
	from -= n * d.IntN(2)
	if to < n || from < 0 {
		to -= n * d.IntN(2)
	}
	return d.apply(labelled("Slice", axis, from, to), result, func(in []node) node { return graph.Slice(in[0], axis, from, to) }, x)
}

func (d *draft) someSlice(x *value, axis, n int) *value {
	from := d.between(0, x.shape[axis]-n)
	return d.slice(x, axis, from, from+n)
}

func (d *draft) flip(x *value, axis int) *value {
	n := x.shape[axis]
	axis -= x.rank() * d.IntN(2)
	result := x.strided((axis+x.rank())%x.rank(), n-1, -1, n)
	return d.apply(labelled("Flip", axis), result, func(in []node) node { return graph.Flip(in[0], axis) }, x)
}

func (d *draft) split(x *value) (pieces []*value) {
	axis, written := d.axis(x.rank())
	parts := d.between(2, 4)
	for x.shape[axis]%parts != 0 {
		parts--
	}
	n := x.shape[axis] / parts
	for k := range parts {
		build := func(in []node) node { return graph.Split(in[0], written, parts)[k] }
		pieces = append(pieces, d.apply(labelled("Split", written, parts, k), x.strided(axis, k*n, 1, n), build, x))
	}
	return pieces
}

func joinArrays(axis int, parts ...array) array {
	n := 0
	for _, part := range parts {
		n += part.shape[axis]
	}
	return tabulate(withLength(parts[0].shape, axis, n), func(i []int) number {
		k, rest := i[axis], parts
		for ; k >= rest[0].shape[axis]; rest = rest[1:] {
			k -= rest[0].shape[axis]
		}
		return rest[0].along(i, axis, k)
	})
}

func growConcat(d *draft) *value {
	x := d.operand(1)
	axis, written := d.axis(x.rank())
	parts, arrays := []*value{x}, []array{x.array}
	for range d.IntN(4) {
		part := d.shaped(withLength(x.shape, axis, oneOf(d, x.shape[axis], d.length(x.shape[axis])))...)
		at := d.between(0, len(parts))
		parts, arrays = slices.Insert(parts, at, part), slices.Insert(arrays, at, part.array)
	}
	return d.apply(labelled("Concat", written), joinArrays(axis, arrays...), func(in []node) node { return graph.Concat(written, in...) }, parts...)
}

func growStack(d *draft) *value {
	x := d.operand(0)
	axis, written := d.axis(x.rank() + 1)
	parts := []*value{x}
	for range d.IntN(3) {
		parts = append(parts, d.shaped(x.shape...))
	}
	var layers []array
	for _, part := range parts {
		layers = append(layers, array{slices.Insert(slices.Clone(x.shape), axis, 1), part.items})
	}
	return d.apply(labelled("Stack", written), joinArrays(axis, layers...), func(in []node) node { return graph.Stack(written, in...) }, parts...)
}

// masked keeps the items of each matrix that pass a test.
func (d *draft) masked(name string, build func(node) node, keep func(row, col int) bool) *value {
	x := d.operand(2)
	result := tabulate(x.shape, func(i []int) number { return choose(keep(i[len(i)-2], i[len(i)-1]), x.at(i...), number{}) })
	return d.apply(name, result, func(in []node) node { return build(in[0]) }, x)
}

func (d *draft) identity(like *value) *value {
	result := tabulate(like.shape, func(i []int) number { return truth(i[len(i)-2] == i[len(i)-1]) })
	return d.apply("Identity", result, func(in []node) node { return graph.Identity(in[0]) }, like)
}

var shapeGrowths = []growth{
	growConcat, growConcat, growStack,
	func(d *draft) *value { return d.ranked(d.between(1, 4)) },
	func(d *draft) *value { return d.transpose(d.operand(2)) },
	func(d *draft) *value { return d.split(d.operand(1))[0] },
	func(d *draft) *value {
		return d.masked("Lower", graph.Lower, func(row, col int) bool { return col <= row })
	},
	func(d *draft) *value {
		return d.masked("Upper", graph.Upper, func(row, col int) bool { return col >= row })
	},
	func(d *draft) *value {
		x := d.operand(1)
		return d.transpose(x, d.Perm(x.rank())...)
	},
	func(d *draft) *value {
		x := d.operand(1)
		return d.broadcast(d.shaped(oneOf(d, nil, d.squeezed(x.shape), d.squeezed(x.shape))...), x.shape...)
	},
	func(d *draft) *value {
		x := d.operand(0)
		like := d.shaped(d.factors(len(x.items), d.between(1, 4))...)
		return d.apply("ReshapeLike", array{like.shape, x.items}, func(in []node) node { return graph.ReshapeLike(in[0], in[1]) }, x, like)
	},
	func(d *draft) *value {
		x := d.operand(1)
		axis := d.IntN(x.rank())
		return d.someSlice(x, axis, d.between(1, x.shape[axis]))
	},
	func(d *draft) *value {
		x := d.operand(1)
		return d.flip(x, d.IntN(x.rank()))
	},
	func(d *draft) *value {
		x, step := d.operand(1), d.between(1, 3)
		axis, written := d.axis(x.rank())
		result := x.strided(axis, 0, step, (x.shape[axis]+step-1)/step)
		return d.apply(labelled("Every", written, step), result, func(in []node) node { return graph.Every(in[0], written, step) }, x)
	},
	func(d *draft) *value {
		x, before, after := d.operand(1), d.IntN(3), d.IntN(3)
		axis, written := d.axis(x.rank())
		result := x.strided(axis, -before, 1, before+x.shape[axis]+after)
		return d.apply(labelled("Pad", written, before, after), result, func(in []node) node { return graph.Pad(in[0], written, before, after) }, x)
	},
	func(d *draft) *value {
		x := d.operand(2)
		last := x.rank() - 1
		shape := withLength(x.shape[:last], last-1, min(x.shape[last-1], x.shape[last]))
		result := tabulate(shape, func(i []int) number { return x.matrix(i[:last-1]).at(i[last-1], i[last-1]) })
		return d.apply("Diagonal", result, func(in []node) node { return graph.Diagonal(in[0]) }, x)
	},
}
