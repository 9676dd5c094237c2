package graph_test

import (
	"fmt"
	"slices"

	"github.com/reef/reef/graph"
)

// A sweep is how a filter moves along one axis, between the long side of a convolution and its short one.
type sweep struct{ taps, stride, padding, dilation, extra int }

func (d *draft) sweep() sweep {
	s := sweep{taps: oneOf(d, 1, 2, 3, 3, 4, 5), stride: oneOf(d, 1, 1, 2, 3), padding: oneOf(d, 0, 0, 1, 2, 3), dilation: oneOf(d, 1, 1, 2, 3)}
	s.extra = d.IntN(s.stride + 1)
	return s
}

func (s sweep) source(place, tap int) int { return place*s.stride + tap*s.dilation - s.padding }

// resultLength is less than 1 if the filter does not fit.
func (s sweep) resultLength(n int, transposed bool) (length int) {
	if transposed {
		return s.source(n-1, s.taps-1) + 1 - s.padding + s.extra
	}
	for s.source(length, s.taps-1) < n+s.padding {
		length++
	}
	return length
}

// correlate works on images. If it is transposed, the same taps carry items the other way.
func correlate(x, filters array, shape []int, down, across sweep, groups int, transposed bool) array {
	y := zeroArray(shape...)
	long, short := x, y
	if transposed {
		long, short = y, x
	}
	for f := range positions(filters.shape...) {
		filter, weight := f[0], filters.at(f...)
		channel := filter/(filters.shape[0]/groups)*filters.shape[1] + f[1]
		for i := range positions(short.shape[0], short.shape[2], short.shape[3]) {
			row, col := down.source(i[1], f[2]), across.source(i[2], f[3])
			switch {
			case row < 0 || row >= long.shape[2] || col < 0 || col >= long.shape[3]:
			case transposed:
				y.add(times(weight, x.at(i[0], filter, i[1], i[2])), i[0], channel, row, col)
			default:
				y.add(times(weight, x.at(i[0], channel, row, col)), i[0], filter, i[1], i[2])
			}
		}
	}
	return y
}

// asImages makes each sequence an image of one row.
func (a array) asImages() array {
	if a.rank() == 4 {
		return a
	}
	return array{slices.Insert(slices.Clone(a.shape), 2, 1), a.items}
}

// convolution adds Conv or ConvTranspose, with filters of a random size.
func (d *draft) convolution(name string, x *value, sweeps []sweep, groups int, transposed bool, build func(in []node) node) *value {
	shape, taps := slices.Clone(x.shape), []int(nil)
	for k, s := range sweeps {
		shape[2+k] = s.resultLength(x.shape[2+k], transposed)
		taps = append(taps, s.taps)
	}
	if slices.Min(shape) < 1 || volume(shape[2:]) > 16*volume(x.shape[2:]) {
		d.require(false)
		return x
	}
	channels, places := x.shape[1]/groups, x.shape[0]*max(volume(shape[2:]), volume(x.shape[2:]))
	most := min(d.work()/(places*x.shape[1]*volume(taps)), 4*d.items/(places*groups), 70)
	each := oneOf(d, d.length(most), max(1, most))
	shape[1] = each * groups
	leading := []int{shape[1], channels}
	if transposed {
		leading = []int{x.shape[1], each}
	}
	filters := d.shaped(append(leading, taps...)...)
	both := append([]sweep{{taps: 1}}, sweeps...)[len(sweeps)-1:]
	y := correlate(x.asImages(), filters.asImages(), array{shape: shape}.asImages().shape, both[0], both[1], groups, transposed)
	return d.apply(fmt.Sprintf("%s %+v in %d groups", name, sweeps, groups), array{shape, y.items}, build, x, filters)
}

// images are N×C×L or N×C×H×W, and often have few images and channels.
func (d *draft) images(rank int) *value {
	if len(d.values) > 0 && d.oneIn(2) {
		return d.ranked(rank)
	}
	leading := []int{d.length(min(13, 3+d.items/1000)), d.length(min(33, 2+d.items/30))}
	return d.shaped(append(leading, d.shapeOf(rank-2, max(6, d.items/volume(leading)))...)...)
}

