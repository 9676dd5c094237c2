package vec

import "unsafe"

// Large is make for a table that may have megabytes, and will be filled. It asks for huge pages: taking small ones
// from the system one by one can cost more than filling them, and they fall unevenly on the L2 cache.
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

// Line is the bytes in a line of the cache.
const Line = 64

// Prefetch asks for so many lines of memory, from start on, to be brought into the L2 cache. It does not wait for them, and they need not exist.
func Prefetch(start *byte, lines int) { active.f32.prefetch(start, lines) }
