package vec

import (
	"math"
	"math/rand/v2"
	"testing"
)

// everywhere runs a test on each instruction set of this processor, in both types.
func everywhere(t *testing.T, f32, f64 func(*testing.T)) {
	defer func(was instructionSet) { active = was }(active)
	for _, active = range supported {
		t.Run(active.name+"/float32", f32)
		t.Run(active.name+"/float64", f64)
	}
}

const sentinel, fence = -12345, 40

// fenced returns n normal numbers at an odd address, and fails the test if their neighbours change.
func fenced[T Float](t *testing.T, rng *rand.Rand, n int) []T {
	all := make([]T, n+2*fence+1)
	for i := range all {
		all[i] = sentinel
	}
	inner := all[fence+1:][:n:n]
	for i := range inner {
		inner[i] = T(rng.NormFloat64())
	}
	t.Cleanup(func() {
		for i, v := range all {
			if (i <= fence || i > fence+n) && v != sentinel {
				t.Errorf("item %d of a slice of %d was overwritten", i-fence-1, n)
				return
			}
		}
	})
	return inner
}

func epsilon[T Float]() float64 {
	if single[T]() {
		return 0x1p-23
	}
	return 0x1p-52
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// lengths cover every tail of every unrolling, and more than one block of a sum.
func lengths() []int {
	n := []int{255, 1000, 2*sumBlock + 3}
	for i := range 84 {
		n = append(n, i)
	}
	return n
}

func near[T Float](got, want, scale float64) bool {
	return math.Abs(got-want) <= 4*epsilon[T]()*scale
}

func TestScratchIsReusedAndKeptApart(t *testing.T) {
	a, b := Borrow[float32](100), Borrow[float32](100)
	if &a[0] == &b[0] {
		t.Error("two borrowers share a block")
	}
	Return(a)
	Return(b)
	if n := testing.AllocsPerRun(10, func() { Return(Borrow[float64](50)) }); n > 0 {
		t.Errorf("a warm Borrow allocates %v times", n)
	}
}
