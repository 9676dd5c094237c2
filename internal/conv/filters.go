package conv

import (
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/cpu"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// FilterGradient is the adjoint of Forward in its filters. It takes the images, and the gradient of the result.
// It is summed as it goes: a few runs of images have a sum each, as memory allows.
type FilterGradient struct{ Geometry }

// Bind makes it a cpu.Binder.
func (g FilterGradient) Bind(out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
	return dense.Pick(out, bindFilterGradient[float32], bindFilterGradient[float64])(newPlanes(g.Geometry), out, in[0], in[1])
}

// A filterSum holds a matrix for each run, group and tap. Its rows are the channels or, if there are too few filters to fill a vector, the filters.
type filterSum[T vec.Float] struct {
	*planes
	images, grads, sums []T
	run                 int // images
	byFilter            bool
}

func bindFilterGradient[T vec.Float](p *planes, out, x, grad *tensor.Dense) cpu.Kernel {
	const sumItems = 1 << 20
	total := dense.Data[T](out)
	s := &filterSum[T]{planes: p, images: dense.Data[T](x), grads: dense.Data[T](grad), byFilter: p.filters < min(vector, p.channels)}
	s.run = max(p.chunk(), parallel.Parts(p.Images, max(1, sumItems/len(total))))
	runs := parallel.Parts(p.Images, s.run)
	return func() error {
		s.sums = borrowZeros[T](runs * len(total))
		defer vec.Return(s.sums)
		parallel.For(runs*p.Groups, s)
		first := s.sums[:len(total)]
		for run := 1; run < runs; run++ {
			vec.Map(vec.Add, first, first, s.sums[run*len(total):][:len(total)])
		}
		s.arrange(total)
		return nil
	}
}

// Do sums one group of one run.
func (s *filterSum[T]) Do(task int) {
	length := len(s.phases) * s.size
	planes, grads := borrowZeros[T](s.channels*length), borrowZeros[T](s.filters*s.size)
	turned := vec.Borrow[T](max(s.channels*length, vec.PackedSize(s.span, s.filters)))
	defer vec.Return(planes)
	defer vec.Return(grads)
	defer vec.Return(turned)
	x, g := vec.NewMatrix(s.channels, length, planes), vec.Spaced(s.filters, s.span, s.size, grads)
	narrow := s.channels < 4 && s.filters < 4 // as in a depthwise convolution
	for image, end := parallel.Span(task/s.Groups, s.Images, s.run); image < end; image++ {
		unit := image*s.Groups + task%s.Groups
		spread(s.planes, planes, s.images, unit)
		spreadResult(s.planes, grads, s.grads, unit, s.size)
		switch {
		case narrow:
		case s.byFilter:
			vec.Copy(vec.NewMatrix(length, s.channels, turned), x.T())
		default:
			vec.Pack(turned, g.T())
		}
		for i, ph := range s.phases {
			for _, t := range ph.taps {
				sum, from := s.matrix(task, t.index), i*s.size+t.shift
				switch seen := x.Block(0, s.channels, from, from+s.span); {
				case narrow && s.byFilter:
					addDots(sum, g, seen)
				case narrow:
					addDots(sum, seen, g)
				case s.byFilter:
					vec.AddProduct(sum, 1, g, vec.NewMatrix(s.span, s.channels, turned[from*s.channels:]))
				default:
					vec.AddProduct(sum, 1, seen, vec.Packed(s.span, s.filters, turned))
				}
			}
		}
	}
}

// addDots adds a·bᵀ to sum.
func addDots[T vec.Float](sum, a, b vec.Matrix[T]) {
	for i := range a.Rows {
		for j := range b.Rows {
			sum.Row(i)[j] += T(vec.Dot(a.Row(i), b.Row(j)))
		}
	}
}

func (s *filterSum[T]) matrix(task, tap int) vec.Matrix[T] {
	items := s.sums[(task*s.taps+tap)*s.channels*s.filters:]
	if s.byFilter {
		return vec.NewMatrix(s.filters, s.channels, items)
	}
	return vec.NewMatrix(s.channels, s.filters, items)
}

// arrange puts the first run's sums in the order of the filters.
func (s *filterSum[T]) arrange(total []T) {
	each := s.channels * s.filters
	space := vec.Borrow[T](each)
	defer vec.Return(space)
	for group := range s.Groups {
		for tap := 0; tap < s.taps && !s.byFilter; tap++ {
			m := s.matrix(group, tap)
			copy(space, m.Data)
			vec.Copy(vec.NewMatrix(s.filters, s.channels, m.Data), vec.NewMatrix(s.channels, s.filters, space).T())
		}
		first := group * s.taps * each
		vec.Copy(vec.NewMatrix(each, s.taps, total[first:]), vec.NewMatrix(s.taps, each, s.sums[first:]).T())
	}
}
