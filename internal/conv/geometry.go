// Package conv holds the CPU's kernels for a convolution and its two gradients.
//
// They store no patches. An image is copied once into planes with zeros around it, a plane for each channel and each
// phase of the stride. There every tap of a filter reads one unbroken stretch, so the whole is a matrix product
// whose rows start at shifted places. The few columns that fall between the rows of the result are computed and dropped.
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

// A stretch is the items of an axis that fall into one phase: count of them, from first in the image and from at in the plane.
type stretch struct{ first, at, count int }

// length is that of the planes along the axis.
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

// planes is a Geometry worked out, for one group of one image.
type planes struct {
	Geometry
	channels, filters, taps int
	phases                  []phase
	pitch                   int // between the rows of a plane
	size                    int // of a plane
	span                    int // of the result within a plane
}

// vector is a multiple of the width of the product's tiles. Planes have so much room to spare, and so no tile is ragged.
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

// units is the number of pieces of work: a group of an image each.
func (p *planes) units() int { return p.Images * p.Groups }

// chunk is the number of units in a task.
func (p *planes) chunk() int {
	const taskWork, maxTasks = 1 << 19, 16 // multiply-adds that are worth a thread
	return max(parallel.Parts(taskWork, p.channels*p.filters*p.taps*p.span), parallel.Parts(p.units(), maxTasks))
}

// exchange copies the pixels of one phase from the channels of an image into their planes, gap apart, or back.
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

// spread copies a unit's image into its planes, whose zeros it leaves as they are. Those of a channel lie together.
func spread[T vec.Float](p *planes, dst, images []T, unit int) {
	for i := range p.phases {
		ph := &p.phases[i]
		exchange(p, ph, imageOf(p, images, unit), dst[min(i*p.size+p.start(ph), len(dst)):], len(p.phases)*p.size, false)
	}
}

// exchangeResult copies a unit's result into planes that are gap apart, whose zeros it leaves as they are, or back.
func exchangeResult[T vec.Float](p *planes, results []T, unit int, planes []T, gap int, back bool) {
	rows, cols := p.Down.Out, p.Across.Out
	dst := vec.Planes[T]{Data: planes, Gap: gap, Stride: p.pitch}
	src := vec.Planes[T]{Data: results[unit*p.filters*rows*cols:], Gap: rows * cols, Stride: cols}
	if back {
		dst, src = src, dst
	}
	vec.CopyPlanes(dst, src, p.filters, rows, cols)
}

// lead is the room before a result's plane that lets any tap shift it backwards.
func (p *planes) lead() int { return roundUp(p.size - p.span) }

// extent is the length of the stretch of a plane that holds a phase's pixels: 0 if it has none.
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
