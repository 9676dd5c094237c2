// Package alloctest counts allocations in tests.
package alloctest

import "testing"

// Warm returns how many allocations a call of f makes after a warm-up call. Go counts allocations for the whole
// process, and the runtime makes a few of its own. So Warm takes the least of three counts, all of which include f's.
func Warm(f func()) int {
	return int(min(testing.AllocsPerRun(1, f), testing.AllocsPerRun(1, f), testing.AllocsPerRun(1, f)))
}
