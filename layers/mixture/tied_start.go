package mixture

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/moments"
	"github.com/reef/reef/internal/vec"
	"github.com/reef/reef/riemann"
)

const varianceFloor = 1e-4

// Start points U along the principal axes of x, and gives each component the
// share, the mean and the variances along U of its rows. A component with fewer
// than two rows takes the variances of all, and an empty one sits on a random row.
func (m *FlexiblyTied) Start(x *tensor.Dense, labels []int, rng *rand.Rand) error {
	k, d := m.size()
	x, err := dense.Table(x)
	switch {
	case err != nil:
		return fmt.Errorf("mixture: %w", err)
	case dense.Width(x) != d || len(labels) != dense.Rows(x):
		return fmt.Errorf("mixture: the data are %v with %d labels; want %d columns and a label for each row", x.Shape(), len(labels), d)
	case slices.Min(labels) < 0 || slices.Max(labels) >= k:
		return fmt.Errorf("mixture: the labels run from %d to %d; want 0 to %d", slices.Min(labels), slices.Max(labels), k-1)
	}
	all := moments.Of(x)
	u, err := startingAxes(all, rng)
	if err != nil {
		return err
	}
	dense.Write(m.U.Value, 0, u.RawMatrix().Data)

	members := make([][]int, k)
	for i, label := range labels {
		members[label] = append(members[label], i)
	}
	for c, rows := range members {
		if len(rows) == 0 {
			rows = []int{rng.IntN(len(labels))}
		}
		own := moments.Of(dense.Take(x, rows))
		dense.Write(m.Means.Value, c*d, own.Mean())
		dense.Write(m.Logits.Value, c, []float64{math.Log(float64(len(rows)) / float64(len(labels)))})
		if len(rows) == 1 {
			own = all
		}
		m.setSpread(c, own.Covariance(), u)
	}
	return nil
}

// startingAxes returns the principal axes as a rotation. Whitened data have none, so they get a random one.
func startingAxes(all *moments.Moments, rng *rand.Rand) (*mat.Dense, error) {
	variances, axes, ok := moments.Eigen(all.Covariance())
	if !ok {
		return nil, errors.New("mixture: the data's covariance overflows; rescale or whiten the data")
	}
	d := len(variances)
	if variances[0] <= 1.001*variances[d-1] {
		return dense.Mat(riemann.RandomRotation(rng, tensor.Float64, d)), nil
	}
	if _, sign := mat.LogDet(axes); sign < 0 {
		for i := range d {
			axes.Set(i, 0, -axes.At(i, 0))
		}
	}
	return axes, nil
}

// setSpread gives component c the variances of covariance along the columns of u.
// The scale l stays 0 unless d̂ would pass its bound.
func (m *FlexiblyTied) setSpread(c int, covariance *mat.SymDense, u *mat.Dense) {
	p := make([]float64, covariance.SymmetricDim())
	for j := range p {
		p[j] = 1 / max(mat.Inner(u.ColView(j), covariance, u.ColView(j)), varianceFloor)
	}
	scale := max(1, vec.Max(p)/eigenvalueBound)
	for j, precision := range p {
		s := precision / scale
		p[j] = min(max(s+math.Log(-math.Expm1(-s)), -eigenvalueBound), eigenvalueBound) // softplus⁻¹
	}
	dense.Write(m.Eigenvalues.Value, c*len(p), p)
	dense.Write(m.LogScales.Value, c, []float64{math.Log(scale)})
}
