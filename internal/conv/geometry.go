// Package conv holds the CPU's kernels for a convolution and its two gradients.
//
// The kernels build no matrix of patches (im2col). They copy each image once into zero-padded planes, one for each
// channel and phase. In a plane every tap reads one contiguous range, so the convolution is a matrix product whose rows
// start at shifted offsets. The few columns that fall between the rows of the result are computed and dropped.
//
// A tap is one position in a filter's kh×kw window. A phase is a set of pixels that lie a whole number of strides
// apart; with stride 1 there is only one. A unit is one group of channels of one image, the smallest piece of work.
package conv

import (
	"slices"

	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// A Geometry describes the correlation of N×C×H×W images with O×(C/Groups)×kh×kw filters.
type Geometry struct {
	Images, Channels, Filters, Groups int
	Down, Across                      Axis
}

func (g Geometry) imageSize() int  { return g.Channels * g.Down.In * g.Across.In }
func (g Geometry) resultSize() int { return g.Filters * g.Down.Out * g.Across.Out }

// An Axis is the height or the width. Item i of the result reads the items i·Stride + k·Dilation − Padding of the image, for k < Taps.
type Axis struct{ In, Out, Taps, Stride, Padding, Dilation int }

// A stretch describes the pixels along one axis that belong to one phase. There are count of them. They start at index
// first in the image, and at index at in the plane.
type stretch struct{ first, at, count int }

// length returns the length of a plane along the axis, padding included.
func (a Axis) length() int { return a.Out + (a.Taps-1)*a.Dilation/a.Stride }

func (a Axis) stretch(phase int) stretch {
	at := parallel.Parts(max(0, a.Padding-phase), a.Stride)
	first := at*a.Stride + phase - a.Padding
	return stretch{first, at, max(0, min(parallel.Parts(a.In-first, a.Stride), a.length()-at))}
}

// A phase is the pixels that lie a whole number of strides apart, and the taps that read them.
type phase struct {
	down, across stretch
	taps         []tap
}

type tap struct {
	index int // in a filter
	shift int // in the plane
}

// planes holds the sizes and offsets that follow from a Geometry for one unit. Its channels and filters are those of
// one group.
type planes struct {
	Geometry
	channels, filters, taps int
	phases                  []phase
	pitch                   int // items from one row of a plane to the next
	size                    int // items in a plane
	span                    int // items from the first to the last of the result within a plane
}

// vector is a multiple of the width of the product's tiles. Each plane has this many spare items, so that a product's
// width can be rounded up to whole tiles.
const vector = 16

func roundUp(n int) int { return parallel.Parts(n, vector) * vector }

func newPlanes(g Geometry) *planes {
	p := &planes{Geometry: g, channels: g.Channels / g.Groups, filters: g.Filters / g.Groups, taps: g.Down.Taps * g.Across.Taps, pitch: g.Across.Out}
	for k := range g.Across.Taps { // the zeros before a row also serve as those after the row above
		s := g.Across.stretch(k * g.Across.Dilation % g.Across.Stride)
		p.pitch = max(p.pitch, s.at+s.count, g.Across.length()-s.at)
	}
	var seen [][2]int
	for index := range p.taps {
		i, j := index/g.Across.Taps*g.Down.Dilation, index%g.Across.Taps*g.Across.Dilation
		key := [2]int{i % g.Down.Stride, j % g.Across.Stride}
		if !slices.Contains(seen, key) {
			seen, p.phases = append(seen, key), append(p.phases, phase{down: g.Down.stretch(key[0]), across: g.Across.stretch(key[1])})
		}
		own := &p.phases[slices.Index(seen, key)]
		own.taps = append(own.taps, tap{index, i/g.Down.Stride*p.pitch + j/g.Across.Stride})
	}
	p.span = (g.Down.Out-1)*p.pitch + g.Across.Out
	p.size = roundUp(g.Down.length()*p.pitch+g.Across.length()+vector) | vector // an odd number of cache lines
	return p
}

// units returns the number of units: one for each group of each image.
func (p *planes) units() int { return p.Images * p.Groups }

// chunk is the number of units in a task.
func (p *planes) chunk() int {
	const taskWork, maxTasks = 1 << 19, 16 // multiply-adds that are worth a thread
	return max(parallel.Parts(taskWork, p.channels*p.filters*p.taps*p.span), parallel.Parts(p.units(), maxTasks))
}

// exchange copies the pixels of one phase from the channels of an image into their planes, which start gap items apart.
// If back is set it copies the other way.
func exchange[T vec.Float](p *planes, ph *phase, image, planes []T, gap int, back bool) {
	rows, cols, width, step := ph.down.count, ph.across.count, p.Across.In, p.Across.Stride
	if rows == 0 || cols == 0 {
		return
	}
	pixels := vec.Planes[T]{Data: image[ph.down.first*width+ph.across.first:], Gap: p.Down.In * width, Stride: p.Down.Stride * width}
	spaced := vec.Planes[T]{Data: planes, Gap: gap, Stride: p.pitch}
	switch {
	case step == 1 && back:
		vec.CopyPlanes(pixels, spaced, p.channels, rows, cols)
	case step == 1:
		vec.CopyPlanes(spaced, pixels, p.channels, rows, cols)
	default:
		for c := range p.channels {
			for i := range rows {
				exchangeRow(pixels.Data[c*pixels.Gap+i*pixels.Stride:], planes[c*gap+i*p.pitch:][:cols], step, back)
			}
		}
	}
}

func exchangeRow[T vec.Float](pixels, row []T, step int, back bool) {
	if back {
		for j, v := range row {
			pixels[j*step] = v
		}
		return
	}
	for j := range row {
		row[j] = pixels[j*step]
	}
}

// start is the place in a plane of a phase's first pixel.
func (p *planes) start(ph *phase) int { return ph.down.at*p.pitch + ph.across.at }

// imageOf returns the channels of a unit.
func imageOf[T vec.Float](p *planes, images []T, unit int) []T {
	size := p.channels * p.Down.In * p.Across.In
	return images[unit*size:][:size]
}

// spread copies a unit's image into its planes, and leaves their zero padding untouched. The planes of one channel are
// adjacent in dst.
func spread[T vec.Float](p *planes, dst, images []T, unit int) {
	for i := range p.phases {
		ph := &p.phases[i]
		exchange(p, ph, imageOf(p, images, unit), dst[min(i*p.size+p.start(ph), len(dst)):], len(p.phases)*p.size, false)
	}
}

// exchangeResult copies a unit's result into planes that start gap items apart, and leaves their zero padding
// untouched. If back is set it copies the other way.
func exchangeResult[T vec.Float](p *planes, results []T, unit int, planes []T, gap int, back bool) {
	rows, cols := p.Down.Out, p.Across.Out
	dst := vec.Planes[T]{Data: planes, Gap: gap, Stride: p.pitch}
	src := vec.Planes[T]{Data: results[unit*p.filters*rows*cols:], Gap: rows * cols, Stride: cols}
	if back {
		dst, src = src, dst
	}
	vec.CopyPlanes(dst, src, p.filters, rows, cols)
}

// lead returns how many items must precede a plane of the result so that any tap can read it shifted backwards.
func (p *planes) lead() int { return roundUp(p.size - p.span) }

// extent returns the number of items in a plane from a phase's first pixel to its last, or 0 if it has none.
func (p *planes) extent(ph *phase) int {
	if ph.down.count == 0 || ph.across.count == 0 {
		return 0
	}
	return (ph.down.count-1)*p.pitch + ph.across.count
}

func borrowZeros[T vec.Float](n int) []T {
	space := vec.Borrow[T](n)
	clear(space)
	return space
}
