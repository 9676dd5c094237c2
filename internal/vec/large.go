package vec

import "unsafe"

// Large allocates a slice that may take megabytes and that the caller will fill. It asks for huge pages: faulting in
// small pages one by one can cost more than filling them, and they map unevenly onto the L2 cache.
func Large[T Float | int32](n int) []T {
	const page = 2 << 20
	size := int(unsafe.Sizeof(T(0)))
	if n*size < page {
		return make([]T, n)
	}
	s := make([]T, n+page/size)
	s = s[int(-uintptr(unsafe.Pointer(&s[0]))%page)/size:][:n:n]
	adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), n*size))
	return s
}

// Line is the size of a cache line in bytes.
const Line = 64

// Prefetch asks the processor to bring the given number of cache lines, from start on, into the L2 cache. It does not
// wait for them, and the addresses need not be valid.
func Prefetch(start *byte, lines int) { active.f32.prefetch(start, lines) }
