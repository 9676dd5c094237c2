package graph_test

import (
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

func oneOf[T any](d *draft, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d *draft) oneIn(n int) bool { return d.IntN(n) == 0 }

// between includes both ends.
func (d *draft) between(low, high int) int { return low + d.IntN(high-low+1) }

// axisLengths are round, odd and prime, and lie on both sides of the widths of vectors, strips and blocks.
var axisLengths = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 16, 17, 24, 31, 32, 33, 48, 49, 64, 67, 96, 101, 128, 131, 192, 257,
	384, 521, 768, 1024, 1543, 2048, 3001, 4096, 6007, 8192, 10_007, 16_384, 24_001, 32_768, 40_009, 65_536, 70_001}

func lengthsUpTo(limit int) []int {
	count, _ := slices.BinarySearch(axisLengths, max(1, limit)+1)
	return axisLengths[:count]
}

func (d *draft) length(limit int) int { return oneOf(d, lengthsUpTo(limit)...) }

// shapeOf draws a shape that has nearly so many items.
func (d *draft) shapeOf(rank, items int) []int {
	shape := make([]int, rank)
	for axis := range shape {
		choices := lengthsUpTo(int(math.Pow(float64(items), min(1, 1.5/float64(rank-axis)))))
		if axis == rank-1 {
			choices = choices[max(0, len(choices)-3):]
		}
		shape[axis] = oneOf(d, choices...)
		items /= shape[axis]
	}
	d.Shuffle(rank, func(i, j int) { shape[i], shape[j] = shape[j], shape[i] })
	return shape
}

// squeezed cuts some axes to length 1.
func (d *draft) squeezed(shape []int) []int {
	shape = slices.Clone(shape)
	for axis := range shape {
		if d.oneIn(3) {
			shape[axis] = 1
		}
	}
	return shape
}

// axis returns one of a rank, and how it is written: counted from the first or from the last.
func (d *draft) axis(rank int) (axis, written int) {
	axis = d.IntN(rank)
	return axis, axis - rank*d.IntN(2)
}

// leaf adds data that float32 holds exactly. Some are coarse, so that they tie and lie on kinks.
func (d *draft) leaf(name string, shape []int) *value {
	grid := oneOf(d, 2.0, 1<<20, 1<<20, 1<<20)
	next := func(bound float64) float64 { return math.Round((2*d.Float64()-1)*bound*grid) / grid }
	a := zeroArray(shape...)
	for i := range a.items {
		a.items[i].Real = next(2)
		if name != "Constant" {
			a.items[i].E1mag, a.items[i].E2mag = next(1), next(1)
		}
	}
	return d.addLeaf(name, a, dense.From(d.dtype, mapItems(a.items, realPart), shape...))
}

func (d *draft) addLeaf(name string, a array, data *tensor.Dense) *value {
	v := &value{array: a, name: name, data: data, dtype: dense.FloatType(data.Dtype()), exact: true, largest: a.peak()}
	d.values = append(d.values, v)
	return v
}

func realPart(x number) float64 { return x.Real }

func (d *draft) variable(shape []int) *value {
	return d.leaf(oneOf(d, "input", "input", "Param.Node", "Nodes"), shape)
}

// indices adds whole numbers below n, mostly as a tensor of integers.
func (d *draft) indices(n int, shape []int) *value {
	a, whole := zeroArray(shape...), make([]int, volume(shape))
	for i := range whole {
		whole[i] = d.IntN(n)
		a.items[i].Real = float64(whole[i])
	}
	data := dense.From(d.dtype, mapItems(a.items, realPart), shape...)
	if len(shape) > 0 && !d.oneIn(3) {
		data = tensor.New(tensor.WithShape(shape...), tensor.WithBacking(whole))
	}
	return d.addLeaf("indices", a, data)
}

// existing returns a tame value that suits, most often a recent one, or else nil.
func (d *draft) existing(suits func(v *value) bool) *value {
	for _, v := range slices.Backward(d.values) {
		if v.largest <= tameLimit && len(v.items) <= 2*d.items && suits(v) && !d.oneIn(3) {
			return d.cast(v, d.dtype)
		}
	}
	return nil
}

// operand returns an old or a new value with at least so many axes.
func (d *draft) operand(rank int) *value {
	if d.pinned != nil && d.pinned.rank() >= rank {
		return d.pinned
	}
	x := d.existing(func(v *value) bool { return v.rank() >= rank && (len(v.items) > d.items/20 || d.oneIn(4)) })
	if x == nil || d.oneIn(10) {
		return d.shaped(d.shapeOf(d.between(rank, 4), d.items)...)
	}
	return x
}

// ranked returns a value with just so many axes.
func (d *draft) ranked(rank int) *value {
	x := d.operand(0)
	if x.rank() == rank {
		return x
	}
	return d.reshape(x, d.factors(len(x.items), rank)...)
}

// factors draws a shape with just so many items.
func (d *draft) factors(items, rank int) []int {
	shape := slices.Repeat([]int{1}, rank)
	for prime := 2; items > 1; prime++ {
		for ; items%prime == 0; items /= prime {
			shape[d.IntN(rank)] *= prime
		}
	}
	return shape
}

// shaped returns a value of a shape: an old one, a view, or a new leaf.
func (d *draft) shaped(shape ...int) *value {
	x := d.existing(func(v *value) bool { return len(v.items) == volume(shape) })
	switch rank := len(shape); {
	case x != nil && slices.Equal(x.shape, shape):
		return x
	case x != nil:
		return d.reshape(x, shape...)
	case rank > 1 && d.oneIn(4):
		axes, before := d.Perm(rank), make([]int, rank)
		for i, axis := range axes {
			before[axis] = shape[i]
		}
		return d.transpose(d.shaped(before...), axes...)
	case rank > 0 && d.oneIn(5):
		axis, from := d.IntN(rank), d.IntN(2)
		return d.slice(d.shaped(withLength(shape, axis, shape[axis]+1)...), axis, from, from+shape[axis])
	case rank > 0 && d.oneIn(10):
		return d.broadcast(d.shaped(d.squeezed(shape)...), shape...)
	case d.oneIn(5):
		return d.mapped("Sin", d.variable(shape))
	}
	return d.variable(shape)
}

// partner returns a value that stretches to the shape of x.
func (d *draft) partner(x *value) *value {
	switch d.IntN(10) {
	case 0:
		return d.scalar(x, oneOf(d, 0, 1, 2, -1, 0.5))
	case 1:
		return d.shaped()
	case 2, 3, 4:
		return d.shaped(d.squeezed(x.shape)...)
	}
	other := d.existing(func(v *value) bool { return v != x && slices.Equal(v.shape, x.shape) })
	if other == nil || d.oneIn(8) {
		return d.shaped(x.shape...)
	}
	return other
}
