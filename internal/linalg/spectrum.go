package linalg

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/vec"
)

const epsilon = 0x1p-52

// A Spectrum holds all eigenvalues of a symmetric n×n matrix, and can form its leading eigenvectors on request.
//
// It uses the symmetric QR algorithm (Golub and Van Loan, section 8.3). That algorithm spends most of its time
// multiplying its reflections and rotations together to form all n eigenvectors. A Spectrum stores them instead, in
// about 3n² numbers, so that k vectors cost k/n of that time. The method does not need the eigenvalues to be well
// separated.
type Spectrum struct {
	Values []float64 // largest first

	places      []int      // the position of each of Values on the final diagonal
	reflections *mat.Dense // row i starts with the i items of v, for I − vvᵀ
	sweeps      []sweep
}

// A sweep rotates the coordinates first and first+1, then first+1 and first+2, and so on.
type sweep struct {
	first     int
	rotations []rotation
}

type rotation struct{ cos, sin float64 }

// NewSpectrum computes the eigenvalues of a. It fails if a is not finite, or if the iteration does not converge.
func NewSpectrum(a *mat.SymDense) (_ *Spectrum, ok bool) {
	s := &Spectrum{reflections: mat.DenseCopyOf(a)}
	items := s.reflections.RawMatrix().Data
	if !dense.Finite(vec.Sum(items)) {
		return nil, false
	}
	size := max(floats.Norm(items, math.Inf(1)), 1e-300)
	vec.Affine(items, items, 1/size, 0) // so that squares neither overflow nor vanish
	diagonal, beside := tridiagonalise(s.reflections)
	if s.sweeps, ok = diagonalise(diagonal, beside); !ok {
		return nil, false
	}
	s.places = dense.Spaced(len(diagonal), len(diagonal))
	slices.SortStableFunc(s.places, func(i, j int) int { return cmp.Compare(diagonal[j], diagonal[i]) })
	for _, place := range s.places {
		s.Values = append(s.Values, size*diagonal[place])
	}
	return s, true
}

// tridiagonalise reduces a to tridiagonal form by Householder reflections, and returns the diagonal and the
// subdiagonal. It takes the rows of the lower triangle from the last up, and overwrites each with the vector of its
// reflection.
func tridiagonalise(a *mat.Dense) (diagonal, beside []float64) {
	n, _ := a.Dims()
	beside, scratch := make([]float64, n-1), make([]float64, n)
	for i := n - 1; i > 0; i-- {
		v, w := a.RawRowView(i)[:i], scratch[:i]
		length := math.Sqrt(vec.Dot(v, v))
		if length < epsilon*epsilon {
			clear(v)
			continue
		}
		beside[i-1] = -math.Copysign(length, v[i-1])
		v[i-1] -= beside[i-1]
		vec.Affine(v, v, 1/math.Sqrt(length*math.Abs(v[i-1])), 0) // ‖v‖² = 2

		// (I − vvᵀ)·A·(I − vvᵀ) = A − vwᵀ − wvᵀ, where w = Av − (vᵀAv/2)·v.
		for r := range i {
			row := a.RawRowView(r)[:r+1]
			w[r] = vec.Dot(row, v[:r+1])
			vec.AddScaled(w[:r], row[:r], v[r])
		}
		vec.AddScaled(w, v, -vec.Dot(v, w)/2)
		for r := range i {
			row := a.RawRowView(r)[:r+1]
			vec.AddScaled(row, w[:r+1], -v[r])
			vec.AddScaled(row, v[:r+1], -w[r])
		}
	}
	return Diagonal(a), beside
}

// diagonalise overwrites d, the diagonal of a tridiagonal matrix, with the eigenvalues, which converge from the last
// up. e is the subdiagonal. It returns the rotations that it applied.
func diagonalise(d, e []float64) (sweeps []sweep, ok bool) {
	negligible := epsilon / 2 * max(floats.Norm(d, math.Inf(1)), floats.Norm(e, math.Inf(1)))
	for last := len(d) - 1; last > 0; {
		first := last
		for first > 0 && math.Abs(e[first-1]) > negligible {
			first--
		}
		switch {
		case first == last:
			last--
		case len(sweeps) > 30*len(d): // about two for each eigenvalue are usual
			return nil, false
		default:
			sweeps = append(sweeps, sweep{first, qrStep(d[first:last+1], e[first:last])})
		}
	}
	return sweeps, true
}

// qrStep is one implicit step with Wilkinson's shift. The first rotation makes a bulge, and the others chase it off the end.
func qrStep(d, e []float64) []rotation {
	n := len(e)
	half := (d[n-1] - d[n]) / 2
	shift := d[n] - e[n-1]*e[n-1]/(half+math.Copysign(math.Hypot(half, e[n-1]), half))
	rotations, x, bulge := make([]rotation, n), d[0]-shift, e[0]
	for i := range rotations {
		c, s, length := gonum.Implementation{}.Dlartg(x, bulge)
		rotations[i] = rotation{c, s}
		if i > 0 {
			e[i-1] = length
		}
		t := s*(d[i+1]-d[i]) + 2*c*e[i]
		d[i], d[i+1], e[i] = d[i]+s*t, d[i+1]-s*t, c*t-e[i]
		if i+1 < n {
			x, bulge, e[i+1] = e[i], s*e[i+1], c*e[i+1]
		}
	}
	return rotations
}

// Vectors returns the eigenvectors of the first k values, as columns. The item of largest size in each is positive.
func (s *Spectrum) Vectors(k int) *mat.Dense {
	n := len(s.Values)
	vectors := mat.NewDense(n, k, nil)
	for j, place := range s.places[:k] {
		vectors.Set(place, j, 1)
	}
	for _, sweep := range slices.Backward(s.sweeps) {
		for i, r := range slices.Backward(sweep.rotations) {
			r.undo(vectors.RawRowView(sweep.first+i), vectors.RawRowView(sweep.first+i+1))
		}
	}
	along := make([]float64, k)
	for i := range n {
		v := s.reflections.RawRowView(i)[:i]
		clear(along)
		for r, weight := range v {
			vec.AddScaled(along, vectors.RawRowView(r), weight)
		}
		for r, weight := range v {
			vec.AddScaled(vectors.RawRowView(r), along, -weight)
		}
	}
	signs, column := make([]float64, k), make([]float64, n)
	for j := range signs {
		mat.Col(column, j, vectors)
		signs[j] = math.Copysign(1, slices.Max(column)+slices.Min(column))
	}
	return ScaleColumns(vectors, signs)
}

func (r rotation) undo(x, y []float64) {
	y = y[:len(x)]
	for j := range x {
		x[j], y[j] = r.cos*x[j]-r.sin*y[j], r.sin*x[j]+r.cos*y[j]
	}
}
