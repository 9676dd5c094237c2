package selection

import (
	"container/heap"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Lazy makes the picks of Greedy with far fewer gains (Minoux 1978). It relies on f being submodular:
// an old gain then bounds the new one, so only the leader needs computing again. If it sees a gain rise, it fails.
type Lazy struct {
	bounds bounds
}

// Maximize lists the picks in the order of picking.
func (l *Lazy) Maximize(f Function, picks []int, _ *rand.Rand) error {
	if err := checkProblem(f, picks); err != nil {
		return err
	}
	f.Reset()
	l.bounds = slices.Grow(l.bounds[:0], f.Len())
	largest := 0.0
	for j := range f.Len() {
		gain, err := finiteGain(f, j)
		if err != nil {
			return err
		}
		l.bounds, largest = append(l.bounds, bound{gain, j, 0}), max(largest, math.Abs(gain))
	}
	heap.Init(&l.bounds)
	for round := range picks {
		top := &l.bounds[0]
		for top.round < round {
			gain, err := finiteGain(f, top.item)
			if err != nil {
				return err
			}
			if gain > top.gain+1e-6*largest {
				return fmt.Errorf("selection: the gain of item %d rose from %g to %g, so the function is not submodular; use the greedy maximiser, not the lazy one", top.item, top.gain, gain)
			}
			top.gain, top.round = gain, round
			heap.Fix(&l.bounds, 0)
		}
		picks[round] = top.item
		f.Add(top.item)
		heap.Pop(&l.bounds)
	}
	return nil
}

// A bound is the gain that an item had in some round.
type bound struct {
	gain        float64
	item, round int
}

// bounds is a heap with the largest gain on top and, in a tie, the lowest index.
type bounds []bound

func (b *bounds) Len() int      { return len(*b) }
func (b *bounds) Swap(i, j int) { (*b)[i], (*b)[j] = (*b)[j], (*b)[i] }
func (b *bounds) Push(x any)    { *b = append(*b, x.(bound)) }

func (b *bounds) Less(i, j int) bool {
	x, y := (*b)[i], (*b)[j]
	return x.gain > y.gain || x.gain == y.gain && x.item < y.item
}

// Pop returns nothing, which would allocate.
func (b *bounds) Pop() any {
	*b = (*b)[:len(*b)-1]
	return nil
}
