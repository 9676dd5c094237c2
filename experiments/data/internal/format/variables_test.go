package format

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/reef/reef/experiments/data/internal/formattest"
)

// matOfClass is a MATLAB array with the given class and flags.
func matOfClass(flags uint32, name string, shape []int32, contents ...string) string {
	head := formattest.MATElement(6, packed(little, flags, 0))
	if flags != matOpaque {
		head += formattest.MATElement(5, packed(little, shape...))
	}
	return formattest.MATElement(matMatrix, head+formattest.MATElement(1, name)+strings.Join(contents, ""))
}

func matInts(items ...int32) string { return formattest.MATElement(5, packed(little, items...)) }

func matText(name string, rows int32, columns string) string {
	return matOfClass(matChar, name, []int32{rows, int32(utf8.RuneCountInString(columns)) / rows}, formattest.MATElement(16, columns))
}

func npyVector[T any](descr string, items ...T) string {
	return formattest.NPY(descr, fmt.Sprintf("(%d,)", len(items)), false, little, items...)
}

func scipyMatrix(form string, arrays ...string) string {
	return formattest.Zip(append(arrays, "format.npy", formattest.NPY("|S3", "()", false, little, []byte(form)...), "shape.npy", npyVector[int64]("<i8", 2, 3))...)
}

// These hold the rows (1, 2, 3) and (4, 0, 6), and the labels 7 and 8.
var (
	matX, matY = formattest.MATMatrix("X", []int32{2, 3}, 1, 4, 2, 0, 3, 6), formattest.MATMatrix("y", []int32{1, 2}, 7, 8)
	npyX, npyY = formattest.NPY[uint8]("|u1", "(2, 3)", false, little, 1, 2, 3, 4, 0, 6), npyVector[uint8]("|u1", 7, 8)
	sparseMAT  = formattest.MATHeader + matY + matOfClass(matSparse, "X", []int32{2, 3}, matInts(0, 1, 0, 0, 1), matInts(0, 2, 3, 5), formattest.MATElement(9, packed[float64](little, 1, 4, 2, 3, 6)))

	scipyMatrices = map[string]string{
		"csr": scipyMatrix("csr", "indptr.npy", npyVector[int32]("<i4", 0, 3, 5), "indices.npy", npyVector[int32]("<i4", 2, 0, 1, 0, 2), "data.npy", npyVector[float32]("<f4", 3, 1, 2, 4, 6)),
		"csc": scipyMatrix("csc", "indptr.npy", npyVector[int32]("<i4", 0, 2, 3, 5), "indices.npy", npyVector[int32]("<i4", 0, 1, 0, 0, 1), "data.npy", npyVector[float32]("<f4", 1, 4, 2, 3, 6)),
		"coo": scipyMatrix("coo", "row.npy", npyVector[int32]("<i4", 1, 0, 0, 0, 1, 1), "col.npy", npyVector[int32]("<i4", 2, 0, 1, 2, 0, 2), "data.npy", npyVector[float32]("<f4", 5, 1, 2, 3, 4, 1)),
	}
)

// textLabels have the labels "größe" and "b".
var textLabels = map[string]string{
	"chars.mat": formattest.MATHeader + matX + matText("y", 2, "gbr ö ß e "),
	"cells.mat": formattest.MATHeader + matX + matOfClass(matCell, "y", []int32{2, 1}, matText("", 1, "größe"), matOfClass(matChar, "", []int32{1, 1}, formattest.MATElement(4, "b\x00"))),
	"t.npz":     formattest.Zip("X.npy", npyX, "y.npy", formattest.NPY("<U5", "(2,)", false, little, []rune("größeb\x00\x00\x00\x00")...)),
	"bytes.npz": formattest.Zip("X.npy", npyX, "y.npy", formattest.NPY("|S7", "(2,)", false, little, []byte("größeb\x00\x00\x00\x00\x00\x00")...)),
}

func TestSparseMatrices(t *testing.T) {
	want := []float64{1, 2, 3, 4, 0, 6}
	if got, err := (reading{}).file("t.mat", sparseMAT); err != nil || !slices.Equal(got.values, want) || !slices.Equal(got.labels, []string{"7", "8"}) {
		t.Errorf("MATLAB: got %+v, %v", got, err)
	}
	for form, contents := range scipyMatrices {
		if got, err := (reading{}).file("t.npz", contents); err != nil || got.rows != 2 || !slices.Equal(got.values, want) {
			t.Errorf("%s: got %+v, %v", form, got, err)
		}
	}
	logical := matOfClass(matSparse|matLogical, "X", []int32{2, 2}, matInts(1, 0), matInts(0, 1, 2), formattest.MATElement(9, "\x01\x01"))
	if got, err := (reading{}).file("t.mat", formattest.MATHeader+logical); err != nil || !slices.Equal(got.values, []float64{0, 1, 1, 0}) {
		t.Errorf("logical: got %+v, %v", got, err)
	}
	outside := matOfClass(matSparse, "X", []int32{2, 1}, matInts(2), matInts(0, 1), matInts(1))
	if _, err := (reading{}).file("t.mat", formattest.MATHeader+outside); !errors.Is(err, errSparse) {
		t.Errorf("an entry outside the matrix gives %v", err)
	}
}

