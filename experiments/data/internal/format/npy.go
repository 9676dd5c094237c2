package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

var (
	numericType = regexp.MustCompile(`^'([<>|=])(b1|[iu][1248]|f[248])'$`)
	errNPY      = errors.New("this is no NumPy array; write it with numpy.save, or set data.format")
)

func readNPY(in input, o Options, into Sink) error {
	a, err := readNPYLayout(in)
	if err != nil {
		return err
	}
	if o.Stream && a.strides != nil {
		return errNoStream("an array in Fortran order")
	}
	return a.read(in, labels{}, into)
}

func readNPYLayout(r io.Reader) (array, error) {
	header, err := readNPYHeader(r)
	if err != nil {
		return array{}, err
	}
	match := numericType.FindStringSubmatch(header.Descr.Type)
	if match == nil {
		return array{}, fmt.Errorf("the array's type is %.60s; save plain numbers, such as x.astype(float)", header.Descr.Type)
	}
	number := strings.Replace(match[2], "b", "u", 1)
	a := array{shape: header.Descr.Shape, numberType: numberType{number[0], int(number[1] - '0')}, bigEndian: match[1] == ">"}
	if header.Descr.Fortran {
		a = a.columnsFirst()
	}
	return a, nil
}

// readNPYHeader guards npyio, which trusts the header's length, panics on a
// malformed one, and does not know that version 3 is version 2 in UTF-8.
func readNPYHeader(r io.Reader) (header npy.Header, err error) {
	defer func() {
		if recover() != nil {
			err = errNPY
		}
	}()
	start := make([]byte, 12)
	if _, err := io.ReadFull(r, start); err != nil {
		return header, err
	}
	const version = 6
	if start[version] == 3 {
		start[version] = 2
	}
	if start[version] == 2 && binary.LittleEndian.Uint32(start[8:]) > 1<<20 {
		return header, errNPY
	}
	reader, err := npy.NewReader(io.MultiReader(bytes.NewReader(start), r))
	if err != nil {
		return header, errNPY
	}
	return reader.Header, nil
}
