package format

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/reef/reef/internal/memory"
)

// A MATLAB v5 file is a header of 128 bytes and then elements, each a type, a length and a body.
const (
	matMatrix     = 14 // a body of elements: flags, lengths, name and contents
	matCompressed = 15 // a body that inflates to one element
)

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
	all, err := readMATVariables(in, order)
	if err != nil {
		return err
	}
	name, err := all.features(o)
	if err != nil {
		return err
	}
	labels := 0
	if v, ok := all[cmp.Or(o.Label, "y")]; ok && v.isVector() && name != "y" {
		labels = v.size()
	}
	if all[name].open != nil {
		v := all[name]
		v.array = rowsFirst(v.array, labels, o)
		all[name] = v
	}
	return all.read(name, o, into)
}

// rowsFirst puts first the axis that counts the examples. MATLAB has no vectors, and stacks images along the
// last axis, where SciPy saves them along the first. labels is their number, or 0.
func rowsFirst(a array, labels int, o Options) array {
	s := a.shape
	switch {
	case len(s) == 2 && s[0] == 1 && labels != 1 && s[1] != o.Like.Width:
		return a.permute(1, 0)
	case len(s) == 3 && stackedLast(s, labels, o):
		return a.permute(2, 0, 1)
	case len(s) == 4 && (s[2] == 1 || s[2] == 3): // H×W×C×N, as in SVHN
		return a.permute(3, 2, 0, 1)
	}
	return a
}

// stackedLast tells H×W×N from N×H×W: by the images that are expected, by the labels, or by which would be square.
func stackedLast(s []int, labels int, o Options) bool {
	expected := o.Image[min(1, len(o.Image)):]
	switch {
	case slices.Equal(expected, s[1:]):
		return false
	case slices.Equal(expected, s[:2]):
		return true
	case (labels == s[0]) != (labels == s[2]):
		return labels == s[2]
	case (s[0] == s[1]) != (s[1] == s[2]):
		return s[0] == s[1]
	case s[0] <= s[2]:
		o.warnf("the array is %d×%d×%d, and is read as %[1]d rows; if it is a stack of %[3]d images, set data.shape = [%[1]d, %[2]d]", s[0], s[1], s[2])
	}
	return false
}

func readMATVariables(in input, order binary.ByteOrder) (variables, error) {
	all := variables{}
	for {
		kind, body, err := readMATElement(in, order)
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err == nil && kind == matCompressed {
			kind, body, err = inflate(body, order)
		}
		if err != nil {
			return nil, err
		}
		if kind != matMatrix || len(body) == 0 {
			continue
		}
		m, err := parseMATArray(matElements{body, order})
		if err != nil {
			return nil, err
		}
		if m.name != "" { // MATLAB's own notes have none
			all[m.name] = m.variable()
		}
	}
}

func inflate(body []byte, order binary.ByteOrder) (uint32, []byte, error) {
	r, err := zlib.NewReader(bytes.NewReader(body))
	if err != nil {
		return 0, nil, errMAT
	}
	kind, body, err := readMATElement(r, order)
	if errors.Is(err, memory.ErrShort) {
		return 0, nil, err
	}
	_, end := io.CopyN(io.Discard, r, 8) // reaching the end checks the sum
	if err != nil || !errors.Is(end, io.EOF) {
		return 0, nil, errMAT
	}
	return kind, body, nil
}

// readMATElement returns io.EOF only between elements. It holds no more than r gives, whatever the length claims.
func readMATElement(r io.Reader, order binary.ByteOrder) (kind uint32, body []byte, err error) {
	var tag [2]uint32
	if err := binary.Read(r, order, &tag); err != nil {
		return 0, nil, err
	}
	kind, length := tag[0], int(tag[1])
	body, err = readBytes(r, length)
	if kind != matCompressed {
		_, _ = io.CopyN(io.Discard, r, int64(-length&7)) // padding, which the last may lack
	}
	return kind, body, err
}

// matElements are those inside an array.
type matElements struct {
	rest  []byte
	order binary.ByteOrder
}

// next takes an element. Its kind is 0 if there is no whole one.
func (e *matElements) next() (kind uint32, body []byte) {
	if len(e.rest) < 8 {
		return 0, nil
	}
	kind, start, length := e.order.Uint32(e.rest), 8, int(e.order.Uint32(e.rest[4:]))
	if kind>>16 > 0 { // up to four bytes, held in the tag
		kind, start, length = kind&0xffff, 4, int(min(kind>>16, 4))
	}
	end := start + length
	if end > len(e.rest) {
		return 0, nil
	}
	body = e.rest[start:end]
	e.rest = e.rest[min(len(e.rest), max(8, (end+7)&^7)):]
	return kind, body
}