func TestLabelsOfText(t *testing.T) {
	for name, contents := range textLabels {
		if got, err := (reading{}).file(name, contents); err != nil || !slices.Equal(got.labels, []string{"größe", "b"}) || !got.warned("") {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestNoArrayStandsInForAnUnreadableOne(t *testing.T) {
	const matStruct = 2
	objects, target := formattest.NPY[uint8]("|O", "(2, 3)", false, little), formattest.MATMatrix("target", []int32{2, 1}, 7, 8)
	for _, c := range []struct{ file, contents, label, want string }{
		{"t.mat", matOfClass(matDouble|matComplex, "X", []int32{2, 3}) + matY, "", `"X" cannot be read: it is complex`},
		{"t.mat", matOfClass(matCell, "data", []int32{2, 3}) + target, "", `"data" cannot be read: it is a cell array`},
		{"t.mat", matOfClass(matOpaque, "X", nil) + matY, "", `"X" cannot be read`},
		{"t.mat", matOfClass(matDouble, "X", []int32{0, 3}) + matY, "", "it is empty"},
		{"t.mat", matOfClass(matStruct, "data", []int32{1, 1}) + formattest.MATMatrix("y", []int32{2, 2}, 1, 0, 0, 1), "", `"data" cannot be read`},
		{"t.mat", matOfClass(matStruct, "data", []int32{1, 1}) + target, "", "the file has: data, target"},
		{"t.mat", matX + matY + matOfClass(matStruct, "kind", []int32{1, 1}), "kind", `data.label: the array "kind" gives no labels`},
		{"t.mat", matX + matY, "kind", `no array is named "kind"`},
		{"t.npz", formattest.Zip("X.npy", objects, "y.npy", npyY), "", `"X" cannot be read: the array's type is '|O'`},
		{"t.npz", formattest.Zip("X.npy", "damaged", "y.npy", npyY), "", `"X" cannot be read`},
		{"t.npz", formattest.Zip("X.npy", npyX, "y.npy", npyY, "kind.npy", objects), "kind", `"kind" gives no labels`},
	} {
		if c.file == "t.mat" {
			c.contents = formattest.MATHeader + c.contents
		}
		if _, err := (reading{label: c.label}).file(c.file, c.contents); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	for want, contents := range map[string]string{
		`"y" gives no labels: the array's type`: formattest.Zip("X.npy", npyX, "y.npy", objects),
		`"y" gives no labels: its shape is [3]`: formattest.Zip("X.npy", npyX, "y.npy", npyVector[uint8]("|u1", 1, 2, 3)),
		`reading the array "rows", as "data"`:   formattest.Zip("rows.npy", npyX, "data.npy", formattest.NPY[uint8]("|O", "()", false, little)),
	} {
		if got, err := (reading{}).file("t.npz", contents); err != nil || got.rows != 2 || got.labels != nil || !got.warned(want) {
			t.Errorf("got %+v, %v; want the warning %q", got, err, want)
		}
	}
}

func TestTheRowsOfAMATLABArrayAreFound(t *testing.T) {
	for name, c := range map[string]struct {
		shape   []int32
		labels  int32
		options Options
		rows    int
		second  float64 // of the values that are read; each item is its place in the file
		warning string
	}{
		"a vector":               {shape: []int32{1, 5}, rows: 5, second: 1},
		"one row to score":       {shape: []int32{1, 5}, options: Options{Like: Like{Width: 5}}, rows: 1, second: 1},
		"one labelled row":       {shape: []int32{1, 5}, labels: 1, rows: 1, second: 1},
		"MATLAB's stack":         {shape: []int32{3, 3, 5}, rows: 5, second: 3},
		"a short stack":          {shape: []int32{3, 3, 2}, rows: 2, second: 3},
		"SciPy's stack":          {shape: []int32{5, 3, 3}, rows: 5, second: 15},
		"known by its labels":    {shape: []int32{2, 3, 5}, labels: 5, rows: 5, second: 2},
		"known by data.shape":    {shape: []int32{2, 3, 5}, options: Options{Image: []int{1, 2, 3}}, rows: 5, second: 2},
		"data.shape comes first": {shape: []int32{3, 3, 5}, options: Options{Image: []int{1, 3, 5}}, rows: 3, second: 9},
		"either":                 {shape: []int32{2, 3, 5}, rows: 2, second: 6, warning: "data.shape = [2, 3]"},
	} {
		size := int32(1)
		for _, n := range c.shape {
			size *= n
		}
		items := make([]byte, size)
		for i := range items {
			items[i] = byte(i)
		}
		file := formattest.MATHeader + formattest.MATMatrix("X", c.shape, items...)
		if c.labels > 0 {
			file += formattest.MATMatrix("y", []int32{1, c.labels}, items[:c.labels]...)
		}
		if got, err := (reading{Options: c.options}).file("t.mat", file); err != nil || got.rows != c.rows || got.values[1] != c.second || !got.warned(c.warning) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}
