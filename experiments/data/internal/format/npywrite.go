package format

import (
	"encoding/binary"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"

	"gorgonia.org/tensor"
)

// WriteNPYHeader starts a NumPy array. Its numbers must follow in row order, little-endian.
// The header is padded so that they start at a multiple of 64 bytes.
func WriteNPYHeader(w io.Writer, dtype tensor.Dtype, shape []int) error {
	kind := dtype.Kind().String()[:1] // NumPy's letter too
	if dtype.Kind() < reflect.Bool || dtype.Kind() > reflect.Complex128 {
		return fmt.Errorf("an array of %v cannot be written; convert it to numbers", dtype)
	}
	return writeNPYHeader(w, fmt.Sprint(kind, dtype.Size()), shape)
}

// WriteNPYStrings writes a NumPy array of text: each string in UTF-32, padded with zeros to the longest.
func WriteNPYStrings(w io.Writer, items []string, shape []int) error {
	longest := 1
	for _, item := range items {
		longest = max(longest, utf8.RuneCountInString(item))
	}
	if err := writeNPYHeader(w, fmt.Sprint("U", longest), shape); err != nil {
		return err
	}
	padded := make([]rune, longest*len(items))
	for i, item := range items {
		copy(padded[i*longest:], []rune(item))
	}
	return binary.Write(w, binary.LittleEndian, padded)
}

func writeNPYHeader(w io.Writer, itemType string, shape []int) error {
	lengths := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	if len(shape) == 1 {
		lengths += ","
	}
	const start = "\x93NUMPY\x01\x00"
	text := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%s), }", itemType, lengths)
	text += strings.Repeat(" ", -(len(start)+2+len(text)+1)&63) + "\n"
	header := binary.LittleEndian.AppendUint16([]byte(start), uint16(len(text)))
	_, err := w.Write(append(header, text...))
	return err
}
