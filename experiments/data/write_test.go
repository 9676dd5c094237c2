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
