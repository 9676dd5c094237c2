// Package dense connects gorgonia's tensors to the slices that the vector kernels take.
//
// A plain tensor holds float32 or float64 items, contiguous and in row order; Plain makes one from a caller's tensor.
// Unless a function says otherwise, its tensors must be plain. A row is one index of the first axis.
package dense

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"unsafe"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/memory"
	"github.com/reef/reef/internal/vec"
)

// New returns a tensor of zeros. An empty shape gives a scalar.
func New(dtype tensor.Dtype, shape ...int) *tensor.Dense {
	needRoom(dtype, shape)
	return tensor.New(tensor.Of(dtype), tensor.WithShape(shape...))
}

// needRoom panics with a memory.Shortage if a tensor would not fit in memory. That panic can be recovered, whereas a
// failed allocation ends the process; see memory.Need.
func needRoom(dtype tensor.Dtype, shape []int) {
	bytes := float64(dtype.Size())
	for _, length := range shape {
		bytes *= float64(length)
	}
	memory.Need(bytes, "a tensor")
}

// Like returns zeros of the type and shape of t.
func Like(t *tensor.Dense) *tensor.Dense { return New(t.Dtype(), t.Shape()...) }

// Wrap returns a tensor that shares data. An empty shape gives a scalar.
func Wrap[T vec.Float | uint8](data []T, shape ...int) *tensor.Dense {
	defer runtime.KeepAlive(data) // tensor holds it as a uintptr for a moment
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(data))
}

// View returns a tensor of another shape that shares the first items of t.
func View(t *tensor.Dense, shape ...int) *tensor.Dense {
	if Single(t) {
		return Wrap(t.Float32s()[:Size(shape)], shape...)
	}
	return Wrap(t.Float64s()[:Size(shape)], shape...)
}

// Size is the number of items in a shape: 1 for a scalar.
func Size(shape []int) int {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return n
}

// SameShape reports whether two shapes are identical. tensor.Shape.Eq would count (n) and (n, 1) as equal.
func SameShape(a, b tensor.Shape) bool { return slices.Equal(a, b) }

// IsFloat reports whether the kernels know dtype.
func IsFloat(dtype tensor.Dtype) bool { return dtype == tensor.Float32 || dtype == tensor.Float64 }

// Single reports whether t is float32.
func Single(t *tensor.Dense) bool { return t.Dtype() == tensor.Float32 }

// ByType chooses between the two instances of a generic function by the type of t.
func ByType[F any](t *tensor.Dense, single, double F) F {
	if Single(t) {
		return single
	}
	return double
}

// Data returns the items of t, which must be of type T.
func Data[T vec.Float](t *tensor.Dense) []T {
	size := unsafe.Sizeof(T(0))
	if t.Dtype().Size() != size {
		panic(fmt.Sprintf("dense: a %v tensor read as %T", t.Dtype(), T(0)))
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(t.Raw))), len(t.Raw)/int(size))
}

// Rows is the length of the first axis.
func Rows(t *tensor.Dense) int { return t.Shape()[0] }

// Width is the number of items in a row.
func Width(t *tensor.Dense) int { return Size(t.Shape()[1:]) }

// Matrix views t with all axes but the first flattened.
func Matrix[T vec.Float](t *tensor.Dense) vec.Matrix[T] {
	return vec.NewMatrix(Rows(t), Width(t), Data[T](t))
}

// Plain returns a caller's tensor as contiguous floats in row order, copying only a view.
func Plain(t *tensor.Dense) (*tensor.Dense, error) {
	switch {
	case t == nil:
		return nil, errors.New("the tensor is nil")
	case !IsFloat(t.Dtype()):
		return nil, fmt.Errorf("the tensor holds %v; convert it to float32 or float64", t.Dtype())
	case Size(t.Shape()) == 0:
		return nil, errEmpty(t)
	case contiguous(t):
		return t, nil
	}
	flat := Like(t)
	ByType(t, unstride[float32], unstride[float64])(flat, t)
	return flat, nil
}

func errEmpty(t *tensor.Dense) error {
	return fmt.Errorf("the tensor is empty: its shape is %v", t.Shape())
}

func contiguous(t *tensor.Dense) bool {
	shape, strides, step := t.Shape(), t.Strides(), 1
	for axis, s := range slices.Backward(shape) {
		if s > 1 && len(strides) == len(shape) && strides[axis] != step {
			return false
		}
		step *= s
	}
	return len(t.Raw) == step*int(t.Dtype().Size())
}

func unstride[T vec.Float](dst, src *tensor.Dense) {
	to, from := Data[T](dst), Data[T](src)
	for i := range to {
		to[i] = from[offset(src, i)]
	}
}

// Table is Plain for a tensor that must have rows, all of them finite.
func Table(t *tensor.Dense) (*tensor.Dense, error) {
	t, err := Plain(t)
	if err != nil {
		return nil, err
	}
	if t.Dims() < 2 {
		return nil, fmt.Errorf("the shape is %v; want one row for each point, as N×D", t.Shape())
	}
	at := ByType(t, firstNonFinite[float32], firstNonFinite[float64])(t)
	if at >= 0 {
		return nil, fmt.Errorf("row %d, column %d (from 0) is %v; want a finite number", at/Width(t), at%Width(t), At(t, at))
	}
	return t, nil
}

// Tables applies Table to two sets of points, which must have the same width. It converts the second to the type of the
// first.
func Tables(x, y *tensor.Dense) (_, _ *tensor.Dense, err error) {
	if x, err = Table(x); err != nil {
		return nil, nil, fmt.Errorf("the first set of points: %w", err)
	}
	if y, err = Table(y); err != nil {
		return nil, nil, fmt.Errorf("the second set of points: %w", err)
	}
	if Width(x) != Width(y) {
		return nil, nil, fmt.Errorf("the two sets of points have %d and %d columns; want the same", Width(x), Width(y))
	}
	return x, As(x.Dtype(), y), nil
}

// AllFinite reports whether t holds neither NaN nor an infinity.
func AllFinite(t *tensor.Dense) bool {
	return ByType(t, firstNonFinite[float32], firstNonFinite[float64])(t) < 0
}

func firstNonFinite[T vec.Float](t *tensor.Dense) int {
	if Finite(vec.Sum(Data[T](t))) {
		return -1
	}
	return slices.IndexFunc(Data[T](t), func(v T) bool { return !Finite(float64(v)) })
}

// ErrNonFinite marks the failures that mean training has diverged.
var ErrNonFinite = errors.New("not finite")

// Finite reports whether x is neither NaN nor infinite.
func Finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
