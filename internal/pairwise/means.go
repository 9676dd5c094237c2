package pairwise

import (
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

func (p *pairs[T]) Means(grad *tensor.Dense) (xx, yy, xy float64) { return p.PartOfMeans(grad, 0, 1) }

// PartOfMeans uses ∂k(a, b)/∂a = 2s·(a − b), where s is the slope. Summed over the rows b of B, that is 2·((Σ
// s)·a − s·B). The factor Σ s of the first term is accumulated in p.pull, and the second term is a matrix product.
func (p *pairs[T]) PartOfMeans(grad *tensor.Dense, part, parts int) (xx, yy, xy float64) {
	var g, none vec.Matrix[T]
	m, n := p.x.Rows, p.y.Rows
	from, to := part*m/parts, (part+1)*m/parts
	if from < to {
		xx = p.within(&p.x, from, to, none, 0)
	}
	if grad != nil {
		dense.Clear(grad)
	}
	from, to = part*n/parts, (part+1)*n/parts
	if from == to {
		return xx, 0, 0
	}
	if grad != nil {
		g, p.pull = dense.Matrix[T](grad).Strip(from, to), resize(p.pull, to-from)
		clear(p.pull)
	}
	yy = p.within(&p.y, from, to, g, 4)
	xy = p.mean(&p.own, &p.x, float64(m)*float64(n), g, -4)
	for i := range g.Rows {
		vec.AddScaled(g.Row(i), p.own.Row(i), p.pull[i])
	}
	return xx, yy, xy
}

// within returns the part of the kernel's mean over all pairs of points that comes from the rows from ≤ row < to. It
// leaves those rows in p.own. g and weight are as for mean.
func (p *pairs[T]) within(all *points[T], from, to int, g vec.Matrix[T], weight float64) float64 {
	p.own = all.strip(from, to)
	count := float64(all.Rows) * float64(all.Rows)
	total := p.mean(&p.own, &p.own, count, g, weight)
	for _, rest := range [][2]int{{0, from}, {to, all.Rows}} {
		if rest[0] < rest[1] {
			p.others = all.strip(rest[0], rest[1])
			total += p.mean(&p.own, &p.others, count, g, weight)
		}
	}
	return total
}

// mean returns the sum of the kernel over all pairs from a and b, divided by count. If g has rows, it also accumulates
// weight·Σ s·(a − b)/count: the terms in b go to g, and the factors of a go to p.pull.
func (p *pairs[T]) mean(a, b *points[T], count float64, g vec.Matrix[T], weight float64) (total float64) {
	w := T(weight / count)
	p.sweep(a, b, g.Rows > 0, func(t *tile[T], i, j int) {
		mirrored, sum := a == b && !t.diagonal, vec.Sum(t.sums[:t.Rows])
		total += sum
		if mirrored {
			total += sum
		}
		if g.Rows == 0 {
			return
		}
		vec.AddProduct(g.Strip(i, i+t.Rows), -w, t.whole(), t.b.Matrix)
		p.pulled, p.weight = p.pull[i:], w
		parallel.For(parallel.Parts(t.Rows, 4*rowGrain), p.pulling)
		if mirrored {
			vec.AddProduct(g.Strip(j, j+t.Cols), -w, t.T(), t.a.Matrix)
			for r := range t.Rows {
				vec.AddScaled(p.pull[j:j+t.Cols], t.Row(r), w)
			}
		}
	})
	return total / count
}

// addPulls adds the weighted row sums of one part of the tile, which holds slopes, to p.pulled.
func (p *pairs[T]) addPulls(part int) {
	for r, end := parallel.Span(part, p.tile.Rows, 4*rowGrain); r < end; r++ {
		p.pulled[r] += p.weight * T(vec.Sum(p.tile.Row(r)))
	}
}
