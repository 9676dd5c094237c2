package vec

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

// Excess returns Σ max(0, x − y).
func Excess[T Float](x, y []T) float64 { return sumPairs(kernelsOf[T]().excess, x, y) }

// Above counts the items where x > y, or either is NaN.
func Above[T Float](x, y []T) int { return int(sumPairs(kernelsOf[T]().above, x, y)) }

func sumPairs[T Float](sum func(x, y []T) T, x, y []T) (total float64) {
	sameLength(x, y)
	for ; len(x) > sumBlock; x, y = x[sumBlock:], y[sumBlock:] {
		total += float64(sum(x[:sumBlock], y[:sumBlock]))
	}
	return total + float64(sum(x, y))
}

// Max returns the largest item: NaN if there is one, −Inf if there are none.
func Max[T Float](x []T) T { return kernelsOf[T]().max(x) }
