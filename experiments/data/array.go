package data

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// An array is the layout of the numbers that follow a binary header. Its first axis counts the rows.
type array struct {
	shape     []int
	kind      byte // 'f', 'i' or 'u'
	size      int  // bytes in a number
	bigEndian bool
	strides   []int // in numbers; nil for row order
}

// maxArray bounds the bytes that a header may claim, so that no product of lengths overflows.
const maxArray = 1 << 50

func (a array) check() error {
	bytes := float64(a.size)
	for _, n := range a.shape {
		if bytes *= float64(n); n < 0 || bytes > maxArray {
			return fmt.Errorf("the header claims the shape %v, which is over the limit of any file", a.shape)
		}
	}
	if len(a.shape) == 0 || bytes == 0 {
		return fmt.Errorf("the array has shape %v; want one row or more", a.shape)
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

func (a array) storage() tensor.Dtype {
	switch {
	case a.kind == 'u' && a.size == 1:
		return tensor.Uint8
	case a.kind == 'f' && a.size <= 4:
		return tensor.Float32
	}
	return tensor.Float64
}

// read adds the rows that r holds. It takes in no more than r has, whatever the header claims. labels may be nil.
func (a array) read(r io.Reader, labels []string, into *collector) error {
	if err := a.check(); err != nil {
		return err
	}
	rows, width := a.shape[0], dense.Size(a.shape[1:])
	if labels != nil && len(labels) != rows {
		return fmt.Errorf("there are %d labels for %d rows", len(labels), rows)
	}
	if width > maxWidth || into.blockRows == 0 && rows*width/into.deal.ranks.Size() > maxValues {
		return fmt.Errorf("the header claims the shape %v, which is over the limit of %d values in a row, or of %d in all without data.stream = true", a.shape, maxWidth, maxValues)
	}
	count := width // to hold at a time
	if a.strides != nil {
		count *= rows
	}
	raw, err := io.ReadAll(io.LimitReader(r, int64(count*a.size)))
	if err == nil && len(raw) < count*a.size {
		err = io.ErrUnexpectedEOF
	}
	if err == nil {
		err = into.begin(nil, a.shape[1:], a.storage())
	}
	if err != nil {
		return err
	}

	// Runs of rows are long enough to be worth a seek, and many enough to spread any split evenly.
	into.deal.run = max(1, min(4<<20/(width*a.size), min(rows, cmp.Or(into.deal.limit, rows))/64/into.deal.ranks.Size()))
	row, offsets, loaded := make([]float64, width), a.offsets(), 1
	for i := 0; ; i++ {
		if i += into.others(rows - i); a.strides == nil && i >= loaded {
			if err = skip(r, int64(i-loaded)*int64(len(raw))); err == nil && i < rows {
				_, err = io.ReadFull(r, raw)
			}
			if loaded = i + 1; err != nil {
				return err
			}
		}
		if i == rows {
			break
		}
		start, label := 0, ""
		if a.strides != nil {
			start = i * a.strides[0]
		}
		for j, offset := range offsets {
			row[j] = a.number(raw[(start+offset)*a.size:][:a.size])
		}
		if labels != nil {
			label = labels[i]
		}
		if err := into.addNumbers(row, label); err != nil {
			return err
		}
	}
	switch _, err := io.ReadFull(r, raw[:1]); { // this also has a compressed stream check its sum
	case err == nil:
		return fmt.Errorf("there is more in the file than the array of shape %v that its header announces; save one array to a file", a.shape)
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

// A skippable is a buffered reader that knows its source.
type skippable struct {
	*bufio.Reader
	source io.Reader
}

// skip passes over n bytes: in a plain file, without reading them.
func skip(r io.Reader, n int64) error {
	if s, ok := r.(skippable); ok && n > int64(s.Buffered()) {
		if file, ok := s.source.(io.Seeker); ok {
			if _, err := file.Seek(n-int64(s.Buffered()), io.SeekCurrent); err == nil {
				s.Reset(s.source)
				return nil
			}
		}
	}
	if n == 0 {
		return nil
	}
	_, err := io.CopyN(io.Discard, r, n)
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

// texts reads a vector as labels.
func (a array) texts(r io.Reader) (labels []string, err error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	a.shape, a.strides = []int{dense.Size(a.shape)}, nil
	into := &collector{pick: Config{}.features}
	t, err := into.gather(func() error { return a.read(r, nil, into) })
	if err != nil {
		return nil, fmt.Errorf("the labels: %w", err)
	}
	for _, v := range dense.Float64s(t.values) {
		labels = append(labels, strconv.FormatFloat(v, 'g', -1, 64))
	}
	return labels, nil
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
