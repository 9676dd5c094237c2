package op

import (
	"fmt"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

// The operations in this file work on the matrices in the last two axes. In the formulas of their gradients, y is the
// result and g is its gradient.

// checkSquare returns a failed node unless a holds square matrices.
func checkSquare(code ir.Code, a *Node) *Node {
	s := ShapeOf(a)
	if len(s) < 2 || s[len(s)-1] != s[len(s)-2] {
		return Fail(a, fmt.Errorf("%v: the shape is %v; want square matrices in the last two axes", code, s))
	}
	return nil
}

// LogDet returns log |det a|, whose shape lacks the last two axes of a. Its gradient is g·a⁻ᵀ.
func LogDet(a *Node) *Node {
	failed := checkSquare(ir.LogDet, a)
	if failed != nil {
		return failed
	}
	return unary(ir.Operation{Code: ir.LogDet}, a.Shape()[:a.Dims()-2], a, func(in []*Node, _, g *Node) *Node {
		return mul(Broadcast(Reshape(g, append(g.Shape(), 1, 1)), in[0].Shape()), Transpose(Solve(ir.Solve, in[0], Identity(in[0]))))
	})
}

// Cholesky is the lower triangular L with L·Lᵀ = (a + aᵀ)/2. Its gradient is the symmetric
// part of L⁻ᵀ·Φ(Lᵀ·g)·L⁻¹, where Φ keeps the lower triangle and halves the diagonal.
func Cholesky(a *Node) *Node {
	failed := checkSquare(ir.Cholesky, a)
	if failed != nil {
		return failed
	}
	return unary(ir.Operation{Code: ir.Cholesky}, a.Shape(), a, func(_ []*Node, y, g *Node) *Node {
		left := func(x *Node) *Node { return Solve(ir.SolveUpper, Transpose(y), x) }
		phi := Affine(Map(vec.Add, Triangle(y, 0), Triangle(y, -1)), 0.5, 0)
		return symmetricPart(left(Transpose(left(mul(MatMul(Transpose(y), g), phi)))))
	})
}

func symmetricPart(a *Node) *Node { return Affine(Map(vec.Add, a, Transpose(a)), 0.5, 0) }

// Solve returns a⁻¹·b. solver is ir.Solve, ir.SolveLower or ir.SolveUpper. The gradient of b is h = a⁻ᵀ·g, and that of
// a is −h·yᵀ, restricted to the triangle that the solver reads.
func Solve(solver ir.Code, a, b *Node) *Node {
	failed := checkSquare(solver, a)
	if failed != nil {
		return failed
	}
	s, t := a.Shape(), ShapeOf(b)
	if len(s) != len(t) || !dense.SameShape(s[:len(s)-1], t[:len(s)-1]) {
		return Fail(b, fmt.Errorf("%v: the shapes are %v and %v; want (n, n) and (n, k), after the same leading axes: Broadcast one if it is shared", solver, s, t))
	}
	transposed := map[ir.Code]ir.Code{ir.Solve: ir.Solve, ir.SolveLower: ir.SolveUpper, ir.SolveUpper: ir.SolveLower}[solver]
	derivative := func(i int) Rule {
		return func(in []*Node, y, g *Node) *Node {
			h := Solve(transposed, Transpose(in[0]), g)
			if i == 1 {
				return h
			}
			grad := Affine(MatMul(h, Transpose(y)), -1, 0)
			switch solver {
			case ir.SolveLower:
				return Tril(grad, 0)
			case ir.SolveUpper:
				return Triu(grad)
			}
			return grad
		}
	}
	return apply(primitive{Operation: ir.Operation{Code: solver}, derivative: derivative}, b.Shape(), a, b)
}

// Tril keeps the items (i, j) with j ≤ i + k, and zeroes the rest.
func Tril(x *Node, k int) *Node { return Map(vec.Gate, x, Triangle(x, k)) }

// Triu zeroes the items below the diagonal.
func Triu(x *Node) *Node { return Select(Triangle(x, -1), Filled(x, 0, ShapeOf(x)), x) }

// halves splits the result of a factorisation, which stacks two matrices, after the first upperRows rows.
func halves(both *Node, upperRows int) (upper, lower *Node) {
	failed := FirstFailed(both)
	if failed != nil {
		return failed, failed
	}
	axis := both.Dims() - 2
	return Slice(both, axis, 0, upperRows, 1), Slice(both, axis, upperRows, both.Shape()[axis]-upperRows, 1)
}

// Eigen decomposes (a + aᵀ)/2 = V·diag(λ)·Vᵀ. It returns λ as a row. The gradient is the symmetric part
// of V·(diag(g_λ) + F∘(Vᵀ·g_V))·Vᵀ, where Fᵢⱼ = 1/(λⱼ − λᵢ), or 0 if the two are equal.
func Eigen(a *Node) (vectors, values *Node) {
	failed := checkSquare(ir.Eigen, a)
	if failed != nil {
		return failed, failed
	}
	square, packed := a.Shape(), a.Shape()
	n := square[len(square)-1]
	packed[len(packed)-2]++
	return halves(unary(ir.Operation{Code: ir.Eigen}, packed, a, func(_ []*Node, y, g *Node) *Node {
		v, lambda := halves(y, n)
		gradV, gradLambda := halves(g, n)
		lambda = Broadcast(lambda, square)
		gaps := Map(vec.Sub, lambda, Transpose(lambda))
		tied := Map(vec.Equal, gaps, Filled(y, 0, square))
		turning := Select(tied, Filled(y, 0, square), Map(vec.Div, MatMul(Transpose(v), gradV), Map(vec.Add, gaps, tied)))
		inner := Map(vec.Add, Map(vec.Gate, Broadcast(gradLambda, square), Identity(v)), turning)
		return symmetricPart(MatMul(MatMul(v, inner), Transpose(v)))
	}), n)
}

// QR factors matrices that have at least as many rows as columns. The gradient is (g_Q + Q·S)·R⁻ᵀ, where S is the
// symmetric matrix that has the lower triangle of R·g_Rᵀ − g_Qᵀ·Q.
func QR(a *Node) (q, r *Node) {
	packed := a.Shape()
	rows := packed[len(packed)-2]
	packed[len(packed)-2] += packed[len(packed)-1]
	return halves(unary(ir.Operation{Code: ir.QR}, packed, a, func(_ []*Node, y, g *Node) *Node {
		q, r := halves(y, rows)
		gradQ, gradR := halves(g, rows)
		m := Map(vec.Sub, MatMul(r, Transpose(gradR)), MatMul(Transpose(gradQ), q))
		s := Map(vec.Add, Tril(m, 0), Transpose(Tril(m, -1)))
		return Transpose(Solve(ir.SolveUpper, r, Transpose(Map(vec.Add, gradQ, MatMul(q, s)))))
	}), rows)
}
