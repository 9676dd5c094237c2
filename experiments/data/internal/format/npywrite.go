package format

import (
	"encoding/binary"
	"fmt"
	"io"
	"reflect"
	"strings"

	"gorgonia.org/tensor"
)

// WriteNPYHeader starts a NumPy array. Its numbers must follow in row order, little-endian.
// The header is padded so that they start at a multiple of 64 bytes.
func WriteNPYHeader(w io.Writer, dtype tensor.Dtype, shape []int) error {
	kind := dtype.Kind().String()[:1] // NumPy's letter too
	if dtype.Kind() < reflect.Bool || dtype.Kind() > reflect.Complex128 {
		return fmt.Errorf("an array of %v cannot be written; convert it to numbers", dtype)
	}
	lengths := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	if len(shape) == 1 {
		lengths += ","
	}
	const start = "\x93NUMPY\x01\x00"
	text := fmt.Sprintf("{'descr': '<%s%d', 'fortran_order': False, 'shape': (%s), }", kind, dtype.Size(), lengths)
	text += strings.Repeat(" ", -(len(start)+2+len(text)+1)&63) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(start), uint16(len(text)))
	_, err := w.Write(append(header, text...))
	return err
}
