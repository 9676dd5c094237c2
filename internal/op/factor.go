package op

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack/gonum"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

// A Factoring is a function of the square matrices in the last two axes of its
// first operand. It works in float64 whatever their type, and with LAPACK's
// unblocked routines, because the blocked ones start goroutines and allocate.
type Factoring int

// The solvers take a second operand b, with the same axes but the last.
const (
	LogDet     Factoring = iota // log |det a|: −Inf if a is singular
	Cholesky                    // the lower triangular L with L·Lᵀ = (a + aᵀ)/2
	Solve                       // a⁻¹·b
	SolveLower                  // the same, reading only the lower triangle of a
	SolveUpper
)

func (f Factoring) String() string {
	return [...]string{"LogDet", "Cholesky", "Solve", "SolveLower", "SolveUpper"}[f]
}

// Shape checks that a is square, and that b suits it.
func (f Factoring) Shape(in []tensor.Shape) (tensor.Shape, error) {
	a, b := in[0], in[len(in)-1]
	switch last := len(a) - 1; {
	case last < 1 || a[last] != a[last-1]:
		return nil, fmt.Errorf("the shape is %v; want square matrices in the last two axes", a)
	case len(b) != len(a) || !dense.SameShape(a[:last], b[:last]):
		return nil, fmt.Errorf("the shapes are %v and %v; want (n, n) and (n, k), after the same leading axes: Broadcast one if it is shared", a, b)
	case f == LogDet:
		return a[:last-1], nil
	}
	return b, nil
}

// Bind works through the matrices one by one.
func (f Factoring) Bind(out *tensor.Dense, in []*tensor.Dense) Kernel {
	n := in[0].Shape()[in[0].Dims()-1]
	count := dense.Size(in[0].Shape()) / (n * n)
	a, result, pivots := make([]float64, n*n), make([]float64, dense.Size(out.Shape())/count), make([]int, n)
	return func() error {
		for i := range count {
			if dense.Read(a, in[0], i*len(a)); len(in) > 1 {
				dense.Read(result, in[1], i*len(result))
			}
			if !f.compute(result, a, pivots) {
				fault := map[bool]string{false: "singular", true: "not positive definite"}[f == Cholesky]
				return fmt.Errorf("matrix %d of %d is %s, so the result is %w", i+1, count, fault, dense.ErrNonFinite)
			}
			dense.Write(out, i*len(result), result)
		}
		return nil
	}
}

// compute overwrites a. For a solver, result holds b at first.
func (f Factoring) compute(result, a []float64, pivots []int) (ok bool) {
	var lapack gonum.Implementation
	n := len(pivots)
	k := len(result) / n
	switch f {
	case LogDet:
		lapack.Dgetf2(n, n, a, n, pivots)
		result[0] = 0
		for i := range n {
			result[0] += math.Log(math.Abs(a[i*n+i]))
		}
		return true
	case Cholesky:
		clear(result)
		for i := range n {
			for j := range i + 1 {
				result[i*n+j] = (a[i*n+j] + a[j*n+i]) / 2
			}
		}
		return lapack.Dpotf2(blas.Lower, n, result, n)
	case Solve:
		if ok = lapack.Dgetf2(n, n, a, n, pivots); ok {
			lapack.Dgetrs(blas.NoTrans, n, k, a, n, pivots, result, k)
		}
		return ok
	case SolveLower:
		return lapack.Dtrtrs(blas.Lower, blas.NoTrans, blas.NonUnit, n, k, a, n, result, k)
	}
	return lapack.Dtrtrs(blas.Upper, blas.NoTrans, blas.NonUnit, n, k, a, n, result, k)
}

// Derivative gives, with y the result and g its gradient:
//
//	LogDet    g·a⁻ᵀ
//	Cholesky  the symmetric part of L⁻ᵀ·Φ(Lᵀ·g)·L⁻¹, where Φ keeps the lower triangle and halves the diagonal
//	solvers   h = a⁻ᵀ·g for b, and −h·yᵀ, within the triangle that is read, for a
func (f Factoring) Derivative(i int) Rule {
	return func(in []*Node, y, g *Node) *Node {
		a := in[0]
		switch f {
		case LogDet:
			return Map(vec.Mul, Broadcast(Reshape(g, append(g.Shape(), 1, 1)), a.Shape()), Transpose(Apply(Solve, a, Triangles(a, 0, 1, 0))))
		case Cholesky:
			left := func(x *Node) *Node { return Apply(SolveUpper, Transpose(y), x) }
			s := left(Transpose(left(Map(vec.Mul, MatMul(Transpose(y), g), Triangles(a, 1, 0.5, 0)))))
			return Affine(Map(vec.Add, s, Transpose(s)), 0.5, 0)
		}
		h := Apply(map[Factoring]Factoring{Solve: Solve, SolveLower: SolveUpper, SolveUpper: SolveLower}[f], Transpose(a), g)
		if i == 1 {
			return h
		}
		grad := Affine(MatMul(h, Transpose(y)), -1, 0)
		if f == Solve {
			return grad
		}
		below := map[bool]float64{true: 1}[f == SolveLower]
		return Map(vec.Gate, grad, Triangles(a, below, 1, 1-below))
	}
}

// Triangles is a constant shaped as like, whose matrices hold one value below the diagonal, one on it and one above.
func Triangles(like *Node, below, on, above float64) *Node {
	if failed := FirstFailed(like); failed != nil {
		return failed
	}
	shape := like.Shape()
	if len(shape) < 2 || !dense.IsFloat(like.Dtype()) {
		return Fail(like, fmt.Errorf("the operand is %v %v; want matrices of floats in the last two axes", like.Dtype(), shape))
	}
	one := slices.Repeat([]int{1}, len(shape))
	copy(one[len(one)-2:], shape[len(one)-2:])
	items, cols := make([]float64, dense.Size(one)), shape[len(shape)-1]
	for at := range items {
		items[at] = [...]float64{above, on, below}[1+cmp.Compare(at/cols, at%cols)]
	}
	return Broadcast(Constant(like.Graph(), dense.From(like.Dtype(), items, one...)), shape)
}
