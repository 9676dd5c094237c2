//go:build !linux

package memory

import "math"

// unmappedBytes knows no limit on the address space outside Linux.
func unmappedBytes() float64 { return math.Inf(1) }
