package data

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npz"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data/internal/formattest"
	"github.com/reef/reef/internal/dense"
)

func TestWrittenFilesReadBack(t *testing.T) {
	x, c := dense.Wrap([]float64{0.1, -2, 1e-300, 4, 5, 6}, 3, 2), DefaultConfig()
	var array, text, archive bytes.Buffer
	if WriteNPY(&array, x) != nil || WriteCSV(&text, []string{"=1+1", "a, b"}, x) != nil || WriteNPZ(&archive, map[string]*tensor.Dense{"t": dense.View(x, 1, 3, 2)}) != nil {
		t.Fatal("cannot write")
	}
	for name, contents := range map[string]string{"x.npy": array.String(), "x.csv": text.String()} {
		if got, err := c.read(formattest.Save(t, name, contents), nil); err != nil || !got.values.Eq(x) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if want := `'=1+1,"a, b"`; !strings.HasPrefix(text.String(), want) {
		t.Errorf("the CSV is %q, want the header %s", text.String(), want)
	}
	if shape := must(npz.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))).Header("t.npy").Descr.Shape; !slices.Equal(shape, []int{1, 3, 2}) {
		t.Errorf("the archived shape is %v", shape)
	}
}

func TestTheNumbersOfANPYStartAtAMultipleOf64(t *testing.T) {
	for shape, x := range map[string]*tensor.Dense{
		"'<f8', 'fortran_order': False, 'shape': (), }":      dense.New(tensor.Float64),
		"'<f4', 'fortran_order': False, 'shape': (3,), }":    dense.New(tensor.Float32, 3),
		"'<i8', 'fortran_order': False, 'shape': (2, 3), }":  dense.New(tensor.Int, 2, 3),
		"'shape': (" + strings.Repeat("1, ", 30) + "100), }": dense.New(tensor.Uint8, append(slices.Repeat([]int{1}, 30), 100)...),
	} {
		var file strings.Builder
		err := WriteNPY(&file, x)
		header, numbers, _ := strings.Cut(file.String(), "\n")
		if err != nil || (len(header)+1)%64 != 0 || int(header[8])+9 != len(header) || !strings.Contains(header, shape) || numbers != string(x.Raw) {
			t.Errorf("the header is %q, %v; want %s", header, err, shape)
		}
	}
}
