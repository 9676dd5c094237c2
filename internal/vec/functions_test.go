package vec

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var samples = flag.Int("samples", 2000, "arguments that TestAccuracy draws from each range")

// A draw is a random x and y.
type draw func(rng *rand.Rand) (x, y float64)

func between(rng *rand.Rand, low, high float64) float64 { return low + (high-low)*rng.Float64() }

func uniform(low, high float64) draw {
	return func(rng *rand.Rand) (x, y float64) { return between(rng, low, high), 0 }
}

// around draws distances from centre on either side, whose logarithms to base 2 are uniform.
func around(centre, low, high float64) draw {
	return func(rng *rand.Rand) (x, y float64) {
		return centre + math.Copysign(math.Exp2(between(rng, low, high)), rng.NormFloat64()), 0
	}
}

// magnitudes draws the absolute values of d.
func magnitudes(d draw) draw {
	return func(rng *rand.Rand) (x, y float64) {
		x, y = d(rng)
		return math.Abs(x), y
	}
}

// rightAngles draws multiples of π/2, up to 2^high.
func rightAngles(high float64) draw {
	return func(rng *rand.Rand) (x, y float64) {
		n, _ := around(0, 0, high-1)(rng)
		return math.Round(n) * (math.Pi / 2), 0
	}
}

// faultyFMA detects Bochs 2.7, the emulator of AVX-512. Its float64 FMA gives 0 when some 64 bits
// cancel, as they can in reducing a multiple of π/2.
func faultyFMA() bool {
	const n = 0x1.337ac7ep29
	return math.FMA(n, halfPi[0], -float64(n*halfPi[0])) == 0
}

// powers draws x from bases, and a y that puts y·log x between low and high.
func powers[T Float](bases draw, low, high float64) draw {
	return func(rng *rand.Rand) (x, y float64) {
		x, _ = magnitudes(bases)(rng)
		return x, between(rng, low, high) / log(float64(T(x)))
	}
}

// An accuracy is a function's true value, the bound in ulp on its error, and where to test that.
type accuracy struct {
	f     Func
	truth func(x, y wide) wide
	bound float64
	draws []draw
}

func accuracies[T Float]() []accuracy {
	bottom, top := byType[T](-149, -1074), byType[T](127.99, 1023.99) // as powers of 2
	digits, angle := -math.Log2(epsilon[T]()), byType[T](20, 40)
	lowest, highest := math.Log(4*smallestNormal[T]()), top*math.Ln2
	small, moderate := around(0, bottom, 0), around(0, -digits, 3)
	angles := []draw{small, moderate, uniform(-8, 8), around(0, 0, angle), around(0, angle-1, angle)}
	if single[T]() || !faultyFMA() {
		angles = append(angles, rightAngles(angle))
	}
	unary := func(f func(x wide) wide) func(x, _ wide) wide { return func(x, _ wide) wide { return f(x) } }
	return []accuracy{
		{Exp, unary(wideExp), 3, []draw{moderate, uniform(lowest, highest)}},
		{Sigmoid, unary(wideSigmoid), 4, []draw{moderate, uniform(-20, 20), uniform(lowest, 50)}},
		{Softplus, func(x, _ wide) wide { return wideLog1p(wideExp(x)) }, 4, []draw{moderate, uniform(-20, 20), uniform(lowest, 50)}},
		{Tanh, unary(wideTanh), 3, []draw{small, moderate, uniform(-1, 1), uniform(-25, 25)}},
		{Expm1, unary(wideExpm1), 2, []draw{small, moderate, uniform(-1, 1), uniform(-50, highest)}},
		{Log1p, unary(wideLog1p), 2, []draw{small, uniform(-0.99, 2), magnitudes(around(0, -digits, top)), func(rng *rand.Rand) (x, y float64) {
			return math.Exp2(between(rng, -digits, 0)) - 1, 0
		}}},
		{Sin, func(x, _ wide) wide { return wideSine(x, 0) }, 2, angles},
		{Cos, func(x, _ wide) wide { return wideSine(x, 1) }, 2, angles},
		{Erf, unary(wideErf), 4, []draw{small, around(0, -digits, 0), uniform(-1, 1), uniform(-7, 7)}},
		{Pow, func(x, y wide) wide { return wideExp(y.mul(wideLog(x))) }, byType[T](1, 2), []draw{
			powers[T](uniform(0, 10), -5, 5),
			powers[T](uniform(1.01, 2), bottom*math.Ln2, highest),
			powers[T](around(1, -digits, -1), bottom*math.Ln2, highest-0.1),
			powers[T](around(0, bottom, top), bottom*math.Ln2, highest-0.1),
		}},
	}
}

func TestAccuracy(t *testing.T) { everywhere(t, testAccuracy[float32], testAccuracy[float64]) }

