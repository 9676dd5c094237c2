package vec

import "time"

// Peak measures the most multiply-adds per second that the product's kernel reaches on one core. It takes the best of
// many short runs, on operands that stay in the L1 cache.
func Peak[T Float]() (best float64) {
	const depth, calls, tries = 256, 500, 50
	k := kernelsOf[T]()
	c, a, b := make([]T, k.tileRows*k.tileCols), make([]T, k.tileRows*depth), make([]T, depth*k.tileCols)
	for range tries {
		start := time.Now()
		for range calls {
			k.strips[k.tileRows](&c[0], &a[0], &b[0], k.tileCols, depth, 1, k.tileCols, 0, 1, k.tileCols, depth, 1, false)
		}
		best = max(best, float64(calls*depth*len(c))/time.Since(start).Seconds())
	}
	return best
}
