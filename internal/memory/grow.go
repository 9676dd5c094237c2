package memory

import "unsafe"

// Grow returns s with capacity for more further items, or the error of Check. It triples the capacity where memory
// allows: that copies less often than append, and unused pages cost nothing because they are never touched. If it moves
// the items, it discards the old ones, so the caller must not read the old slice again.
func Grow[T any](s []T, more int, what, remedy string) ([]T, error) {
	if cap(s)-len(s) >= more {
		return s, nil
	}
	size := float64(unsafe.Sizeof(*new(T)))
	least := len(s) + more
	capacity := max(least, 3*len(s))
	if float64(capacity)*size > 1<<20 {
		if err := Check(float64(least+len(s)/8)*size, what, remedy); err != nil {
			return s, err
		}
		capacity = max(least+len(s)/8, min(capacity, int(Available()/2/size)))
	}
	grown := make([]T, len(s), capacity)
	for done := 0; done < len(s); {
		n := copy(grown[done:], s[done:min(done+piece, len(s))])
		Discard(s, done, done+n)
		done += n
	}
	return grown, nil
}
