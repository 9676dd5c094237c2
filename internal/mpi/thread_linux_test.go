package mpi

import (
	"runtime"
	"syscall"
	"testing"
)

func TestMPIEndsOnTheThreadThatStartedIt(t *testing.T) {
	var first, last int
	stop := onOneThread(func() { first = syscall.Gettid() }, func() { last = syscall.Gettid() })
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	stop()
	if first == 0 || last != first || last == syscall.Gettid() {
		t.Errorf("it starts on thread %d, and ends on %d", first, last)
	}
}
