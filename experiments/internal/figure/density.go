package figure

import (
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/dense"
)

// density draws the contours of the model's marginal density over some training rows.
func density(m Model) (*report.Figure, error) {
	d := m.Space.Transform.Width()
	if m.Marginal == nil || d < 2 || len(m.numbers()) < 2 {
		return nil, nil
	}
	known := m.known()
	v := m.newView(known)
	// The view is affine in the model's space, so the images of 0 and the unit vectors give it.
	corners := dense.New(tensor.Float64, d+1, d)
	for j := range d {
		corners.Float64s()[j*d+j] = 1
	}
	encoded := v
	encoded.columns = dense.Spaced(len(v.columns), len(v.columns)) // the numbers come first
	seen, basis := encoded.cloud("", m.Space.Transform.InvertLinear(corners)), make([]float64, 0, 2*d)
	for j := range d {
		basis = append(basis, seen.X[j]-seen.X[d], seen.Y[j]-seen.Y[d])
	}
	marginal, err := m.Marginal(dense.Wrap(basis, d, 2))
	if err != nil {
		return nil, err
	}
	inView := func(x, y float64) float64 { return marginal(x-seen.X[d], y-seen.Y[d]) }
	return &report.Figure{
		Name: "density", Title: "Density", Drawing: report.Plane(v.labels[0], v.labels[1], inView, v.cloud("data", known)),
		Caption: "The model's exact marginal in this plane, over training rows. The contours hold 25, 50, 75 and 95% of the mass in view." + m.viewNote(),
	}, nil
}
