package conv

import (
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/cpu"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// A unitKernel computes the units from ≤ unit < to of dst. Units are counted from the start of dst and of x, so both
// must start at the same image.
type unitKernel[T vec.Float] func(dst, x, filters []T, from, to int)

// Forward is the convolution. Its operands are the images and the filters. It implements cpu.Batched.
type Forward struct{ Geometry }

// Bind returns the kernel that computes the whole batch.
func (f Forward) Bind(out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
	return dense.ByType(out, whole(forward[float32]), whole(forward[float64]))(newPlanes(f.Geometry), out, in)
}

// Single returns the float32 kernel that computes a part of the batch.
func (f Forward) Single() cpu.BatchKernel[float32] {
	return batched(f.Geometry, forward[float32], f.resultSize())
}

// Double returns the float64 kernel that computes a part of the batch.
func (f Forward) Double() cpu.BatchKernel[float64] {
	return batched(f.Geometry, forward[float64], f.resultSize())
}

func forward[T vec.Float](p *planes) unitKernel[T] {
	var terms [][2]int
	for c := range p.channels {
		for i, ph := range p.phases {
			for _, t := range ph.taps {
				terms = append(terms, [2]int{c*p.taps + t.index, (c*len(p.phases)+i)*p.size + t.shift})
			}
		}
	}
	walk, depth := vec.NewWalk[T](terms), len(terms)
	return func(results, images, filters []T, from, to int) {
		planes, space := borrowZeros[T](p.channels*len(p.phases)*p.size), vec.Borrow[T](p.filters*p.size)
		defer vec.Return(planes)
		defer vec.Return(space)
		sums := vec.Strided(p.filters, roundUp(p.span), p.size, space)
		for unit := from; unit < to; unit++ {
			spread(p, planes, images, unit)
			byBands(sums, filters[unit%p.Groups*p.filters*depth:], depth, planes, p.channels*len(p.phases), walk)
			exchangeResult(p, results, unit, space, p.size, true)
		}
	}
}

// InputGradient is the gradient of Forward with respect to its images. Its operands are the gradient of the result and
// the filters. It implements cpu.Batched.
type InputGradient struct{ Geometry }

// Bind returns the kernel that computes the whole batch.
func (g InputGradient) Bind(out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
	return dense.ByType(out, whole(inputGradient[float32]), whole(inputGradient[float64]))(newPlanes(g.Geometry), out, in)
}

// Single returns the float32 kernel that computes a part of the batch.
func (g InputGradient) Single() cpu.BatchKernel[float32] {
	return batched(g.Geometry, inputGradient[float32], g.imageSize())
}

// Double returns the float64 kernel that computes a part of the batch.
func (g InputGradient) Double() cpu.BatchKernel[float64] {
	return batched(g.Geometry, inputGradient[float64], g.imageSize())
}

// inputGradient computes the planes of each phase from the planes of the result's gradient, which each tap reads
// shifted backwards. The gradient's planes have zeros in front to make room for that shift.
func inputGradient[T vec.Float](p *planes) unitKernel[T] {
	front, depth := p.lead(), p.channels*p.taps
	gap, walks, reached := (front+p.size)|vector, make([]*vec.Walk, len(p.phases)), 0
	for i := range p.phases {
		ph := &p.phases[i]
		var terms [][2]int
		for o := range p.filters {
			for _, t := range ph.taps {
				terms = append(terms, [2]int{o*depth + t.index, o*gap + front + p.start(ph) - t.shift})
			}
		}
		walks[i], reached = vec.NewWalk[T](terms), reached+ph.down.count*ph.across.count
	}
	return func(images, grads, filters []T, from, to int) {
		planes, space := borrowZeros[T](p.filters*gap), vec.Borrow[T](p.channels*p.size)
		defer vec.Return(planes)
		defer vec.Return(space)
		for unit := from; unit < to; unit++ {
			image := imageOf(p, images, unit)
			if reached < p.Down.In*p.Across.In {
				clear(image)
			}
			exchangeResult(p, grads, unit, planes[front:], gap, false)
			for i := range p.phases {
				ph := &p.phases[i]
				if p.extent(ph) > 0 {
					sums := vec.Strided(p.channels, roundUp(p.extent(ph)), p.size, space)
					byBands(sums, filters[unit%p.Groups*p.filters*depth:], p.taps, planes, p.filters, walks[i])
					exchange(p, ph, image, space, p.size, true)
				}
			}
		}
	}
}

// whole turns a unitKernel into a cpu.Kernel that computes all units in parallel.
func whole[T vec.Float](prepare func(*planes) unitKernel[T]) func(*planes, *tensor.Dense, []*tensor.Dense) cpu.Kernel {
	return func(p *planes, out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
		kernel, chunk := prepare(p), p.chunk()
		dst, x, filters := dense.Data[T](out), dense.Data[T](in[0]), dense.Data[T](in[1])
		task := parallel.Func(func(i int) {
			from, to := parallel.Span(i, p.units(), chunk)
			kernel(dst, x, filters, from, to)
		})
		return func() error {
			parallel.For(parallel.Parts(p.units(), chunk), task)
			return nil
		}
	}
}

// batched turns a unitKernel into a cpu.BatchKernel. The number of images is len(dst)/size, where size is the number of
// items that one image takes in dst.
func batched[T vec.Float](g Geometry, prepare func(*planes) unitKernel[T], size int) cpu.BatchKernel[T] {
	kernel := prepare(newPlanes(g))
	return func(dst, x, filters []T) { kernel(dst, x, filters, 0, len(dst)/size*g.Groups) }
}

// byBands runs vec.WalkProduct on one band of columns at a time. A band is narrow enough that its part of all count
// planes stays in the cache while every filter is applied to it.
func byBands[T vec.Float](sums vec.Matrix[T], filters []T, filterStep int, planes []T, count int, walk *vec.Walk) {
	const bandItems = 1 << 15
	band := roundUp(parallel.Parts(sums.Cols, parallel.Parts(sums.Cols, max(4*vector, bandItems/count))))
	for j := 0; j < sums.Cols; j += band {
		vec.WalkProduct(sums.Block(0, sums.Rows, j, min(j+band, sums.Cols)), filters, filterStep, planes[j:], walk)
	}
}
