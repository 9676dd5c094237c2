package graph_test

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/num/hyperdual"
)

// A number carries its derivatives along two directions, and the mixed second derivative.
// They go forwards, so the reference shares no code and no method with the graph.
type number = hyperdual.Number

var plus, minus, times = hyperdual.Add, hyperdual.Sub, hyperdual.Mul

func fixed(x float64) number  { return number{Real: x} }
func over(a, b number) number { return times(a, hyperdual.Inv(b)) }

func power(a, b number) number { return hyperdual.Exp(times(b, hyperdual.Log(a))) }
func root(x number) number     { return power(x, fixed(0.5)) }

func choose[T number | float64](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func truth(condition bool) number { return fixed(choose(condition, 1.0, 0)) }

// total adds by halves, so that its own rounding stays small.
func total(items []number) (sum number) {
	if len(items) > 16 {
		return plus(total(items[:len(items)/2]), total(items[len(items)/2:]))
	}
	for _, x := range items {
		sum = plus(sum, x)
	}
	return sum
}

func average(items []number) number { return over(total(items), fixed(float64(len(items)))) }

func mapItems[From, To number | float64](items []From, f func(From) To) []To {
	mapped := make([]To, len(items))
	for i, x := range items {
		mapped[i] = f(x)
	}
	return mapped
}

// An array is the reference's tensor, in row order.
type array struct {
	shape []int
	items []number
}

func volume(shape []int) int {
	size := 1
	for _, n := range shape {
		size *= n
	}
	return size
}

func zeroArray(shape ...int) array { return array{shape, make([]number, volume(shape))} }

// positions yields each index of a shape, in row order. It reuses the slice.
func positions(shape ...int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		i := make([]int, len(shape))
		for range volume(shape) {
			if !yield(i) {
				return
			}
			for axis := len(i) - 1; axis >= 0; axis-- {
				i[axis]++
				if i[axis] < shape[axis] {
					break
				}
				i[axis] = 0
			}
		}
	}
}

func tabulate(shape []int, item func(i []int) number) array {
	a := array{shape, make([]number, 0, volume(shape))}
	for i := range positions(shape...) {
		a.items = append(a.items, item(i))
	}
	return a
}

// offset reads the last axes of an index, and stretches those of length 1.
func offset(shape, i []int) (at int) {
	i = i[len(i)-len(shape):]
	for axis, n := range shape {
		if n > 1 {
			at = at*n + i[axis]
		}
	}
	return at
}

func (a array) rank() int          { return len(a.shape) }
func (a array) at(i ...int) number { return a.items[offset(a.shape, i)] }

func (a array) add(x number, i ...int) {
	at := offset(a.shape, i)
	a.items[at] = plus(a.items[at], x)
}

// along is the item whose index is i, but k along an axis.
func (a array) along(i []int, axis, k int) number {
	var room [8]int
	moved := append(room[:0], i...)
	moved[axis] = k
	return a.at(moved...)
}

// matrix is the one in the last two axes at an index of the batch. It shares the items.
func (a array) matrix(batch []int) array {
	shape := a.shape[a.rank()-2:]
	return array{shape, a.items[offset(a.shape[:a.rank()-2], batch)*volume(shape):][:volume(shape)]}
}

// peak is the largest magnitude of a value or a derivative.
func (a array) peak() (largest float64) {
	for _, x := range a.items {
		largest = max(largest, math.Abs(x.Real), math.Abs(x.E1mag), math.Abs(x.E2mag), math.Abs(x.E1E2mag))
	}
	return largest
}

// lines collects the items that fall on each place of a smaller shape, which has length 1 along some axes.
func (a array) lines(smaller []int) [][]number {
	lines, next := make([][]number, volume(smaller)), 0
	for i := range positions(a.shape...) {
		at := offset(smaller, i)
		lines[at] = append(lines[at], a.items[next])
		next++
	}
	return lines
}

// mapLines replaces each line along an axis by one of n items.
func (a array) mapLines(axis, n int, f func(line []number) []number) array {
	smaller := withLength(a.shape, axis, 1)
	lines := a.lines(smaller)
	for i, line := range lines {
		lines[i] = f(line)
	}
	return tabulate(withLength(a.shape, axis, n), func(i []int) number { return lines[offset(smaller, i)][i[axis]] })
}

func withLength(shape []int, axis, n int) []int {
	shape = slices.Clone(shape)
	shape[axis] = n
	return shape
}

// jointShape is the shape to which all stretch, aligned at their last axes.
func jointShape(shapes ...[]int) (joint []int) {
	for _, shape := range shapes {
		for len(joint) < len(shape) {
			joint = slices.Insert(joint, 0, 1)
		}
		last := joint[len(joint)-len(shape):]
		for axis, n := range shape {
			last[axis] = max(last[axis], n)
		}
	}
	return joint
}
