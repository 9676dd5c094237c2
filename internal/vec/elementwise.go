package vec

// A Func is an elementwise function of x, or of x and y. The transcendental ones
// are within 4 ulp, except that exp, and so sigmoid and softplus, return zero for
// results under twice the smallest normal number: subnormals slow a processor down.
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
	Log1p // from here to Ceil, and Pow, have no assembly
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

// AddExp adds exp(a·x) to sum, and its derivative in x to slope.
func AddExp[T Float](sum, slope, x []T, a T) {
	sameLength(sum, slope, x)
	kernelsOf[T]().addExp(sum, slope, x, a)
}

// Convert copies src to dst, changing the element type.
func Convert[D, S Float](dst []D, src []S) {
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] = D(v)
	}
}
