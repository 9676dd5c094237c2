package cpu

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
)

// A factoring is the workspace of a matrix factorisation or solve. It takes one matrix at a time, in float64 whatever
// the tensor's type. It uses LAPACK's unblocked routines, because the blocked ones start goroutines and allocate.
type factoring struct {
	gonum.Implementation
	rows, n   int
	a, result []float64 // for a solver, result holds the right-hand sides at first
	work      []float64
	pivots    []int
}

func bindFactoring(code ir.Code, out *tensor.Dense, in []*tensor.Dense) Kernel {
	shape := in[0].Shape()
	rows, n, count := shape[len(shape)-2], shape[len(shape)-1], ir.Size(shape[:len(shape)-2])
	f := &factoring{
		rows: rows, n: n, a: make([]float64, rows*n), result: make([]float64, ir.Size(out.Shape())/count),
		work: make([]float64, 3*n), pivots: make([]int, n),
	}
	return func() error {
		for i := range count {
			dense.Read(f.a, in[0], i*len(f.a))
			if len(in) > 1 {
				dense.Read(f.result, in[1], i*len(f.result))
			}
			if ok, fault := f.compute(code); !ok {
				return fmt.Errorf("matrix %d of %d is %s, so the result is %w", i+1, count, fault, dense.ErrNonFinite)
			}
			dense.Write(out, i*len(f.result), f.result)
		}
		return nil
	}
}

// compute factors or solves the matrix in f.a, which it overwrites, into f.result. If it fails, fault says what is
// wrong with the matrix.
func (f *factoring) compute(code ir.Code) (ok bool, fault string) {
	n, k := f.n, len(f.result)/f.n
	switch code {
	case ir.LogDet:
		f.logDet()
	case ir.Cholesky:
		f.lowerOfSymmetricPart()
		return f.Dpotf2(blas.Lower, n, f.result, n), "not positive definite"
	case ir.Solve:
		if !f.Dgetf2(n, n, f.a, n, f.pivots) {
			return false, "singular"
		}
		f.Dgetrs(blas.NoTrans, n, k, f.a, n, f.pivots, f.result, k)
	case ir.SolveLower:
		return f.Dtrtrs(blas.Lower, blas.NoTrans, blas.NonUnit, n, k, f.a, n, f.result, k), "singular"
	case ir.SolveUpper:
		return f.Dtrtrs(blas.Upper, blas.NoTrans, blas.NonUnit, n, k, f.a, n, f.result, k), "singular"
	case ir.Eigen:
		return f.eigen(), "not finite"
	case ir.QR:
		f.qr()
	}
	return true, ""
}

// logDet first scales each row by a power of two, so that elimination neither overflows nor meets subnormal numbers.
func (f *factoring) logDet() {
	twos, sum := 0, 0.0
	for row := range slices.Chunk(f.a, f.n) {
		_, exponent := math.Frexp(floats.Norm(row, math.Inf(1)))
		if exponent < -100 || exponent > 100 {
			twos += exponent
			for j, v := range row {
				row[j] = math.Ldexp(v, -exponent)
			}
		}
	}
	f.Dgetf2(f.n, f.n, f.a, f.n, f.pivots)
	for i := range f.n {
		fraction, exponent := math.Frexp(math.Abs(f.a[i*f.n+i]))
		twos, sum = twos+exponent-1, sum+math.Log(2*fraction)
	}
	f.result[0] = sum + float64(twos)*math.Ln2
}

func (f *factoring) lowerOfSymmetricPart() {
	clear(f.result)
	for i := range f.n {
		for j := range i + 1 {
			below, above := f.a[i*f.n+j], f.a[j*f.n+i]
			f.result[i*f.n+j] = below
			if below != above {
				f.result[i*f.n+j] = below/2 + above/2
			}
		}
	}
}

// eigen computes the eigenvectors and eigenvalues. It chooses each vector's sign so that its item of largest magnitude
// is positive.
func (f *factoring) eigen() bool {
	f.lowerOfSymmetricPart()
	n, vectors := f.n, f.result[:f.n*f.n]
	finite := !slices.ContainsFunc(vectors, func(v float64) bool { return !dense.Finite(v) })
	if !finite || !f.Dsyev(lapack.EVCompute, blas.Lower, n, vectors, n, f.result[n*n:], f.work, len(f.work)) {
		return false
	}
	for j := range n {
		largest := 0.0
		for i := range n {
			v := vectors[i*n+j]
			if math.Abs(v) > math.Abs(largest)*(1+1e-9) { // of items that tie but for rounding, the first
				largest = v
			}
		}
		scaleColumn(vectors, n, j, math.Copysign(1, largest))
	}
	return true
}

// qr computes Q and R, with the signs that make the diagonal of R positive.
func (f *factoring) qr() {
	n, q, r := f.n, f.result[:len(f.a)], f.result[len(f.a):]
	tau, work := f.work[:n], f.work[n:]
	f.Dgeqr2(f.rows, n, f.a, n, tau, work)
	copy(q, f.a)
	f.Dorg2r(f.rows, n, n, q, n, tau, work)
	clear(r)
	for i := range n {
		sign := math.Copysign(1, f.a[i*n+i])
		floats.ScaleTo(r[i*n+i:(i+1)*n], sign, f.a[i*n+i:(i+1)*n])
		scaleColumn(q, n, i, sign)
	}
}

func scaleColumn(m []float64, cols, j int, factor float64) {
	for at := j; at < len(m); at += cols {
		m[at] *= factor
	}
}
