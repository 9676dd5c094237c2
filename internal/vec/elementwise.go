package vec

import "unsafe"

// A Func is an elementwise function of x, or of x and y. The transcendental ones
// are within 4 ulp, except that exp, and so sigmoid and softplus, return zero for
// results under twice the smallest normal number: subnormals slow a processor down.
//
// Sin and Cos use package math for angles beyond 2²⁰ in float32 and 2⁴⁰ in float64, and their plain twins use it for
// all angles. Near the zeros of those functions, the error of package math is small only in absolute terms. The twin of
// Pow is math.Pow, whose error in float64 grows with y.
type Func uint8

// The functions of Map. NaN comes through all but the comparisons.
const (
	Exp Func = iota
	Log
	Sqrt
	ReLU
	Sigmoid
	Softplus
	Tanh
	Log1p
	Expm1
	Sin
	Cos
	Erf
	Floor
	Ceil

	Add
	Sub
	Mul
	Div
	Maximum
	Minimum
	Greater // 1 where x > y, else 0
	Equal   // 1 where x = y, else 0
	Gate    // x where y > 0, else 0
	Pow

	funcs
)

var funcNames = [funcs]string{
	"Exp", "Log", "Sqrt", "ReLU", "Sigmoid", "Softplus", "Tanh", "Log1p", "Expm1", "Sin", "Cos", "Erf", "Floor", "Ceil",
	"Add", "Sub", "Mul", "Div", "Maximum", "Minimum", "Greater", "Equal", "Gate", "Pow",
}

func (f Func) String() string { return funcNames[f] }

// Map sets dst = f(x, y). A function of one argument ignores y. dst may be x or y.
func Map[T Float](f Func, dst, x, y []T) {
	if f < Add {
		y = x
	}
	sameLength(dst, x, y)
	kernelsOf[T]().maps[f](dst, x, y)
}

// Kernel returns the function behind Map. Its caller must check the lengths, and must pass y even if f ignores it.
func Kernel[T Float](f Func) func(dst, x, y []T) { return kernelsOf[T]().maps[f] }

// Fill sets every item of dst to a.
func Fill[T Float](dst []T, a T) { kernelsOf[T]().fill(dst, a) }

// Affine sets dst = a·x + b.
func Affine[T Float](dst, x []T, a, b T) {
	sameLength(dst, x)
	kernelsOf[T]().affine(dst, x, a, b)
}

// AddScaled adds a·x to dst.
func AddScaled[T Float](dst, x []T, a T) {
	sameLength(dst, x)
	kernelsOf[T]().addScaled(dst, x, a)
}

// AddSquare adds weight·(x − centre)² to sum.
func AddSquare[T Float](sum, x []T, centre, weight T) {
	sameLength(sum, x)
	kernelsOf[T]().addSquare(sum, x, centre, weight)
}

// Distances sets dst = max(0, norm + norms + products). These are the squared distances from a point a to points bᵢ if
// norm = ‖a‖², norms[i] = ‖bᵢ‖² and products[i] = −2·a·bᵢ.
func Distances[T Float](dst, products, norms []T, norm T) {
	sameLength(dst, products, norms)
	kernelsOf[T]().distances(dst, products, norms, norm)
}

// MaxDoublings is the most doublings that AddExps takes. Each one about doubles the error of a term; the sum stays
// within 4 ulp, and the slope within 6.
const MaxDoublings = 3

// AddExps adds exp(a·x), exp(2a·x), exp(4a·x), … to sum, and their derivatives in x to slope.
// It takes one exponential, and squares it for each doubling.
func AddExps[T Float](sum, slope, x []T, a T, doublings int) {
	sameLength(sum, slope, x)
	kernelsOf[T]().addExps[doublings](sum, slope, x, a)
}

// Convert copies src to dst, changing the element type.
func Convert[D, S Float](dst []D, src []S) {
	dst = dst[:len(src)]
	if single[S]() && !single[D]() {
		done := len(src) - kernelsOf[D]().widen(dst, *(*[]float32)(unsafe.Pointer(&src)))
		dst, src = dst[done:], src[done:]
	}
	for i, v := range src {
		dst[i] = D(v)
	}
}