func convGrowth(name string, f func(x, filters node, o graph.ConvOptions) node, transposed bool) growth {
	return func(d *draft) *value {
		x := d.images(d.between(3, 4))
		o := graph.ConvOptions{Groups: oneOf(d, 1, 1, 2, 3, x.shape[1])}
		for x.shape[1]%o.Groups != 0 {
			o.Groups--
		}
		var sweeps []sweep
		for range x.rank() - 2 {
			s := d.sweep()
			sweeps = append(sweeps, s)
			o.Stride, o.Padding = append(o.Stride, s.stride), append(o.Padding, s.padding)
			o.Dilation, o.Extra = append(o.Dilation, s.dilation), append(o.Extra, s.extra)
		}
		return d.convolution(name, x, sweeps, o.Groups, transposed, func(in []node) node { return f(in[0], in[1], o) })
	}
}

func windowGrowth(name string, f func(x, filters node, w graph.Window) node, transposed bool) growth {
	return func(d *draft) *value {
		s := oneOf(d, d.sweep(), d.sweep(), sweep{taps: 1, stride: 1, dilation: 1})
		w := graph.Window{Stride: s.stride, Padding: s.padding, Dilation: s.dilation, Extra: s.extra}
		return d.convolution(name, d.images(4), []sweep{s, s}, 1, transposed, func(in []node) node { return f(in[0], in[1], w) })
	}
}

// growConvLayer is the usual 3×3 layer with a bias, on a batch.
func growConvLayer(d *draft) *value {
	leading := []int{d.between(2, 7), d.length(min(17, 1+d.items/100))}
	x := d.shaped(append(leading, d.shapeOf(2, max(1, 2*d.items/volume(leading)))...)...)
	s := sweep{taps: 3, stride: 1, padding: 1, dilation: 1}
	y := d.convolution("Conv2D", x, []sweep{s, s}, 1, false, func(in []node) node { return graph.Conv2D(in[0], in[1], graph.Window{Padding: 1}) })
	return d.activation(d.zip("Add", y, d.variable([]int{1, y.shape[1], 1, 1})))
}

func poolGrowth(name string, f func(x node, size, stride int) node, reduction string) growth {
	return func(d *draft) *value {
		x := d.images(4)
		s := sweep{taps: d.between(1, min(3, x.shape[2], x.shape[3])), stride: d.between(1, 3), dilation: 1}
		result := tabulate([]int{x.shape[0], x.shape[1], s.resultLength(x.shape[2], false), s.resultLength(x.shape[3], false)}, func(i []int) number {
			patch := tabulate([]int{s.taps, s.taps}, func(tap []int) number { return x.at(i[0], i[1], s.source(i[2], tap[0]), s.source(i[3], tap[1])) })
			return lineFuncs[reduction].item(d, patch.items)
		})
		return d.apply(labelled(name, s.taps, s.stride), result, func(in []node) node { return f(in[0], s.taps, s.stride) }, x)
	}
}

func growUpsample(d *draft) *value {
	x := d.images(d.between(3, 4))
	factors := []int{d.between(1, 3), d.between(1, 2)}[:d.between(1, x.rank()-2)]
	result := x.array
	for axis := 2; axis < x.rank(); axis++ {
		before, factor := result, factors[axis%len(factors)]
		result = tabulate(withLength(before.shape, axis, factor*x.shape[axis]), func(i []int) number { return before.along(i, axis, i[axis]/factor) })
	}
	return d.apply(labelled("Upsample", factors...), result, func(in []node) node { return graph.Upsample(in[0], factors...) }, x)
}

var convGrowths = []growth{
	growConvLayer,
	convGrowth("Conv", graph.Conv, false),
	convGrowth("ConvTranspose", graph.ConvTranspose, true),
	windowGrowth("Conv2D", graph.Conv2D, false),
	windowGrowth("ConvTranspose2D", graph.ConvTranspose2D, true),
}

var imageGrowths = []growth{
	poolGrowth("MaxPool2D", graph.MaxPool2D, "Max"),
	poolGrowth("MeanPool2D", graph.MeanPool2D, "Mean"),
	growUpsample,
}