func testAccuracy[T Float](t *testing.T) {
	rng := seeded()
	dst, x, y := fenced[T](t, rng, *samples), make([]T, *samples), make([]T, *samples)
	for _, a := range accuracies[T]() {
		var worst float64
		for _, d := range a.draws {
			for i := range x {
				u, v := d(rng)
				x[i], y[i] = T(u), T(v)
			}
			Map(a.f, dst, x, y)
			for i, got := range dst {
				want := a.truth(exact(float64(x[i])), exact(float64(y[i])))
				miss := ulps(got, want)
				worst = max(worst, miss)
				if !(miss <= a.bound) && !excused(a.f, got, x[i], y[i]) {
					t.Fatalf("%v(%g, %g) = %g, which is %.3f ulp from %g", a.f, x[i], y[i], got, miss, want.high)
				}
			}
		}
		t.Logf("%v: %.3f ulp at worst", a.f, worst)
	}
}

// excused says whether got is package math's own answer in float64, from a plain twin, which promises no more.
// For a subnormal base that is math.Pow of the base scaled up, as math.Pow of the base itself is wrong.
func excused[T Float](f Func, got, x, y T) bool {
	plain := active.name == "go" && (f == Sin || f == Cos || f == Pow)
	if plain && !single[T]() && f == Pow && x > 0 && float64(x) < 0x1p-1022 && math.Abs(float64(y)) < 2 {
		return got == T(math.Pow(float64(x)*0x1p64, float64(y))*math.Exp2(-64*float64(y)))
	}
	return plain && !single[T]() && got == T(formulas[f](float64(x), float64(y)))
}

// identical tells 0 from −0, and takes all NaNs for one.
func identical[T Float](a, b T) bool {
	x, y := float64(a), float64(b)
	return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
}

// signed returns the values and their negatives.
func signed[T Float](values ...float64) (x []T) {
	for _, v := range values {
		x = append(x, T(v), T(-v))
	}
	return x
}

// pairs returns each x with each y.
func pairs[T Float](xs, ys []T) (x, y []T) {
	for _, a := range xs {
		x, y = append(x, slices.Repeat([]T{a}, len(ys))...), append(y, ys...)
	}
	return x, y
}

// checkExactly holds f to the very answers of package math.
func checkExactly[T Float](t *testing.T, f Func, x, y []T) {
	t.Helper()
	dst := fenced[T](t, seeded(), len(x))
	Map(f, dst, x, y)
	for i, got := range dst {
		want := T(formulas[f](float64(x[i]), float64(y[i])))
		if !identical(got, want) {
			t.Errorf("%v(%g, %g) = %g, want %g", f, x[i], y[i], got, want)
		}
	}
}

func TestSpecialValues(t *testing.T) {
	everywhere(t, testSpecialValues[float32], testSpecialValues[float64])
}

func testSpecialValues[T Float](t *testing.T) {
	check := func(f Func, x []T) { checkExactly(t, f, x, x) }
	least, largest := smallestNormal[T]()*epsilon[T](), byType[T](math.MaxFloat32, math.MaxFloat64)
	for _, f := range []Func{Tanh, Log1p, Expm1, Sin, Cos, Erf, Floor, Ceil} {
		check(f, signed[T](0, least, 3*least, 1000*least, math.Inf(1), math.NaN()))
	}
	check(Log1p, []T{-1, T(-1 - epsilon[T]()), -2, T(-largest)})
	check(Expm1, signed[T](byType[T](88.73, 709.79), 1e4, largest))
	check(Erf, signed[T](byType[T](4, 6), 7, 1e10, largest))
	check(Sin, signed[T](math.Pi/2, 3*math.Pi/2))
	check(Cos, signed[T](math.Pi, 2*math.Pi))

	whole := 1 / epsilon[T]() // from here on
	steps := signed[T](0.3, 0.5, 1-epsilon[T]()/2, 1, 1+epsilon[T](), 1.5, 2.5, whole-0.5, whole, whole+1, 0x1p31, 0x1p63, largest)
	check(Floor, steps)
	check(Ceil, steps)
}

func TestBoundedByOne(t *testing.T) {
	everywhere(t, testBoundedByOne[float32], testBoundedByOne[float64])
}

func testBoundedByOne[T Float](t *testing.T) {
	rng := seeded()
	x := make([]T, 5000)
	peaks := map[Func]draw{Sin: around(math.Pi/2, -30, -8), Cos: around(math.Pi, -30, -8), Erf: uniform(3, 7), Sigmoid: uniform(10, 50)}
	for _, f := range []Func{Sin, Cos, Erf, Sigmoid} {
		for i := range x {
			v, _ := peaks[f](rng)
			x[i] = T(v)
		}
		Map(f, x, x, nil)
		if slices.Min(x) < -1 || slices.Max(x) > 1 {
			t.Errorf("%v reaches from %g to %g", f, slices.Min(x), slices.Max(x))
		}
	}
}

