package data

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"codeberg.org/sbinet/npyio/npy"
	"codeberg.org/sbinet/npyio/npz"
	"gorgonia.org/tensor"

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
func WriteNPY(w io.Writer, x *tensor.Dense) error { return npy.Write(w, nested(x).Interface()) }

// WriteNPZ writes named arrays as a NumPy archive.
func WriteNPZ(w io.Writer, arrays map[string]*tensor.Dense) error {
	archive := npz.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		if err := archive.Write(name+".npy", nested(arrays[name]).Interface()); err != nil {
			return err
		}
	}
	return archive.Close()
}

// nested returns x as slices of slices, from which npyio takes the shape.
func nested(x *tensor.Dense) reflect.Value {
	items, shape := reflect.ValueOf(x.Data()), x.Shape()
	for axis := len(shape) - 1; axis > 0; axis-- {
		n := shape[axis]
		groups := reflect.MakeSlice(reflect.SliceOf(items.Type()), items.Len()/n, items.Len()/n)
		for i := range groups.Len() {
			groups.Index(i).Set(items.Slice(i*n, (i+1)*n))
		}
		items = groups
	}
	return items
}
