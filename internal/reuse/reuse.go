// Package reuse lends values that are costly to make, such as compiled functions, to one goroutine at a time.
package reuse

import (
	"runtime"
	"sync"
)

// A Pool makes a new value when all of its values are in use, up to one for each processor. Unlike sync.Pool it never
// drops one.
type Pool[T any] struct {
	create func() T
	lent   chan struct{} // holds one item for each value in use

	lock sync.Mutex
	idle []T
}

// New returns an empty pool.
func New[T any](create func() T) *Pool[T] {
	return &Pool[T]{create: create, lent: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

// Get lends the most recently returned value, or a new one. It blocks while as many values are in use as there are
// processors.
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
