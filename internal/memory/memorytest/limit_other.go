//go:build !linux || race

package memorytest

import "testing"

// Limit skips the test: only Linux limits the address space, and the race detector needs all of it.
func Limit(t *testing.T, _ uint64, _ func()) { t.Skip("needs Linux, without the race detector") }
