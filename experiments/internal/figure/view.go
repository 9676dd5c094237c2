package figure

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/stream"
)

// A view is a plane through the data's own units: x ↦ (x − origin)·axes.
type view struct {
	labels [2]string
	origin []float64
	axes   *mat.Dense // D×2
}

// newView shows two columns as they are, and more along their first principal components.
// The columns of a table are standardised first.
func (c Canvas) newView(known *tensor.Dense) view {
	d := dense.Width(known)
	if d == 2 {
		return view{[2]string{c.Space.Name(0), c.Space.Name(1)}, make([]float64, 2), mat.NewDense(2, 2, []float64{1, 0, 0, 1})}
	}
	v := view{[2]string{"principal component 1", "principal component 2"}, dense.ColumnMeans(known), mat.NewDense(d, 2, nil)}
	x, scales := dense.Mat(known), make([]float64, d)
	for j := range scales {
		scales[j] = stat.PopStdDev(mat.Col(nil, j, x), nil)
		if scales[j] == 0 || c.Space.Image != nil {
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