func TestPow(t *testing.T) { everywhere(t, testPow[float32], testPow[float64]) }

func testPow[T Float](t *testing.T) {
	check := func(xs, ys []T) {
		x, y := pairs(xs, ys)
		checkExactly(t, Pow, x, y)
	}
	least, largest := smallestNormal[T]()*epsilon[T](), byType[T](math.MaxFloat32, math.MaxFloat64)
	whole, below, above := 1/epsilon[T](), 1-epsilon[T]()/2, 1+epsilon[T]()
	special := signed[T](0, 1, math.Inf(1), math.NaN())
	all := append(signed[T](least, 1e-30, 0.5, below, above, 1.5, 2, 3, whole-0.5, whole, whole+1, 2*whole-1, 2*whole, 0x1p64, largest), special...)
	check(special, all)
	check(all, signed[T](0, 0x1p80, largest, math.Inf(1), math.NaN()))
	check(all, []T{1})
	check([]T{-0.5, -3, T(-least), T(-largest)}, signed[T](least, 0.5, below, above, 2.5, whole-0.5)) // NaN
	check(signed[T](0.5, 2), signed[T](126, 127, 128, 149, 150, 151, 1022, 1023, 1024, 1074, 1076, whole+1, 2*whole))

	// Powers that T can hold come out exactly.
	var x, y, want []T
	for base := 2.0; base <= 300; base++ {
		for n, power := 1.0, base; power < 2*whole; n, power = n+1, power*base {
			x = append(x, T(base), T(-base), T(base*base), T(base/64))
			y = append(y, T(n), T(n), T(n/2), T(n))
			want = append(want, T(power), T(power*math.Pow(-1, n)), T(power), T(math.Ldexp(power, -6*int(n))))
		}
	}
	got := fenced[T](t, seeded(), len(x))
	Map(Pow, got, x, y)
	for i := range got {
		if got[i] != want[i] && !excused(Pow, got[i], x[i], y[i]) {
			t.Errorf("Pow(%g, %g) = %g, want %g", x[i], y[i], got[i], want[i])
		}
	}
}

func TestFarAngles(t *testing.T) { everywhere(t, testFarAngles[float32], testFarAngles[float64]) }

// One far angle must be noticed in any lane of any round, and in the tail.
func testFarAngles[T Float](t *testing.T) {
	far := signed[T](byType[T](0x1p20, 0x1p40)*(1+epsilon[T]()), 1e15, 1e22, byType[T](math.MaxFloat32, math.MaxFloat64), math.Inf(1))
	for _, f := range []Func{Sin, Cos} {
		checkExactly(t, f, far, far)
		for i := range 55 {
			x := make([]T, 55)
			x[i] = far[i%len(far)]
			checkExactly(t, f, x, x)
		}
	}
}

func TestItemsAreIndependent(t *testing.T) {
	everywhere(t, testItemsAreIndependent[float32], testItemsAreIndependent[float64])
}

// An item has the same result alone as among others, and when dst is x or y.
func testItemsAreIndependent[T Float](t *testing.T) {
	const n = 147
	rng := seeded()
	x, y, want := fenced[T](t, rng, n), fenced[T](t, rng, n), make([]T, n)
	for _, v := range signed[T](0, 1, 2, 1e-40, 100, 1e7, 1e30, math.Inf(1), math.NaN()) {
		x[rng.IntN(n)], y[rng.IntN(n)] = v, v
	}
	for f := range funcs {
		for i := range n {
			Map(f, want[i:i+1], x[i:i+1], y[i:i+1])
		}
		overX, overY := slices.Clone(x), slices.Clone(y)
		Map(f, overX, overX, y)
		Map(f, overY, x, overY)
		if !slices.EqualFunc(overX, want, identical) || !slices.EqualFunc(overY, want, identical) {
			t.Errorf("%v gives %g over x and %g over y, but %g item by item", f, overX, overY, want)
		}
		if testing.AllocsPerRun(2, func() { Map(f, want, x, y) }) > 0 {
			t.Errorf("%v allocates", f)
		}
	}
}

// BenchmarkMap gives the time of an item, in slices that stay in the nearest cache.
func BenchmarkMap(b *testing.B) {
	b.Run("float32", benchmarkMap[float32])
	b.Run("float64", benchmarkMap[float64])
}

func benchmarkMap[T Float](b *testing.B) {
	const n = 1024
	rng := seeded()
	dst, normal, positive := make([]T, n), make([]T, n), make([]T, n)
	for i := range n {
		normal[i], positive[i] = T(2*rng.NormFloat64()), T(rng.ExpFloat64())
	}
	for f := range funcs {
		x := normal
		if f == Log || f == Log1p || f == Sqrt || f == Pow {
			x = positive
		}
		b.Run(f.String(), func(b *testing.B) {
			for b.Loop() {
				Map(f, dst, x, normal)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/n, "ns/item")
		})
	}
}
