package experiments

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/stream"
)

// maxDrawn bounds the rows in one picture.
const maxDrawn = 10_000

// Draw pictures rows in the data's own units: images as a grid, and anything else over some training rows.
func (r *Run) Draw(samples *tensor.Dense) (report.Drawing, error) {
	samples, err := dense.Table(samples)
	switch {
	case err != nil:
		return nil, err
	case dense.Rows(samples) > maxDrawn || dense.Width(samples) != r.Space.Width:
		return nil, fmt.Errorf("cannot draw rows of shape %v; a picture takes up to %d rows of %d columns", samples.Shape(), maxDrawn, r.Space.Width)
	case r.Space.Image != nil:
		return r.grid(samples), nil
	}
	return r.clouds("data", r.Space.Transform.Invert(r.preview), "samples", samples), nil
}

// shownPairs is the most images that DrawPairs takes from each side.
const shownPairs = 50

// DrawPairs pictures rows in the model's space with a partner for each: images side by side, and anything else as two labelled clouds.
func (r *Run) DrawPairs(label string, rows *tensor.Dense, partnerLabel string, partners *tensor.Dense) (report.Drawing, error) {
	rows, partners, err := dense.Tables(rows, partners)
	if err != nil {
		return nil, err
	}
	if dense.Rows(rows) != dense.Rows(partners) || dense.Width(rows) != r.Space.Transform.Width() {
		return nil, fmt.Errorf("cannot pair rows of the shapes %v and %v; want as many of each, of %d columns", rows.Shape(), partners.Shape(), r.Space.Transform.Width())
	}
	own := func(x *tensor.Dense, n int) *tensor.Dense { return r.Space.Transform.Invert(dense.Spread(x, n)) }
	if r.Space.Image == nil {
		return r.clouds(label, own(rows, maxDrawn), partnerLabel, own(partners, maxDrawn)), nil
	}
	across := int(math.Sqrt(float64(min(shownPairs, dense.Rows(rows)) / 2))) // pairs in a row of a square grid
	n := max(1, 2*across*across)
	var order []int
	for i := range n {
		order = append(order, i, n+i)
	}
	return r.grid(dense.Take(dense.Join(own(rows, n), own(partners, n)), order)), nil
}

func (r *Run) clouds(label string, known *tensor.Dense, otherLabel string, other *tensor.Dense) report.Drawing {
	if r.Space.Width == 1 {
		return report.Histogram(r.Space.Name(0), report.Cloud{Label: label, X: known.Float64s()}, report.Cloud{Label: otherLabel, X: dense.Float64s(other)})
	}
	v := r.newView(known)
	return report.Plane(v.labels[0], v.labels[1], nil, v.cloud(label, known), v.cloud(otherLabel, other))
}

func (r *Run) grid(rows *tensor.Dense) report.Picture {
	return report.Grid(rows, [3]int(r.Space.Image), r.Space.Range[0], r.Space.Range[1])
}

// shownSamples draws from the same noise every time, so that pictures of one run compare.
func (r *Run) shownSamples(n int) (*tensor.Dense, error) {
	samples, err := r.Sample(n, stream.Named(r.Config.Seed, "pictures"))
	if err != nil {
		return nil, err
	}
	return samples, checkSamples(samples)
}

// A view is a plane through the data's own units: x ↦ (x − origin)·axes.
type view struct {
	labels [2]string
	origin []float64
	axes   *mat.Dense // D×2
}

// newView shows two columns as they are, and more along their first principal components.
// The columns of a table are standardised first.
func (r *Run) newView(known *tensor.Dense) view {
	d := dense.Width(known)
	if d == 2 {
		return view{[2]string{r.Space.Name(0), r.Space.Name(1)}, make([]float64, 2), mat.NewDense(2, 2, []float64{1, 0, 0, 1})}
	}
	v := view{[2]string{"principal component 1", "principal component 2"}, dense.ColumnMeans(known), mat.NewDense(d, 2, nil)}
	x, scales := dense.Mat(known), make([]float64, d)
	for j := range scales {
		if scales[j] = stat.PopStdDev(mat.Col(nil, j, x), nil); scales[j] == 0 || r.Space.Image != nil {
			scales[j] = 1
		}
	}
	x.Apply(func(_, j int, value float64) float64 { return (value - v.origin[j]) / scales[j] }, x)

	// Power iteration finds two components without the D×D covariance.
	rng := stream.Named(0, "view")
	for k := range 2 {
		axis, scores := mat.NewVecDense(d, dense.Generate(tensor.Float64, rng.NormFloat64, d).Float64s()), new(mat.VecDense)
		for range 40 {
			scores.MulVec(x, axis)
			axis.MulVec(x.T(), scores)
			axis.ScaleVec(1/math.Max(axis.Norm(2), 1e-300), axis)
		}
		scores.MulVec(x, axis)
		x.RankOne(x, -1, scores, axis)
		v.axes.SetCol(k, floats.DivTo(make([]float64, d), axis.RawVector().Data, scales))
	}
	return v
}

func (v view) cloud(label string, rows *tensor.Dense) report.Cloud {
	x, projected := dense.Mat(rows), new(mat.Dense)
	x.Apply(func(_, j int, value float64) float64 { return value - v.origin[j] }, x)
	projected.Mul(x, v.axes)
	return report.Cloud{Label: label, X: mat.Col(nil, 0, projected), Y: mat.Col(nil, 1, projected)}
}

// contours draws the model's marginal density over some training rows.
func (r *Run) contours(p Projector) (report.Drawing, error) {
	known, d := r.Space.Transform.Invert(r.preview), r.Space.Transform.Width()
	v := r.newView(known)
	// The view is affine in the model's space, so the images of 0 and the unit vectors give it.
	corners := dense.New(tensor.Float64, d+1, d)
	for j := range d {
		corners.Float64s()[j*d+j] = 1
	}
	seen, basis := v.cloud("", r.Space.Transform.Invert(corners)), make([]float64, 0, 2*d)
	for j := range d {
		basis = append(basis, seen.X[j]-seen.X[d], seen.Y[j]-seen.Y[d])
	}
	marginal, err := p.Marginal(dense.Wrap(basis, d, 2))
	if err != nil {
		return nil, err
	}
	density := func(x, y float64) float64 { return marginal(x-seen.X[d], y-seen.Y[d]) }
	return report.Plane(v.labels[0], v.labels[1], density, v.cloud("data", known)), nil
}
