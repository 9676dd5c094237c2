package data

import (
	"archive/zip"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data/internal/format"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/quote"
)

// WriteCSV writes the rows of x under a header. Without names, the columns are x0, x1, and so on.
func WriteCSV(w io.Writer, names []string, x *tensor.Dense) error {
	return Schema{Columns: names}.WriteCSV(w, x, nil)
}

// WriteCSV writes rows under the schema's names, with their labels in a last column unless those are nil.
func (s Schema) WriteCSV(w io.Writer, x *tensor.Dense, labels []string) error {
	if labels != nil && len(labels) != dense.Rows(x) {
		return fmt.Errorf("data: there are %d labels for %d rows; give one for each", len(labels), dense.Rows(x))
	}
	out, width := csv.NewWriter(w), dense.Width(x)
	cells := make([]string, width)
	for j := range cells {
		cells[j] = fmt.Sprint("x", j)
		if j < len(s.Columns) {
			cells[j] = quote.Cell(s.Columns[j])
		}
	}
	if labels != nil {
		cells = append(cells, quote.Cell(cmp.Or(s.Label, "label")))
	}
	err := out.Write(cells)
	for i := 0; i < dense.Rows(x) && err == nil; i++ {
		for j := range width {
			cells[j] = strconv.FormatFloat(dense.At(x, i*width+j), 'g', -1, dense.Pick(x, 32, 64))
		}
		if labels != nil {
			cells[width] = quote.Cell(labels[i])
		}
		err = out.Write(cells)
	}
	out.Flush()
	return out.Error()
}

// WriteNPY writes x as a NumPy array.
func WriteNPY(w io.Writer, x *tensor.Dense) (err error) {
	if dense.IsFloat(x.Dtype()) {
		if x, err = dense.Plain(x); err != nil {
			return err
		}
	}
	if err := format.WriteNPYHeader(w, x.Dtype(), x.Shape()); err != nil {
		return err
	}
	_, err = w.Write(x.Raw) // every platform that reef builds for is little-endian
	return err
}

// WriteNPZ writes named arrays as a NumPy archive.
func WriteNPZ(w io.Writer, arrays map[string]*tensor.Dense) error {
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		member, err := archive.Create(name + ".npy")
		if err != nil {
			return err
		}
		if err := WriteNPY(member, arrays[name]); err != nil {
			return err
		}
	}
	return archive.Close()
}
