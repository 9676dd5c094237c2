package format

import (
	"encoding/binary"
	"errors"
	"io"
)

var idxTypes = map[byte]numberType{0x08: {'u', 1}, 0x09: {'i', 1}, 0x0b: {'i', 2}, 0x0c: {'i', 4}, 0x0d: {'f', 4}, 0x0e: {'f', 8}}

// readIDX reads the format of MNIST: two zero bytes, a type, a rank, and the lengths as big-endian words.
func readIDX(in input, _ Options, into Sink) error {
	var magic [4]byte
	if _, err := io.ReadFull(in, magic[:]); err != nil {
		return err
	}
	number, ok := idxTypes[magic[2]]
	if magic[0] != 0 || magic[1] != 0 || !ok {
		return errors.New("this is no IDX file; if it is compressed, end its name in .gz, or else set data.format")
	}
	lengths := make([]uint32, magic[3])
	if err := binary.Read(in, binary.BigEndian, lengths); err != nil {
		return err
	}
	a := array{numberType: number, bigEndian: true}
	for _, n := range lengths {
		a.shape = append(a.shape, int(n))
	}
	return a.read(in, Layout{}, nil, into)
}
