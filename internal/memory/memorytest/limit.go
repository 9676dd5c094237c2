//go:build linux && !race

package memorytest

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

const childMark = "REEF_MEMORYTEST"

// Limit runs test in a new process that may map only the given number of further bytes, as under ulimit -v. The call
// must be the whole body of a top-level test.
func Limit(t *testing.T, bytes uint64, test func()) {
	t.Helper()
	if os.Getenv(childMark) == "" {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), childMark+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v:\n%.3000s", err, output)
		}
		return
	}
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		t.Fatal(err)
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		t.Fatal(err)
	}
	limit := pages*uint64(os.Getpagesize()) + bytes
	if err := unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit}); err != nil {
		t.Fatal(err)
	}
	test()
}
