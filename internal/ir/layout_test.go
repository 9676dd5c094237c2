package ir_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/reef/reef/internal/ir"
)

func items(l ir.Layout) []int {
	places := make([]int, l.Size())
	for i := range places {
		places[i] = l.At(i)
	}
	return places
}

// randomView rearranges size items: it reshapes, then slices, transposes and stretches, each by chance.
func randomView(rng *rand.Rand, size int) ir.Layout {
	var shape []int
	for range 2 {
		n := 1 + rng.IntN(size)
		for size%n != 0 {
			n--
		}
		shape, size = append(shape, n), size/n
	}
	l := ir.Contiguous(append(shape, size))
	if rng.IntN(2) == 0 {
		axis, step := rng.IntN(3), 1+rng.IntN(2)
		from := rng.IntN(l.Shape[axis])
		l = l.Slice(axis, from, 1+rng.IntN(1+(l.Shape[axis]-from-1)/step), step)
	}
	if rng.IntN(3) == 0 {
		l = l.Transpose(rng.Perm(3))
	}
	if axis := slices.Index(l.Shape, 1); axis >= 0 && rng.IntN(2) == 0 {
		shape := slices.Clone(l.Shape)
		shape[axis] = 3
		l = l.Broadcast(shape)
	}
	return l
}

// Each law is checked against the list of the items that a layout picks.
func TestLayoutLaws(t *testing.T) {
	const size = 72
	rng, composed, cut := rand.New(rand.NewPCG(1, 2)), 0, 0
	for range 3000 {
		l := randomView(rng, size)
		picked := items(l)
		if !slices.Equal(items(l.Merged()), picked) {
			t.Fatalf("%v merges to %v", l, l.Merged())
		}
		if l.Offset+l.Reach() != slices.Max(picked)+1 {
			t.Fatalf("%v reaches %d", l, l.Reach())
		}
		if l.Distinct() != (len(slices.Compact(slices.Sorted(slices.Values(picked)))) == len(picked)) {
			t.Fatalf("%v is distinct: %v", l, l.Distinct())
		}
		parts := l.Parts(size)
		for i, at := range picked {
			if i/(len(picked)/parts) != at/(size/parts) {
				t.Fatalf("item %d of %v lies outside its part of %d", i, l, parts)
			}
		}
		cut += min(parts-1, 1)

		outer := randomView(rng, l.Size())
		both, ok := l.Then(outer)
		if !ok {
			continue
		}
		composed++
		for i, at := range items(outer) {
			if both.At(i) != picked[at] {
				t.Fatalf("%v and then %v is not %v", l, outer, both)
			}
		}
	}
	if composed < 1500 || cut < 1000 {
		t.Errorf("only %d layouts composed, and %d could be cut", composed, cut)
	}
}
