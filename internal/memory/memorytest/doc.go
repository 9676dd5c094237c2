// Package memorytest makes memory scarce for a test.
package memorytest
