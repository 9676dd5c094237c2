package data

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// An array is the layout of the numbers that follow a binary header.
type array struct {
	shape        []int
	kind         byte // 'f', 'i' or 'u'
	size         int  // bytes in a number
	bigEndian    bool
	columnsFirst bool // the first axis varies fastest
}

// read takes in no more than the stream holds, whatever the header claims.
func (a array) read(r io.Reader, pick picker) (*table, error) {
	count := 1
	for _, n := range a.shape {
		if n < 0 || n > maxValues || float64(count)*float64(n) > maxValues {
			return nil, fmt.Errorf("the header claims the shape %v, which is over the limit of %d values", a.shape, maxValues)
		}
		count *= n
	}
	raw, err := io.ReadAll(io.LimitReader(r, int64(count)*int64(a.size)+1))
	switch {
	case err != nil:
		return nil, err
	case len(raw) < count*a.size:
		return nil, io.ErrUnexpectedEOF
	case len(raw) > count*a.size:
		return nil, fmt.Errorf("there is more in the file than the array of shape %v that its header announces; save one array to a file", a.shape)
	case a.kind == 'u' && a.size == 1:
		return decodeArray[uint8](a, raw, pick)
	case a.kind == 'f' && a.size <= 4:
		return decodeArray[float32](a, raw, pick)
	}
	return decodeArray[float64](a, raw, pick)
}

func decodeArray[T uint8 | float32 | float64](a array, raw []byte, pick picker) (*table, error) {
	items := make([]T, len(raw)/a.size)
	for i := range items {
		at := i
		if a.columnsFirst {
			at = 0
			for rest, axis := i, len(a.shape)-1; axis >= 0; rest, axis = rest/a.shape[axis], axis-1 {
				at = at*a.shape[axis] + rest%a.shape[axis]
			}
		}
		items[i] = T(a.number(raw[at*a.size:][:a.size]))
	}
	return fromArray(items, a.shape, pick)
}

func (a array) number(b []byte) float64 {
	var bits uint64
	for i := range b {
		if !a.bigEndian {
			i = len(b) - 1 - i
		}
		bits = bits<<8 | uint64(b[i])
	}
	switch unused := 64 - 8*len(b); {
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

// readIDX reads the format of MNIST: two zero bytes, a type, a rank, and the lengths as big-endian words.
func readIDX(r io.Reader, pick picker) (*table, error) {
	var magic [4]byte
	if _, err := io.ReadFull(r, magic[:]); err != nil {
		return nil, err
	}
	code := slices.Index([]byte{0x08, 0x09, 0x0b, 0x0c, 0x0d, 0x0e}, magic[2])
	if magic[0] != 0 || magic[1] != 0 || code < 0 {
		return nil, errors.New("this is no IDX file; if it is compressed, end its name in .gz, or else set data.format")
	}
	lengths := make([]uint32, magic[3])
	if err := binary.Read(r, binary.BigEndian, lengths); err != nil {
		return nil, err
	}
	a := array{kind: "uiiiff"[code], size: []int{1, 1, 2, 4, 4, 8}[code], bigEndian: true}
	for _, n := range lengths {
		a.shape = append(a.shape, int(n))
	}
	return a.read(r, pick)
}
