package vec

import "github.com/reef/reef/internal/parallel"

// sumBlock is how many items are added in their own precision before the total moves to float64.
const sumBlock = 2048

// Sum returns Σ x.
func Sum[T Float](x []T) (total float64) {
	sum := kernelsOf[T]().sum
	for ; len(x) > sumBlock; x = x[sumBlock:] {
		total += float64(sum(x[:sumBlock]))
	}
	return total + float64(sum(x))
}

// Dot returns Σ x·y.
func Dot[T Float](x, y []T) float64 { return sumPairs(kernelsOf[T]().dot, x, y) }

// A squaring is the parallel task of SquaredNorm. It sums the squares of each part of x.
type squaring[T Float] struct {
	x    []T
	sums []float64
}

var squarings typedPool[squaring[float32], squaring[float64]]

// SquaredNorm returns Σ x². It splits a long x among the threads in the same way as Update, so that each thread finds
// its part in its cache.
func SquaredNorm[T Float](x []T) float64 {
	if len(x) <= updateGrain {
		return Dot(x, x)
	}
	jobs := poolOf[squaring[T]](&squarings)
	job := jobs.get()
	defer jobs.put(job)
	*job = squaring[T]{x, Borrow[float64](parallel.Parts(len(x), updateGrain))}
	defer Return(job.sums)
	parallel.For(len(job.sums), job)
	return Sum(job.sums)
}

func (s *squaring[T]) Do(part int) {
	from, to := parallel.Span(part, len(s.x), updateGrain)
	s.sums[part] = Dot(s.x[from:to], s.x[from:to])
}

// Excess returns Σ max(0, x − y).
func Excess[T Float](x, y []T) float64 { return sumPairs(kernelsOf[T]().excess, x, y) }

// Above counts the items where x > y, or either is NaN.
func Above[T Float](x, y []T) int { return int(sumPairs(kernelsOf[T]().above, x, y)) }

// SpareIndices is how many items IndicesAbove may overwrite past the indices that it finds.
const SpareIndices = 16

// IndicesAbove writes the indices of the items that Above counts to dst, and returns how many they are.
// The caller must see to it that dst has room for those and for SpareIndices more.
func IndicesAbove[T Float](dst []int32, x, y []T) int {
	sameLength(x, y)
	return kernelsOf[T]().indicesAbove(dst, x, y)
}

func indicesAbove[T Float](dst []int32, x, y []T) (n int) {
	for i, floor := range y[:len(x)] {
		dst[n] = int32(i)
		above := 1
		if x[i] <= floor { // this form needs no branch
			above = 0
		}
		n += above
	}
	return n
}

func sumPairs[T Float](sum func(x, y []T) T, x, y []T) (total float64) {
	sameLength(x, y)
	for ; len(x) > sumBlock; x, y = x[sumBlock:], y[sumBlock:] {
		total += float64(sum(x[:sumBlock], y[:sumBlock]))
	}
	return total + float64(sum(x, y))
}

// Max returns the largest item: NaN if there is one, −Inf if there are none.
func Max[T Float](x []T) T { return kernelsOf[T]().max(x) }
