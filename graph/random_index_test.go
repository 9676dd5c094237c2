package graph_test

import (
	"cmp"
	"slices"

	"github.com/reef/reef/graph"
)

func (d *draft) arange(like *value, n int) *value {
	result := tabulate([]int{n}, func(i []int) number { return fixed(float64(i[0])) })
	return d.apply("Arange", result, func(in []node) node { return graph.Arange(in[0], n) }, like)
}

// ranking is the indices that sort each line along an axis: upwards for the sign 1, and downwards for −1. It keeps the first k.
func (d *draft) ranking(x *value, axis, k int, sign float64) array {
	return x.mapLines(axis, k, func(line []number) (first []number) {
		order := firstAxes(len(line))
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(sign*line[i].Real, sign*line[j].Real) })
		for place, i := range order[:k] {
			if place+1 < len(line) {
				d.above(line[i], line[order[place+1]])
			}
			first = append(first, fixed(float64(i)))
		}
		return first
	})
}

func (a array) take(indices array, axis int) array {
	return tabulate(withLength(a.shape, axis, indices.shape[axis]), func(i []int) number { return a.along(i, axis, int(indices.at(i...).Real)) })
}

func (d *draft) argSort(x *value, axis, written int) *value {
	return d.apply(labelled("ArgSort", written), d.ranking(x, axis, x.shape[axis], 1), func(in []node) node { return graph.ArgSort(in[0], written) }, x)
}

func (d *draft) argMax(x *value, axis, written int) *value {
	return d.apply(labelled("ArgMax", written), d.ranking(x, axis, 1, -1), func(in []node) node { return graph.ArgMax(in[0], written) }, x)
}

// indicesAlong suit TakeAlong and ScatterAdd. They are data, or are computed in the graph.
func (d *draft) indicesAlong(x *value, axis, written int) *value {
	switch d.IntN(4) {
	case 0:
		return d.argSort(d.shaped(x.shape...), axis, written)
	case 1:
		return d.argMax(d.shaped(x.shape...), axis, written)
	}
	return d.indices(x.shape[axis], withLength(d.squeezed(x.shape), axis, d.length(x.shape[axis]+2)))
}

func (d *draft) takeAlong(x, indices *value, axis, written int) *value {
	return d.apply(labelled("TakeAlong", written), x.take(indices.array, axis), func(in []node) node { return graph.TakeAlong(in[0], in[1], written) }, x, indices)
}

func growTakeAlong(d *draft) *value {
	x := d.operand(1)
	axis, written := d.axis(x.rank())
	return d.takeAlong(x, d.indicesAlong(x, axis, written), axis, written)
}

// growRanked reads a value at indices that are computed from it.
func growRanked(d *draft) *value {
	x := d.operand(1)
	axis, written := d.axis(x.rank())
	return d.zip("Mul", d.takeAlong(x, d.argSort(x, axis, written), axis, written), d.takeAlong(x, d.argMax(x, axis, written), axis, written))
}

func growScatterAdd(d *draft) *value {
	x := d.operand(1)
	axis, written := d.axis(x.rank())
	indices := d.indicesAlong(x, axis, written)
	shape := withLength(x.shape, axis, indices.shape[axis])
	values := d.shaped(oneOf(d, nil, shape, shape, d.squeezed(shape))...)
	result := array{x.shape, slices.Clone(x.items)}
	for i := range positions(shape...) {
		result.add(values.at(i...), withLength(i, axis, int(indices.at(i...).Real))...)
	}
	return d.apply(labelled("ScatterAdd", written), result, func(in []node) node { return graph.ScatterAdd(in[0], in[1], in[2], written) }, x, indices, values)
}

func growGather(d *draft) *value {
	x := d.operand(1)
	axis, written := d.axis(x.rank())
	indices := d.indices(x.shape[axis], d.shapeOf(d.IntN(3), x.shape[axis]+2))
	flat := tabulate(withLength(x.shape, axis, len(indices.items)), func(i []int) number { return x.along(i, axis, int(indices.items[i[axis]].Real)) })
	result := array{slices.Concat(x.shape[:axis], indices.shape, x.shape[axis+1:]), flat.items}
	return d.apply(labelled("Gather", written), result, func(in []node) node { return graph.Gather(in[0], in[1], written) }, x, indices)
}

func growOneHot(d *draft) *value {
	x := d.operand(1)
	last := x.rank() - 1
	indices := d.indices(x.shape[last], x.shape[:last])
	result := tabulate(x.shape, func(i []int) number { return truth(int(indices.at(i[:last]...).Real) == i[last]) })
	hot := d.apply("OneHot", result, func(in []node) node { return graph.OneHot(in[0], x.shape[last]) }, indices)
	return d.zip("Mul", x, d.cast(hot, x.dtype))
}

// growSorted sorts a value upwards, downwards or both ways.
func growSorted(d *draft) (y *value) {
	x := d.operand(1)
	axis, written := d.axis(x.rank())
	if !d.oneIn(4) {
		sorted := x.take(d.ranking(x, axis, x.shape[axis], 1), axis)
		y = d.apply(labelled("Sort", written), sorted, func(in []node) node { return graph.Sort(in[0], written) }, x)
	}
	if y != nil && d.oneIn(3) {
		return y
	}
	k := d.length(x.shape[axis])
	indices := d.ranking(x, axis, k, -1)
	return d.applyBoth(labelled("TopK", written, k), x.take(indices, axis), indices, func(x node) (node, node) { return graph.TopK(x, written, k) }, x)
}

// applyBoth adds an operation that has two results: the first, the second or both.
func (d *draft) applyBoth(label string, first, second array, build func(x node) (node, node), x *value) (last *value) {
	for _, k := range oneOf(d, []int{0}, []int{1}, []int{0, 1}, []int{1, 0}) {
		last = d.apply(labelled(label+" result", k), []array{first, second}[k], func(in []node) node {
			a, b := build(in[0])
			return []node{a, b}[k]
		}, x)
	}
	return last
}

var indexGrowths = []growth{
	growTakeAlong, growRanked, growScatterAdd, growScatterAdd, growGather, growGather, growOneHot, growSorted, growSorted,
	func(d *draft) *value { return d.arange(d.operand(0), d.length(d.items)) },
}
