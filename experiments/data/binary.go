package data

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"gorgonia.org/tensor"
)

// readIDX reads the format of MNIST: two zero bytes, a type, a rank, and the lengths as big-endian words.
func readIDX(r io.Reader, into *collector) error {
	var magic [4]byte
	if _, err := io.ReadFull(r, magic[:]); err != nil {
		return err
	}
	code := slices.Index([]byte{0x08, 0x09, 0x0b, 0x0c, 0x0d, 0x0e}, magic[2])
	if magic[0] != 0 || magic[1] != 0 || code < 0 {
		return errors.New("this is no IDX file; if it is compressed, end its name in .gz, or else set data.format")
	}
	lengths := make([]uint32, magic[3])
	if err := binary.Read(r, binary.BigEndian, lengths); err != nil {
		return err
	}
	a := array{kind: "uiiiff"[code], size: []int{1, 1, 2, 4, 4, 8}[code], bigEndian: true}
	for _, n := range lengths {
		a.shape = append(a.shape, int(n))
	}
	return a.read(r, nil, into)
}

// readCIFAR reads the binary edition of CIFAR-10: for each image a class, then 32×32 red, green and blue bytes.
func readCIFAR(r io.Reader, into *collector) error {
	record, row := make([]byte, 1+3*32*32), make([]float64, 3*32*32)
	err := into.begin(nil, []int{3, 32, 32}, tensor.Uint8)
	for err == nil {
		if _, err = io.ReadFull(r, record); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if record[0] > 9 {
			return fmt.Errorf("image %d has the class %d, so this is not CIFAR-10's binary format; set data.format", into.read, record[0])
		}
		for j, b := range record[1:] {
			row[j] = float64(b)
		}
		err = into.addNumbers(row, strconv.Itoa(int(record[0])))
	}
	return err
}
