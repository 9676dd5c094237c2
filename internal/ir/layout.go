package ir

import "slices"

// A Layout picks items out of a tensor: index (i, j, …) of Shape is item Offset + i·Strides[0] + j·Strides[1] + ….
// Slices, transposes, broadcasts, diagonals and the windows of a convolution are all layouts. No stride is negative.
type Layout struct {
	Shape, Strides []int
	Offset         int
}

// Size is the number of items in a shape: 1 for a scalar.
func Size(shape []int) int {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return n
}

// Contiguous is the layout that picks all of shape, in order.
func Contiguous(shape []int) Layout {
	rank, both := len(shape), make([]int, 2*len(shape))
	l, stride := Layout{Shape: append(both[:0:rank], shape...), Strides: both[rank:]}, 1
	for axis, n := range slices.Backward(shape) {
		l.Strides[axis] = stride
		stride *= n
	}
	return l
}

// Size is the number of items that l picks.
func (l Layout) Size() int { return Size(l.Shape) }

// Reach returns how many items of the tensor lie from the first that l picks to the last, both included.
func (l Layout) Reach() int {
	length := 1
	for axis, n := range l.Shape {
		length += (n - 1) * l.Strides[axis]
	}
	return length
}

// IsContiguous reports whether l picks consecutive items, in order.
func (l Layout) IsContiguous() bool {
	stride := 1
	for axis, n := range slices.Backward(l.Shape) {
		if n > 1 && l.Strides[axis] != stride {
			return false
		}
		stride *= n
	}
	return true
}

// Equal reports whether l and other have one shape, and pick the same items.
func (l Layout) Equal(other Layout) bool {
	if l.Offset != other.Offset || !slices.Equal(l.Shape, other.Shape) {
		return false
	}
	for axis, n := range l.Shape {
		if n > 1 && l.Strides[axis] != other.Strides[axis] {
			return false
		}
	}
	return true
}

// Axes keeps the axes from ≤ axis < to.
func (l Layout) Axes(from, to int) Layout {
	return Layout{l.Shape[from:to:to], l.Strides[from:to:to], l.Offset}
}

// Slice keeps count items along an axis, from the given one on, step apart.
func (l Layout) Slice(axis, from, count, step int) Layout {
	sliced := Layout{slices.Clone(l.Shape), slices.Clone(l.Strides), l.Offset + from*l.Strides[axis]}
	sliced.Shape[axis], sliced.Strides[axis] = count, step*l.Strides[axis]
	return sliced
}

// Transpose makes axis i what axes[i] was.
func (l Layout) Transpose(axes []int) Layout {
	permuted := Layout{Offset: l.Offset}
	for _, axis := range axes {
		permuted.Shape, permuted.Strides = append(permuted.Shape, l.Shape[axis]), append(permuted.Strides, l.Strides[axis])
	}
	return permuted
}

// Broadcast repeats a scalar, or the axes of length 1, to fill shape.
func (l Layout) Broadcast(shape []int) Layout {
	stretched := Layout{shape, make([]int, len(shape)), l.Offset}
	for axis, n := range l.Shape {
		if n > 1 {
			stretched.Strides[axis] = l.Strides[axis]
		}
	}
	return stretched
}

// At returns the offset in the tensor of item i of l, counted in row order.
func (l Layout) At(i int) int {
	at := l.Offset
	for axis, n := range slices.Backward(l.Shape) {
		at += i % n * l.Strides[axis]
		i /= n
	}
	return at
}

// Merge simplifies layouts of one shape together, without changing which items they pick. It drops the axes of length
// 1, and joins two neighbouring axes wherever a single stride can describe both in every layout.
func Merge(layouts ...Layout) []Layout {
	rank, merged := len(layouts[0].Shape), make([]Layout, len(layouts))
	space := make([]int, 2*rank*len(layouts))
	for i, l := range layouts {
		merged[i], space = Layout{space[:0:rank], space[rank : rank : 2*rank], l.Offset}, space[2*rank:]
	}
	for axis, n := range layouts[0].Shape {
		if n == 1 {
			continue
		}
		last := len(merged[0].Shape) - 1
		joins := last >= 0
		for i, l := range layouts {
			joins = joins && merged[i].Strides[last] == n*l.Strides[axis]
		}
		for i, l := range layouts {
			m := &merged[i]
			if joins {
				m.Shape[last], m.Strides[last] = m.Shape[last]*n, l.Strides[axis]
			} else {
				m.Shape, m.Strides = append(m.Shape, n), append(m.Strides, l.Strides[axis])
			}
		}
	}
	return merged
}

// Merged is Merge for one layout.
func (l Layout) Merged() Layout { return Merge(l)[0] }

// Then composes two layouts: it returns a single layout that picks what outer picks from the items of l. It reports
// false if it finds none.
//
// Think of a position among the items of l as a mixed-radix number whose digits are the indices along the axes of l.
// Each step along an axis of outer adds to some of those digits. The layouts compose if no such sum carries.
func (l Layout) Then(outer Layout) (Layout, bool) {
	if l.IsContiguous() {
		outer.Offset += l.Offset
		return outer, true
	}
	inner := l.Merged()
	highest := make([]int, len(inner.Shape))
	translate := func(places, times int) (distance int) {
		for axis, n := range slices.Backward(inner.Shape) {
			highest[axis] += times * (places % n)
			distance += places % n * inner.Strides[axis]
			places /= n
		}
		return distance
	}
	both := Layout{outer.Shape, make([]int, len(outer.Shape)), l.Offset + translate(outer.Offset, 1)}
	for axis, n := range outer.Shape {
		both.Strides[axis] = translate(outer.Strides[axis], n-1)
	}
	for axis, n := range inner.Shape {
		if highest[axis] >= n {
			return Layout{}, false
		}
	}
	return both, true
}

// Parts returns the largest n such that l and the tensor that it reads, which has size items, can each be cut into n
// equal parts, with part i of l lying within part i of the tensor. Any divisor of n has that property too.
func (l Layout) Parts(size int) int {
	if l.Size() == size && l.IsContiguous() {
		return size
	}
	merged, parts := l.Merged(), 1
	for axis, n := range merged.Shape {
		stride, rest := merged.Strides[axis], merged.Axes(axis+1, len(merged.Shape))
		if stride*n != size || l.Offset+rest.Reach() > stride {
			break
		}
		parts, size = parts*n, stride
	}
	return parts
}

// Distinct reports whether l is sure to pick no item twice.
func (l Layout) Distinct() bool {
	merged, reach := l.Merged(), 1
	axes := make([]int, len(merged.Shape))
	for axis := range axes {
		axes[axis] = axis
	}
	slices.SortFunc(axes, func(a, b int) int { return merged.Strides[a] - merged.Strides[b] })
	for _, axis := range axes {
		if merged.Strides[axis] < reach {
			return false
		}
		reach += (merged.Shape[axis] - 1) * merged.Strides[axis]
	}
	return true
}

// ViewLayout returns the layout that a view instruction applies to its operand.
func (in *Instruction) ViewLayout() Layout {
	from := Contiguous(in.Operands[0].Shape)
	switch in.Code {
	case Broadcast:
		return from.Broadcast(in.Shape)
	case Transpose:
		return from.Transpose(in.Axes)
	case Pick:
		return in.Layouts[0]
	}
	return Contiguous(in.Shape)
}
