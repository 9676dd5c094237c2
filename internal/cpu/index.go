package cpu

import (
	"cmp"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
)

// around views a shape as outer×n×inner, where n is the length of the given axis.
func around(shape []int, axis int) (outer, n, inner int) {
	return ir.Size(shape[:axis]), shape[axis], ir.Size(shape[axis+1:])
}

// index returns item k of indices. It fails unless that is a whole number in [0, n).
func index(indices *tensor.Dense, k, n int) (int, error) {
	i := dense.At(indices, k)
	if !(i >= 0 && i < float64(n)) || i != float64(int(i)) {
		return 0, fmt.Errorf("index %d is %v; want a whole number from 0 to %d", k, i, n-1)
	}
	return int(i), nil
}

// sides sorts an indexing operation's result and first operand by role. whole is the tensor that the indices point
// into, and picked has an item or a slice for each index. adjoint is true for Scatter and Put, which write to whole.
func sides(in *ir.Instruction, out, x *tensor.Dense) (whole, picked *tensor.Dense, adjoint bool) {
	if in.Code == ir.Scatter || in.Code == ir.Put {
		return out, x, true
	}
	return x, out, false
}

func bindGather[T vec.Float](in *ir.Instruction, out *tensor.Dense, operands []*tensor.Dense) Kernel {
	w, p, adjoint := sides(in, out, operands[0])
	whole, picked, indices := dense.Data[T](w), dense.Data[T](p), operands[1]
	outer, n, inner := around(w.Shape(), in.Axes[0])
	count := ir.Size(indices.Shape())
	return func() error {
		if adjoint {
			clear(whole)
		}
		for k := range count {
			i, err := index(indices, k, n)
			if err != nil {
				return err
			}
			part, source := vec.Strided(outer, inner, count*inner, picked[k*inner:]), vec.Strided(outer, inner, n*inner, whole[i*inner:])
			if adjoint {
				vec.AddRows(source, part)
			} else {
				vec.Copy(part, source)
			}
		}
		return nil
	}
}

func bindTake[T vec.Float](in *ir.Instruction, out *tensor.Dense, operands []*tensor.Dense) Kernel {
	w, p, adjoint := sides(in, out, operands[0])
	whole, picked, indices := dense.Data[T](w), dense.Data[T](p), operands[1]
	_, n, inner := around(w.Shape(), in.Axes[0])
	each := p.Shape()[in.Axes[0]] * inner
	return func() error {
		if adjoint {
			clear(whole)
		}
		for k := range picked {
			i, err := index(indices, k, n)
			if err != nil {
				return err
			}
			at := (k/each*n+i)*inner + k%inner
			if adjoint {
				whole[at] += picked[k]
			} else {
				picked[k] = whole[at]
			}
		}
		return nil
	}
}

// eachLine returns a kernel that calls visit, in parallel, for every line of items along an axis. A line has n items,
// step apart, from first on. Each task has its own scratch slice of the given length.
func eachLine[S any](shape []int, axis int, visit func(first, n, step int, scratch []S), scratch int) Kernel {
	const grain, maxTasks = 1 << 14, 16
	outer, n, inner := around(shape, axis)
	lines := outer * inner
	size := max(parallel.Parts(grain, n), parallel.Parts(lines, maxTasks))
	tasks := parallel.Parts(lines, size)
	spaces := make([]S, tasks*scratch)
	task := parallel.Func(func(task int) {
		for line, end := parallel.Span(task, lines, size); line < end; line++ {
			visit(line/inner*n*inner+line%inner, n, inner, spaces[task*scratch:][:scratch])
		}
	})
	return func() error {
		parallel.For(tasks, task)
		return nil
	}
}

// bindCumSum keeps the running sum in float64, so that a long one of float32 stays accurate.
func bindCumSum[T vec.Float](in *ir.Instruction, out, x *tensor.Dense) Kernel {
	dst, src := dense.Data[T](out), dense.Data[T](x)
	return eachLine(in.Shape, in.Axes[0], func(at, n, step int, _ []struct{}) {
		if in.Reverse {
			at, step = at+(n-1)*step, -step
		}
		sum := 0.0
		for range n {
			sum += float64(src[at])
			dst[at] = T(sum)
			at += step
		}
	}, 0)
}

// bindArgSort keeps ties in their order, and counts NaN as the largest.
func bindArgSort[T vec.Float](in *ir.Instruction, out, x *tensor.Dense) Kernel {
	type entry struct {
		key   T // the item negated, since cmp.Compare counts NaN as the smallest
		index int
	}
	dst, src, sign := dense.Data[T](out), dense.Data[T](x), -1
	if in.Reverse {
		sign = 1
	}
	order := func(a, b entry) int { return cmp.Or(sign*cmp.Compare(a.key, b.key), a.index-b.index) }
	return eachLine(in.Shape, in.Axes[0], func(first, _, step int, entries []entry) {
		for i := range entries {
			entries[i] = entry{-src[first+i*step], i}
		}
		slices.SortFunc(entries, order)
		for i, e := range entries {
			dst[first+i*step] = T(e.index)
		}
	}, in.Shape[in.Axes[0]])
}
