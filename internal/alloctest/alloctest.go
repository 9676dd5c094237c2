// Package alloctest counts allocations in tests.
package alloctest

import "testing"

// Warm returns how often a warm call of f allocates. Go counts for the whole process, where the runtime
// allocates now and then for itself, so this is the least of three counts: f's own show in every one.
func Warm(f func()) int {
	return int(min(testing.AllocsPerRun(1, f), testing.AllocsPerRun(1, f), testing.AllocsPerRun(1, f)))
}
