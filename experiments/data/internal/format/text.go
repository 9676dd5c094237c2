package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"gorgonia.org/tensor"
)

func readText(in input, o Options, into Sink) error {
	source, err := newRecords(in, o)
	if err != nil {
		return err
	}
	h, err := readHeading(source, o, into)
	if errors.Is(err, io.EOF) {
		return ErrNoRows
	}
	if err != nil {
		return err
	}
	for j, name := range h.names {
		h.names[j] = strings.ToValidUTF8(name, "\ufffd") // as run.json will hold it
	}
	if err := into.Begin(Layout{Names: h.names, Shape: []int{h.width}, Type: tensor.Float64, RowNames: h.offset > 0}); err != nil {
		return err
	}

	row := &textRow{offset: h.offset, numbers: numberReader{mark: o.Decimal, european: source.delimiter == ';'}}
	plain := &plainRow{source: source, offset: h.offset, numbers: make([]float64, h.offset+h.width)}
	warned := false
	for count := 0; ; count++ {
		if row.numbers.takesPoints() && plain.read() {
			if err := into.Add(Row{Numbers: plain.numbers[h.offset:], Cells: plain}); err != nil {
				return err
			}
			continue
		}
		row.record, err = source.next()
		switch {
		case errors.Is(err, io.EOF):
			return row.numbers.checkMark()
		case err != nil:
			return err
		case len(row.cells) > h.offset+h.width:
			return fmt.Errorf("line %d has %d cells, but the table has %d columns; mend the line, or set data.delimiter or data.skip", row.line, len(row.cells), h.offset+h.width)
		case row.width == 1 && h.width > 2 && isText(row.cell(0)):
			return fmt.Errorf("line %d (%.40s) has one cell, and the table has %d columns; remove it if it is a note, or give it its delimiters", row.line, row.cell(0), h.width)
		case row.gap > 0 && count > 0 && o.EveryRow:
			return fmt.Errorf("line %d: every value is missing; mend or remove the line", row.gap)
		}
		if err := into.Add(Row{Cells: row}); err != nil {
			return err
		}
		if row.width < h.offset+h.width && !warned {
			warned = true
			o.warnf("line %d ends after %d of %d cells; the rest of such a line counts as empty", row.line, row.width, h.offset+h.width)
		}
	}
}

// A textRow is the Cells of any line.
type textRow struct {
	record
	offset  int // as in heading
	numbers numberReader
}

func (r *textRow) Place() (string, int)          { return "line", r.line }
func (r *textRow) Text(j int) string             { return r.cell(r.offset + j) }
func (r *textRow) Number(j int) (float64, error) { return r.numbers.parse(r.Text(j), r.line) }

// A plainRow is the Cells of a line of plain decimals.
type plainRow struct {
	source  *records
	offset  int // as in heading
	line    []byte
	numbers []float64
}

// read takes the next line, if it is such a line.
func (r *plainRow) read() bool {
	r.line = r.source.plainRow(r.numbers)
	return r.line != nil
}

func (r *plainRow) Place() (string, int)          { return "line", r.source.line }
func (r *plainRow) Number(j int) (float64, error) { return r.numbers[r.offset+j], nil }

func (r *plainRow) Text(j int) string {
	rest := r.line
	for range r.offset + j {
		rest = rest[bytes.IndexByte(rest, byte(r.source.delimiter))+1:]
	}
	_, n := plainDecimal(rest)
	return string(rest[:n])
}
