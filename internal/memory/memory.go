// Package memory says how much memory the process may still take. Go cannot recover from a failed
// allocation, so code that takes a size from a file or a setting asks here first.
package memory

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// reserve is left for the runtime, which maps its heap 64 MB at a time, and for new threads.
const reserve = 192 << 20

// ErrShort marks the errors of this package.
var ErrShort = errors.New("not enough memory")

// Check returns an error if the process cannot take the given number of further bytes. In the error, what names their
// use, as in "100 rows of 9 columns", and remedy says how to need fewer. bytes is a float so that a product of sizes
// cannot overflow.
//
// The collector lets garbage grow as large as the live heap. So when a request is a large part of what is left, Check
// also lowers the runtime's soft memory limit to the real one.
func Check(bytes float64, what, remedy string) error {
	available, ceiling := measure()
	if bytes > available/8 {
		debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), int64(ceiling)))
	}
	if bytes > available {
		runtime.GC()
		available, _ = measure()
	}
	if bytes > available {
		return fmt.Errorf("%w for %s: %s needed, %s available; %s", ErrShort, what, size(bytes), size(available), remedy)
	}
	return nil
}

// large is the smallest request that Need checks, because a check costs some microseconds.
const large = 16 << 20

// Step is the description that Need gets for a compiled program's working memory, which grows with the batch.
const Step = "a compiled step"

// A Shortage is the error of Need.
type Shortage struct {
	error
	What string
}

func (s Shortage) Unwrap() error { return s.error }

// Need is Check for code that makes tensors and cannot return an error. It panics with a Shortage, which the public
// entry points recover and return unchanged.
func Need(bytes float64, what string) {
	if bytes < large {
		return
	}
	if err := Check(bytes, what, "use fewer rows at a time, or a smaller model"); err != nil {
		panic(Shortage{err, what})
	}
}

// Available returns the bytes that the process may still take: the least that the machine's memory, its
// cgroup and its limit on address space (ulimit -v) allow. Other processes are not counted.
func Available() float64 {
	available, _ := measure()
	return available
}

// measure returns the bytes available, and the most that the runtime may hold in all.
func measure() (available, ceiling float64) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	total := float64(samples[0].Value.Uint64())
	idle := float64(samples[1].Value.Uint64() + samples[2].Value.Uint64())
	unmapped := unmappedBytes() - reserve

	// One allocation comes from the idle heap or from a new mapping, and never from both.
	// The idle heap is fragmented, so only half of it is counted.
	available = min(physical()-reserve-(total-idle), max(unmapped, idle/2))
	return max(0, available), min(physical()-reserve, total+max(0, unmapped))
}

// physical is the machine's memory, or the cgroup's limit if that is less.
var physical = sync.OnceValue(func() float64 {
	least := float64(1 << 60)
	for _, limit := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := limit(); err == nil {
			least = min(least, float64(bytes))
		}
	}
	return least
})

func size(bytes float64) string {
	units := []string{"bytes", "kB", "MB", "GB", "TB", "PB"}
	for bytes >= 999.5 && len(units) > 1 {
		bytes, units = bytes/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", bytes, units[0])
}
