package vec

import "unsafe"

// Large is make for a table of many megabytes that will be filled. It asks for huge pages,
// since taking small ones from the system one by one can cost more than filling them.
func Large[T Float | int32](n int) []T {
	s := make([]T, n)
	if bytes := n * int(unsafe.Sizeof(T(0))); bytes >= 16<<20 {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), bytes))
	}
	return s
}
