package riemann

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

// Rotations is SO(n): the n×n matrices U with UᵀU = I and det U = 1.
// Its tangent vectors at U are UΩ with Ω skew.
type Rotations struct{}

// RandomRotation draws an n×n rotation uniformly.
func RandomRotation(rng *rand.Rand, dtype tensor.Dtype, n int) *tensor.Dense {
	for {
		u := dense.Generate(tensor.Float64, rng.NormFloat64, n, n)
		if orthonormalise(dense.Matrix[float64](u)) == nil && determinantSign(u) > 0 {
			return dense.As(dtype, u)
		}
	}
}

// OrthogonalityError returns the largest item of |UᵀU − I| for a matrix U.
func OrthogonalityError(u *tensor.Dense) float64 {
	m := dense.Mat(u)
	var gram mat.Dense
	gram.Mul(m.T(), m)
	worst := 0.0
	for i := range dense.Width(u) {
		gram.Set(i, i, gram.At(i, i)-1)
		for _, v := range gram.RawRowView(i) {
			worst = max(worst, math.Abs(v))
		}
	}
	return worst
}

func determinantSign(u *tensor.Dense) float64 {
	_, sign := mat.LogDet(dense.Mat(u))
	return sign
}

// Check refuses what is not square, not orthogonal to rounding, or a reflection.
func (Rotations) Check(x *tensor.Dense) error {
	if x.Dims() != 2 || dense.Rows(x) != dense.Width(x) {
		return fmt.Errorf("the shape is %v; a rotation is a square matrix", x.Shape())
	}
	if off := OrthogonalityError(x); !(off <= dense.Pick(x, 1e-4, 1e-10)) {
		return fmt.Errorf("UᵀU is %.3g away from I; start from RandomRotation or the identity", off)
	}
	if determinantSign(x) < 0 {
		return errors.New("the determinant is −1; negate one column")
	}
	return nil
}

// ProjectTangent sets v = U·skew(Uᵀv).
func (Rotations) ProjectTangent(x, v *tensor.Dense) {
	dense.Pick(x, projectSkew[float32], projectSkew[float64])(x, v)
}

// Transport projects v at the new point.
func (r Rotations) Transport(_, to, v *tensor.Dense) { r.ProjectTangent(to, v) }

// Retract sets U to the Q of U + v = QR. The diagonal of R is positive, without
// which a step of zero would move U.
func (Rotations) Retract(x, v *tensor.Dense) error {
	return dense.Pick(x, retractQR[float32], retractQR[float64])(x, v)
}

// twoSquares returns scratch for two n×n matrices, and the block to hand back.
func twoSquares[T vec.Float](n int) (a, b vec.Matrix[T], block []T) {
	block = vec.Borrow[T](2 * n * n)
	return vec.NewMatrix(n, n, block), vec.NewMatrix(n, n, block[n*n:]), block
}

func projectSkew[T vec.Float](x, tangent *tensor.Dense) {
	u, v := dense.Matrix[T](x), dense.Matrix[T](tangent)
	a, aT, block := twoSquares[T](u.Rows)
	defer vec.Return(block)
	vec.Product(a, 1, u.T(), v)
	vec.Copy(aT, a.T())
	vec.Map(vec.Sub, a.Data, a.Data, aT.Data)
	vec.Product(v, 0.5, u, a)
}

func retractQR[T vec.Float](x, v *tensor.Dense) error {
	u := dense.Matrix[T](x)
	moved, columns, block := twoSquares[T](u.Rows)
	defer vec.Return(block)
	vec.Map(vec.Add, moved.Data, u.Data, dense.Data[T](v))
	vec.Copy(columns, moved.T())
	if err := orthonormalise(columns); err != nil {
		return err
	}
	vec.Copy(u, columns.T())
	return nil
}

var errRank = fmt.Errorf("the step leaves a matrix that is singular or %w", ErrNonFinite)

// orthonormalise runs modified Gram–Schmidt on the rows of q, which is QR with a
// positive diagonal. A row that loses over half its squared length has lost
// accuracy too, and a second pass restores it.
func orthonormalise[T vec.Float](q vec.Matrix[T]) error {
	for i := range q.Rows {
		row := q.Row(i)
		squared := vec.Dot(row, row)
		for pass, before := 0, math.Inf(1); squared < before/2; pass++ {
			if pass == 3 {
				return errRank
			}
			for j := range i {
				vec.AddScaled(row, q.Row(j), T(-vec.Dot(row, q.Row(j))))
			}
			before, squared = squared, vec.Dot(row, row)
		}
		if squared == 0 || !dense.Finite(squared) {
			return errRank
		}
		vec.Affine(row, row, T(1/math.Sqrt(squared)), 0)
	}
	return nil
}
