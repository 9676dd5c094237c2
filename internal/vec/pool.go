package vec

import (
	"math/bits"
	"sync"
	"unsafe"
)

// A pool is a free list. Unlike sync.Pool it never drops an item, so a warm caller never allocates.
type pool[V any] struct {
	sync.Mutex
	free []*V
}

func (p *pool[V]) get() *V {
	p.Lock()
	defer p.Unlock()
	if len(p.free) == 0 {
		return new(V)
	}
	v := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return v
}

// put zeroes v, so that the pool keeps nobody's data alive.
func (p *pool[V]) put(v *V) {
	*v = *new(V)
	p.Lock()
	defer p.Unlock()
	p.free = append(p.free, v)
}

// typedPool holds a pool for each instance of a generic type.
type typedPool[Single, Double any] struct {
	single pool[Single]
	double pool[Double]
}

func poolOf[V, Single, Double any](p *typedPool[Single, Double]) *pool[V] {
	if match, ok := any(&p.single).(*pool[V]); ok {
		return match
	}
	return any(&p.double).(*pool[V])
}

// scratch[k] holds free blocks of 2ᵏ bytes. Go aligns such a block to its size, up to a page.
var scratch [64]struct {
	sync.Mutex
	free []unsafe.Pointer
}

// Borrow returns n items of scratch space, with arbitrary contents. Hand it back with Return.
func Borrow[T Float](n int) []T {
	size := int(unsafe.Sizeof(T(0)))
	k := bits.Len(uint(max(n*size, 64) - 1))
	class := &scratch[k]
	class.Lock()
	defer class.Unlock()
	if len(class.free) == 0 {
		return make([]T, n, 1<<k/size)
	}
	block := class.free[len(class.free)-1]
	class.free = class.free[:len(class.free)-1]
	return unsafe.Slice((*T)(block), 1<<k/size)[:n]
}

// Return hands back what Borrow gave.
func Return[T Float](s []T) {
	class := &scratch[bits.Len(uint(cap(s))*uint(unsafe.Sizeof(T(0)))-1)]
	class.Lock()
	defer class.Unlock()
	class.free = append(class.free, unsafe.Pointer(unsafe.SliceData(s)))
}
