package dense

import (
	"fmt"
	"slices"
	"unsafe"

	"gorgonia.org/tensor"
)

// maxExact is the bound up to which float64 holds every whole number exactly.
const maxExact = 1 << 53

// wideners convert a tensor of integers or booleans to float64.
var wideners = map[tensor.Dtype]func(dst []float64, src *tensor.Dense) error{
	tensor.Int: widen[int], tensor.Int8: widen[int8], tensor.Int16: widen[int16], tensor.Int32: widen[int32], tensor.Int64: widen[int64],
	tensor.Uint: widen[uint], tensor.Uint8: widen[uint8], tensor.Uint16: widen[uint16], tensor.Uint32: widen[uint32], tensor.Uint64: widen[uint64],
	tensor.Bool: widen[uint8],
}

// FloatType returns float64 for integer and boolean types, and any other type unchanged.
func FloatType(dtype tensor.Dtype) tensor.Dtype {
	if !IsFloat(dtype) && wideners[dtype] != nil {
		return tensor.Float64
	}
	return dtype
}

// Floats is Plain that also takes integers and booleans, and returns those as float64.
func Floats(t *tensor.Dense) (*tensor.Dense, error) {
	if t == nil || FloatType(t.Dtype()) == t.Dtype() {
		return Plain(t)
	}
	if Size(t.Shape()) == 0 {
		return nil, errEmpty(t)
	}
	floats := New(tensor.Float64, t.Shape()...)
	return floats, Load(floats, t)
}

// Load copies src, which may be any tensor that Floats accepts, to dst. dst must have the shape of src, and the
// FloatType of its type.
func Load(dst, src *tensor.Dense) error {
	if !IsFloat(src.Dtype()) {
		return wideners[src.Dtype()](dst.Float64s(), src)
	}
	if contiguous(src) {
		Copy(dst, src)
	} else {
		ByType(dst, unstride[float32], unstride[float64])(dst, src)
	}
	return nil
}

func widen[T int | int8 | int16 | int32 | int64 | uint | uint8 | uint16 | uint32 | uint64](dst []float64, src *tensor.Dense) error {
	items := unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(src.Raw))), len(src.Raw)/int(src.Dtype().Size()))
	inOrder := contiguous(src)
	for i := range dst {
		at := i
		if !inOrder {
			at = offset(src, i)
		}
		dst[i] = float64(items[at])
		if dst[i] > maxExact || dst[i] < -maxExact || T(dst[i]) != items[at] {
			return fmt.Errorf("item %d is %d, which float64 cannot hold exactly; keep integers within ±2⁵³", i, items[at])
		}
	}
	return nil
}

// offset is the place in memory of item i, in row order, of a strided view.
func offset(t *tensor.Dense, i int) (at int) {
	strides := t.Strides()
	for axis, n := range slices.Backward(t.Shape()) {
		at += i % n * strides[min(axis, len(strides)-1)]
		i /= n
	}
	return at
}
