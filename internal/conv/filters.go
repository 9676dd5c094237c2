package conv

import (
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/cpu"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// FilterGradient is the gradient of Forward with respect to its filters. Its operands are the images and the gradient
// of the result. The batch is cut into a few runs of consecutive images, fewer if the filters are large. Each run
// accumulates its own sum, and the sums are added at the end.
type FilterGradient struct{ Geometry }

// Bind implements cpu.Binder.
func (g FilterGradient) Bind(out *tensor.Dense, in []*tensor.Dense) cpu.Kernel {
	return dense.ByType(out, bindFilterGradient[float32], bindFilterGradient[float64])(newPlanes(g.Geometry), out, in[0], in[1])
}

// A filterSum holds the partial sums: one matrix for each run, group and tap, with the taps ordered by phase. Each
// matrix is channels×filters. It is filters×channels if byFilter is set, which happens when there are too few filters
// to fill a vector, and fewer filters than channels.
type filterSum[T vec.Float] struct {
	*planes
	images, grads, sums []T
	run                 int // images in a run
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
	length, gap := len(s.phases)*s.size, (s.lead()+s.size)|vector
	planes, grads := borrowZeros[T](s.channels*length), borrowZeros[T](s.filters*gap)
	defer vec.Return(planes)
	defer vec.Return(grads)
	x, g := vec.NewMatrix(s.channels, length, planes), vec.NewMatrix(s.filters, gap, grads)
	for image, end := parallel.Span(task/s.Groups, s.Images, s.run); image < end; image++ {
		unit, sums := image*s.Groups+task%s.Groups, s.sums[task*s.taps*s.channels*s.filters:]
		spread(s.planes, planes, s.images, unit)
		exchangeResult(s.planes, s.grads, unit, grads[s.lead():], gap, false)
		for i := range s.phases {
			ph := &s.phases[i]
			first := i*s.size + s.start(ph)
			switch {
			case s.extent(ph) == 0:
			case s.byFilter:
				addShifted(sums, g, s.lead()+s.start(ph), -1, ph.taps, x.Block(0, s.channels, first, first+s.extent(ph)))
			default:
				addShifted(sums, x, i*s.size, 1, ph.taps, g.Block(0, s.filters, s.lead(), s.lead()+s.span))
			}
			sums = sums[len(ph.taps)*s.channels*s.filters:]
		}
	}
}

// addShifted adds a·bᵀ to each tap's matrix in sums. For each tap, a is the b.Cols columns of moving that start at
// first + sign·shift.
func addShifted[T vec.Float](sums []T, moving vec.Matrix[T], first, sign int, taps []tap, b vec.Matrix[T]) {
	rows, size := moving.Rows, moving.Rows*b.Rows
	shifted := func(t tap) vec.Matrix[T] { return moving.Block(0, rows, first+sign*t.shift, first+sign*t.shift+b.Cols) }
	if b.Rows < 4 { // as in a depthwise convolution: a product would leave its vectors nearly empty
		for k, t := range taps {
			for at := range size {
				sums[k*size+at] += T(vec.Dot(shifted(t).Row(at/b.Rows), b.Row(at%b.Rows)))
			}
		}
		return
	}
	packed := vec.Borrow[T](vec.PackedSize(b.Cols, b.Rows))
	defer vec.Return(packed)
	vec.Pack(packed, b.T())
	if rows >= vector {
		for k, t := range taps {
			vec.AddProduct(vec.NewMatrix(rows, b.Rows, sums[k*size:]), 1, shifted(t), vec.Packed(b.Cols, b.Rows, packed))
		}
		return
	}
	space := vec.Borrow[T](len(taps) * rows * b.Cols) // so few rows are faster copied into one tall matrix
	defer vec.Return(space)
	tall := vec.NewMatrix(len(taps)*rows, b.Cols, space)
	for k, t := range taps {
		vec.Copy(tall.Strip(k*rows, (k+1)*rows), shifted(t))
	}
	vec.AddProduct(vec.NewMatrix(tall.Rows, b.Rows, sums), 1, tall, vec.Packed(b.Cols, b.Rows, packed))
}

// arrange copies the first run's sums to total, in the layout of the filters tensor.
func (s *filterSum[T]) arrange(total []T) {
	each := s.channels * s.filters
	space := vec.Borrow[T](s.taps * each)
	defer vec.Return(space)
	sums := s.sums
	for group := range s.Groups {
		for _, ph := range s.phases {
			for _, t := range ph.taps {
				sum := vec.NewMatrix(s.channels, s.filters, sums).T()
				if s.byFilter {
					sum = vec.NewMatrix(s.filters, s.channels, sums)
				}
				vec.Copy(vec.NewMatrix(s.filters, s.channels, space[t.index*each:]), sum)
				sums = sums[each:]
			}
		}
		vec.Copy(vec.NewMatrix(each, s.taps, total[group*s.taps*each:]), vec.NewMatrix(s.taps, each, space).T())
	}
}
