package format

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/reef/reef/internal/dense"
)

// A MATLAB v5 file is a header of 128 bytes and then elements, each a type, a length and a body.
const (
	matMatrix     = 14 // a body of elements: flags, lengths, name and numbers
	matCompressed = 15 // a body that inflates to one element
)

// matNumbers gives the kind and the size of each numeric type of element.
var matNumbers = map[uint32]numberType{1: {'i', 1}, 2: {'u', 1}, 3: {'i', 2}, 4: {'u', 2}, 5: {'i', 4}, 6: {'u', 4}, 7: {'f', 4}, 9: {'f', 8}, 12: {'i', 8}, 13: {'u', 8}}

var errMAT = errors.New("the MATLAB file is damaged; copy it again")

func readMAT(in input, o Options, into Sink) error {
	header := make([]byte, 128)
	if _, err := io.ReadFull(in, header); err != nil {
		return err
	}
	order := map[string]binary.ByteOrder{"IM": binary.LittleEndian, "MI": binary.BigEndian}[string(header[126:])]
	switch {
	case order == nil:
		return errors.New("this is no MATLAB v5 file; save it again with save(name, '-v7'), or set data.format")
	case order.Uint16(header[124:]) != 0x0100:
		return errors.New("this is a MATLAB v7.3 (HDF5) file, which reef does not read; save it again with save(name, '-v7')")
	}
	all := map[string]variable{}
	for {
		kind, body, err := matElement(in, order)
		if errors.Is(err, io.EOF) {
			return readVariables(all, o, into)
		}
		if err == nil && kind == matCompressed {
			kind, body, err = inflate(body, order)
		}
		if err == nil && kind == matMatrix && len(body) > 0 {
			err = addMatrix(all, bytes.NewReader(body), order)
		}
		if err != nil {
			return err
		}
	}
}

func inflate(body []byte, order binary.ByteOrder) (uint32, []byte, error) {
	r, err := zlib.NewReader(bytes.NewReader(body))
	if err != nil {
		return 0, nil, errMAT
	}
	kind, body, err := matElement(r, order)
	_, end := io.CopyN(io.Discard, r, 8) // reaching the end checks the sum
	if err != nil || !errors.Is(end, io.EOF) {
		return 0, nil, errMAT
	}
	return kind, body, nil
}

// matElement returns io.EOF only between elements. It holds no more than r gives, whatever the length claims.
func matElement(r io.Reader, order binary.ByteOrder) (kind uint32, body []byte, err error) {
	tag := make([]byte, 8)
	if _, err := io.ReadFull(r, tag); err != nil {
		return 0, nil, err
	}
	kind = order.Uint32(tag)
	short := kind >> 16
	if short > 0 { // up to four bytes, held in the tag
		return kind & 0xffff, tag[4:][:min(short, 4)], nil
	}
	length := int64(order.Uint32(tag[4:]))
	body, err = readBytes(r, int(length))
	if kind != matCompressed {
		_, _ = io.CopyN(io.Discard, r, -length&7) // padding, which the last may lack
	}
	return kind, body, err
}

// addMatrix passes over what is no real, dense array: cells, structs, text, sparse and complex matrices.
func addMatrix(all map[string]variable, r io.Reader, order binary.ByteOrder) error {
	const firstNumeric, lastNumeric, isComplex = 6, 15, 0x800
	var parts [4][]byte // flags, lengths, name, numbers
	var kind uint32
	for i := range parts {
		var err error
		if kind, parts[i], err = matElement(r, order); err != nil || len(parts[0]) < 4 {
			return errMAT
		}
		flags := order.Uint32(parts[0])
		if flags&0xff < firstNumeric || flags&0xff > lastNumeric || flags&isComplex != 0 {
			return nil
		}
	}
	number, ok := matNumbers[kind]
	if !ok || len(parts[1])%4 != 0 {
		return errMAT
	}
	a := array{numberType: number, bigEndian: order == binary.BigEndian}
	for length := range slices.Chunk(parts[1], 4) {
		a.shape = append(a.shape, int(int32(order.Uint32(length))))
	}
	if len(parts[2]) == 0 || len(parts[3]) == 0 {
		return nil // MATLAB's own notes, or an empty array
	}
	if a.check() != nil || dense.Size(a.shape)*a.size != len(parts[3]) {
		return fmt.Errorf("%q claims the shape %v and holds %d bytes: %w", parts[2], a.shape, len(parts[3]), errMAT)
	}
	a = a.columnsFirst()
	if len(a.shape) == 4 && (a.shape[2] == 1 || a.shape[2] == 3) { // images as H×W×C×N, as in SVHN
		s, t := a.shape, a.strides
		a.shape, a.strides = []int{s[3], s[2], s[0], s[1]}, []int{t[3], t[2], t[0], t[1]}
	}
	all[string(parts[2])] = variable{a, func() (input, error) { return newInput(bytes.NewReader(parts[3])), nil }}
	return nil
}
