package format

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"gorgonia.org/tensor"
)

// readCIFAR reads the binary edition of CIFAR-10: for each image a class, then 32×32 red, green and blue bytes.
func readCIFAR(in input, _ Options, into Sink) error {
	layout := Layout{Shape: []int{3, 32, 32}, Type: tensor.Uint8}
	if err := into.Begin(layout); err != nil {
		return err
	}
	record, row := make([]byte, 1+layout.Width()), make([]float64, layout.Width())
	for i := 0; ; i++ {
		_, err := io.ReadFull(in, record)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		class := int(record[0])
		if class > 9 {
			return fmt.Errorf("image %d has the class %d, so this is not CIFAR-10's binary format; set data.format", i, class)
		}
		for j, b := range record[1:] {
			row[j] = float64(b)
		}
		if err := into.Add(Row{Numbers: row, Label: strconv.Itoa(class)}); err != nil {
			return err
		}
	}
}
