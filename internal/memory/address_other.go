//go:build !linux

package memory

import "math"

// unmappedBytes returns +Inf, because the limit on address space is read only on Linux.
func unmappedBytes() float64 { return math.Inf(1) }
