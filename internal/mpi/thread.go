package mpi

import "runtime"

// onOneThread calls first, and returns the function that calls last on the same thread of the operating system. MPI must end on the thread that started it.
func onOneThread(first, last func()) (stop func()) {
	turn := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		first()
		turn <- struct{}{}
		<-turn
		last()
		close(turn)
	}()
	<-turn
	return func() {
		turn <- struct{}{}
		<-turn
	}
}
