// Package reuse lends values that are costly to make, such as compiled functions, to one goroutine at a time.
package reuse

import (
	"runtime"
	"sync"
)

// A Pool makes a value when all that it has are lent, up to one for each processor. Unlike sync.Pool it never drops one.
type Pool[T any] struct {
	create func() T
	lent   chan struct{} // an item for each

	lock sync.Mutex
	idle []T
}

// New returns an empty pool.
func New[T any](create func() T) *Pool[T] {
	return &Pool[T]{create: create, lent: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

// Get lends the value that came back last. It waits while every processor has one.
func (p *Pool[T]) Get() T {
	p.lent <- struct{}{}
	p.lock.Lock()
	defer p.lock.Unlock()
	if len(p.idle) == 0 {
		return p.create()
	}
	last := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return last
}

// Put takes a value back.
func (p *Pool[T]) Put(value T) {
	p.lock.Lock()
	p.idle = append(p.idle, value)
	p.lock.Unlock()
	<-p.lent
}
