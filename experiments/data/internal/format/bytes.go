package format

import (
	"errors"
	"io"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/settings"
)

// readWindows cuts any file, such as a text, into rows of o.Window bytes.
func readWindows(in input, o Options, into Sink) error {
	if o.Window < 1 || o.Window > MaxWidth {
		return settings.Errorf("data.window", "is %d; give the number of bytes in a row", o.Window)
	}
	if err := into.Begin(Layout{Shape: []int{o.Window}, Type: tensor.Uint8}); err != nil {
		return err
	}
	row := make([]float64, 0, o.Window)
	for {
		b, err := in.ReadByte()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		row = append(row, float64(b))
		if len(row) < o.Window {
			continue
		}
		if err := into.Add(Row{Numbers: row}); err != nil {
			return err
		}
		row = row[:0]
	}
	if len(row) > 0 {
		o.warnf("the last %d bytes fill no row of %d, and are left out", len(row), o.Window)
	}
	return nil
}
