package conv

import (
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/cpu"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// Forward takes images and filters.
type Forward struct{ Geometry }

// Bind makes it a cpu.Binder.
func (f Forward) Bind(out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
	return dense.Pick(out, bindForward[float32], bindForward[float64])(newPlanes(f.Geometry), out, in[0], in[1])
}

func bindForward[T vec.Float](p *planes, out, x, w *tensor.Dense) cpu.Kernel {
	results, images, filters := dense.Data[T](out), dense.Data[T](x), dense.Data[T](w)
	var terms [][2]int
	for c := range p.channels {
		for i, ph := range p.phases {
			for _, t := range ph.taps {
				terms = append(terms, [2]int{c*p.taps + t.index, (c*len(p.phases)+i)*p.size + t.shift})
			}
		}
	}
	walk, depth := vec.NewWalk[T](terms), len(terms)
	return inChunks(p, func(from, to int) {
		planes, space := borrowZeros[T](p.channels*len(p.phases)*p.size), vec.Borrow[T](p.filters*p.size)
		defer vec.Return(planes)
		defer vec.Return(space)
		sums := vec.Spaced(p.filters, roundUp(p.span), p.size, space)
		for unit := from; unit < to; unit++ {
			spread(p, planes, images, unit)
			byBands(sums, filters[unit%p.Groups*p.filters*depth:], depth, planes, p.channels*len(p.phases), walk)
			exchangeResult(p, results, unit, space, p.size, true)
		}
	})
}

// InputGradient is the adjoint of Forward in its images. It takes the gradient of the result, and the filters.
type InputGradient struct{ Geometry }

// Bind makes it a cpu.Binder.
func (g InputGradient) Bind(out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
	return dense.Pick(out, bindInputGradient[float32], bindInputGradient[float64])(newPlanes(g.Geometry), out, in[0], in[1])
}

// bindInputGradient finds each phase's plane from the gradient's, shifted backwards. So those have zeros in front.
func bindInputGradient[T vec.Float](p *planes, out, grad, w *tensor.Dense) cpu.Kernel {
	images, grads, filters := dense.Data[T](out), dense.Data[T](grad), dense.Data[T](w)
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
	return inChunks(p, func(from, to int) {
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
					sums := vec.Spaced(p.channels, roundUp(p.extent(ph)), p.size, space)
					byBands(sums, filters[unit%p.Groups*p.filters*depth:], p.taps, planes, p.filters, walks[i])
					exchange(p, ph, image, space, p.size, true)
				}
			}
		}
	})
}

// inChunks returns the kernel that does all units on the pool.
func inChunks(p *planes, do func(from, to int)) cpu.Kernel {
	chunk := p.chunk()
	task := parallel.Func(func(i int) { do(parallel.Span(i, p.units(), chunk)) })
	return func() error {
		parallel.For(parallel.Parts(p.units(), chunk), task)
		return nil
	}
}

// byBands is vec.WalkProduct on a few columns at a time, so that those of so many planes stay in the cache while the filters pass by.
func byBands[T vec.Float](sums vec.Matrix[T], filters []T, filterStep int, planes []T, count int, walk *vec.Walk) {
	const bandItems = 1 << 15
	band := roundUp(parallel.Parts(sums.Cols, parallel.Parts(sums.Cols, max(4*vector, bandItems/count))))
	for j := 0; j < sums.Cols; j += band {
		vec.WalkProduct(sums.Block(0, sums.Rows, j, min(j+band, sums.Cols)), filters, filterStep, planes[j:], walk)
	}
}
