package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/reef/reef/internal/dense"
)

var (
	numericType = regexp.MustCompile(`^'[<>|=](b1|[iu][1248]|f[248])'$`)
	textType    = regexp.MustCompile(`^'[<>|=]([US])(\d{1,6})'$`)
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
	return a.read(in, Layout{}, nil, into)
}

// readNPYLayout returns what it knows of the array even if that holds no numbers.
func readNPYLayout(r io.Reader) (array, error) {
	header, err := readNPYHeader(r)
	if err != nil {
		return array{}, err
	}
	descr := header.Descr.Type
	a := array{shape: header.Descr.Shape, bigEndian: strings.HasPrefix(descr, "'>")}
	if header.Descr.Fortran {
		a = a.columnsFirst()
	}
	number, text := numericType.FindStringSubmatch(descr), textType.FindStringSubmatch(descr)
	switch {
	case number != nil:
		a.kind, a.size = strings.Replace(number[1], "b", "u", 1)[0], int(number[1][1]-'0')
		return a, nil
	case text != nil:
		a.kind = text[1][0]
		a.size, _ = strconv.Atoi(text[2]) // they are digits
		if a.kind == 'U' {
			a.size *= 4
		}
	}
	return a, fmt.Errorf("the array's type is %.60s; save plain numbers, such as x.astype(float), or labels as y.astype(str)", descr)
}

// readNPYTexts reads an array of strings: bytes or UTF-32, padded with zeros.
func readNPYTexts(in input, a array) (texts []string, _ error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	raw, err := readBytes(in, dense.Size(a.shape)*a.size)
	if err != nil {
		return nil, err
	}
	order := utf32.LittleEndian
	if a.bigEndian {
		order = utf32.BigEndian
	}
	decoder := utf32.UTF32(order, utf32.IgnoreBOM).NewDecoder()
	for text := range slices.Chunk(raw, a.size) {
		if a.kind == 'U' {
			text, _ = decoder.Bytes(text) // it replaces what is no character
		}
		texts = append(texts, strings.TrimRight(string(text), "\x00"))
	}
	return texts, a.checkEnd(in)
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
	if err != nil || len(reader.Header.Descr.Shape) > maxRank {
		return header, errNPY
	}
	return reader.Header, nil
}
