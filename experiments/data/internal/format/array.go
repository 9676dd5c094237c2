package format

import (
	"errors"
	"fmt"
	"io"
	"math"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// A numberType says how a number is stored.
type numberType struct {
	kind byte // 'f', 'i' or 'u'; for NumPy's text, 'U' or 'S'
	size int  // in bytes
}

// An array is the layout of the numbers that follow a binary header. Its first axis counts the rows.
type array struct {
	numberType
	shape     []int
	bigEndian bool
	strides   []int // in numbers; nil for row order
}

// maxArray bounds the bytes that a header may claim, so that no product of lengths overflows.
const maxArray = 1 << 50

// maxRank bounds the axes of an array, as NumPy does.
const maxRank = 64

func (a array) check() error {
	bytes := float64(a.size)
	for _, n := range a.shape {
		bytes *= float64(n)
		if n < 0 || bytes > maxArray {
			return fmt.Errorf("the header claims the shape %v, which is over the limit of any file", a.shape)
		}
	}
	if bytes == 0 {
		return fmt.Errorf("%w: the array has shape %v; want one row or more", ErrNoRows, a.shape)
	}
	return nil
}

// columnsFirst returns a with the first axis varying fastest, as Fortran and MATLAB store it.
func (a array) columnsFirst() array {
	a.strides = make([]int, len(a.shape))
	for axis := range a.shape {
		a.strides[axis] = dense.Size(a.shape[:axis])
	}
	return a
}

// permute returns a with its axes in the given order. It must have strides.
func (a array) permute(axes ...int) array {
	shape, strides := make([]int, len(axes)), make([]int, len(axes))
	for i, axis := range axes {
		shape[i], strides[i] = a.shape[axis], a.strides[axis]
	}
	a.shape, a.strides = shape, strides
	return a
}

func (a array) storage() tensor.Dtype {
	switch {
	case a.kind == 'u' && a.size == 1:
		return tensor.Uint8
	case a.kind == 'f' && a.size <= 4:
		return tensor.Float32
	}
	return tensor.Float64
}

// read adds the rows that follow the header. It takes in no more than there is, whatever the header claims.
// It fills in their shape and number in layout. labels is nil, or has one for each row.
func (a array) read(in input, layout Layout, labels []string, into Sink) error {
	if err := a.check(); err != nil {
		return err
	}
	if len(a.shape) == 0 {
		return errors.New("the array is a single number; want one row or more")
	}
	rows, width := a.shape[0], dense.Size(a.shape[1:])
	if width > MaxWidth {
		return fmt.Errorf("the header claims the shape %v, which is over the limit of %d values in a row", a.shape, MaxWidth)
	}
	held := width // numbers at a time
	if a.strides != nil {
		held *= rows
	}
	raw, err := readBytes(in, held*a.size)
	if err != nil {
		return err
	}
	layout.Shape, layout.Type, layout.Rows, layout.RowBytes = a.shape[1:], a.storage(), rows, width*a.size
	if err := into.Begin(layout); err != nil {
		return err
	}

	row, offsets := Row{Numbers: make([]float64, width)}, a.offsets()
	last := 0 // the row that was read last
	for i := into.Skip(rows); i < rows; i += 1 + into.Skip(rows-i-1) {
		start := 0
		if a.strides != nil {
			start = i * a.strides[0]
		} else if i > last {
			if err := readAfter(in, (i-last-1)*len(raw), raw); err != nil {
				return err
			}
			last = i
		}
		for j, offset := range offsets {
			row.Numbers[j] = a.number(raw[(start+offset)*a.size:][:a.size])
		}
		if labels != nil {
			row.Label = labels[i]
		}
		if err := into.Add(row); err != nil {
			return err
		}
	}
	if a.strides == nil {
		if err := in.skip((rows - last - 1) * len(raw)); err != nil {
			return err
		}
	}
	return a.checkEnd(in)
}

// readAfter skips n bytes, and then fills dst.
func readAfter(in input, n int, dst []byte) error {
	if err := in.skip(n); err != nil {
		return err
	}
	_, err := io.ReadFull(in, dst)
	return err
}

// checkEnd wants nothing after the array. It also has a compressed stream check its sum.
func (a array) checkEnd(in input) error {
	_, err := in.ReadByte()
	switch {
	case err == nil:
		return fmt.Errorf("there is more in the file than the array of shape %v that its header announces; save one array to a file", a.shape)
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

// offsets returns the place of each number of a row, from the row's first.
func (a array) offsets() []int {
	offsets := make([]int, dense.Size(a.shape[1:]))
	for j := range offsets {
		if a.strides == nil {
			offsets[j] = j
		}
		for rest, axis := j, len(a.strides)-1; axis > 0; rest, axis = rest/a.shape[axis], axis-1 {
			offsets[j] += rest % a.shape[axis] * a.strides[axis]
		}
	}
	return offsets
}

func (a array) number(b []byte) float64 {
	var bits uint64
	for i := range b {
		if !a.bigEndian {
			i = len(b) - 1 - i
		}
		bits = bits<<8 | uint64(b[i])
	}
	unused := 64 - 8*len(b)
	switch {
	case a.kind == 'u':
		return float64(bits)
	case a.kind == 'i':
		return float64(int64(bits<<unused) >> unused)
	case a.size == 2:
		return half(bits)
	case a.size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// half widens an IEEE half-precision number: its bits, placed in a float32, are 2¹¹² too small.
func half(bits uint64) float64 {
	wide := uint32(bits&0x8000)<<16 | uint32(bits&0x7fff)<<13
	if bits&0x7c00 == 0x7c00 { // infinite or NaN
		wide |= 0x7f800000
	}
	return float64(math.Float32frombits(wide)) * 0x1p112
}
