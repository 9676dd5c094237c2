package op

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/lapack/gonum"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

// LogDet is log |det x|, a scalar: −Inf for a singular matrix.
func LogDet(x *Node) *Node { return Apply(logDet{}, x) }

// Inverse is x⁻¹. It fails at run time for a singular matrix.
func Inverse(x *Node) *Node { return Apply(inverse{}, x) }

// An lu factors a matrix in float64, whatever its type. It uses LAPACK's
// unblocked routines, because the blocked ones start goroutines and allocate.
type lu struct {
	gonum.Implementation
	n       int
	factors []float64
	pivots  []int
}

func newLU(x *tensor.Dense) *lu {
	n := dense.Rows(x)
	return &lu{n: n, factors: make([]float64, n*n), pivots: make([]int, n)}
}

func (f *lu) factor(x *tensor.Dense) (regular bool) {
	dense.Read(f.factors, x, 0)
	return f.Dgetf2(f.n, f.n, f.factors, f.n, f.pivots)
}

func square(shape tensor.Shape) error {
	if len(shape) != 2 || shape[0] != shape[1] {
		return fmt.Errorf("the shape is %v; want a square matrix", shape)
	}
	return nil
}

type logDet struct{}

func (logDet) String() string                                { return "LogDet" }
func (logDet) Shape(in []tensor.Shape) (tensor.Shape, error) { return nil, square(in[0]) }

func (logDet) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	f, sum := newLU(in[0]), make([]float64, 1)
	return func() error {
		f.factor(in[0])
		sum[0] = 0
		for i := range f.n {
			sum[0] += math.Log(math.Abs(f.factors[i*f.n+i]))
		}
		dense.Write(out, 0, sum)
		return nil
	}
}

// Derivative: g·x⁻ᵀ.
func (logDet) Derivative(int) Rule {
	return func(in []*Node, _, grad *Node) *Node {
		return Map(vec.Mul, Broadcast(grad, in[0].Shape()), Transpose(Inverse(in[0])))
	}
}

type inverse struct{}

var errSingular = fmt.Errorf("the matrix is singular, so its inverse is %w", dense.ErrNonFinite)

func (inverse) String() string                                { return "Inverse" }
func (inverse) Shape(in []tensor.Shape) (tensor.Shape, error) { return in[0], square(in[0]) }

func (inverse) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	f := newLU(in[0])
	work := make([]float64, f.n)
	return func() error {
		if !f.factor(in[0]) || !f.Dgetri(f.n, f.factors, f.n, f.pivots, work, f.n) {
			return errSingular
		}
		dense.Write(out, 0, f.factors)
		return nil
	}
}

// Derivative: −yᵀ·g·yᵀ for y = x⁻¹.
func (inverse) Derivative(int) Rule {
	return func(_ []*Node, y, grad *Node) *Node {
		return Affine(MatMul(MatMul(Transpose(y), grad), Transpose(y)), -1, 0)
	}
}
