package memory

import (
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// unmappedBytes is what RLIMIT_AS leaves of the address space.
func unmappedBytes() float64 {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_AS, &limit); err != nil || limit.Cur == unix.RLIM_INFINITY {
		return math.Inf(1)
	}
	var pages float64 // stays 0 without /proc
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &pages)
	return float64(limit.Cur) - pages*float64(os.Getpagesize())
}
