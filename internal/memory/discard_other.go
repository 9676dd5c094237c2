//go:build !linux

package memory

// release leaves the pages to the collector outside Linux.
func release([]byte) {}
