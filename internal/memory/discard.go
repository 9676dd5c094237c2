package memory

import "unsafe"

// piece is the unit, in bytes, in which Discard releases memory. It is a multiple of the page size, huge pages
// included.
const piece = 2 << 20

// Discard returns the memory of s[:to] to the operating system as far as it can, and leaves those items arbitrary. It
// is for a slice that is read once, from front to back: an earlier call has dealt with s[:from].
func Discard[T any](s []T, from, to int) {
	size := int(unsafe.Sizeof(*new(T)))
	start := unsafe.Pointer(unsafe.SliceData(s))
	lead := int(-uintptr(start) % piece)
	boundary := func(item int) int { return lead + max(0, item*size-lead)/piece*piece }
	first, end := boundary(from), boundary(to)
	if first < end {
		release(unsafe.Slice((*byte)(start), len(s)*size)[first:end])
	}
}
