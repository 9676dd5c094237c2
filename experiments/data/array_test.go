package data

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npz"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

func npyFile[T any](descr, shape string, fortran bool, order binary.ByteOrder, items ...T) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr, map[bool]string{true: "True", false: "False"}[fortran], shape)
	return "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header + string(must(binary.Append(nil, order, items)))
}

func idxFile[T any](code byte, shape []uint32, items ...T) string {
	return string(must(binary.Append(must(binary.Append([]byte{0, 0, code, byte(len(shape))}, binary.BigEndian, shape)), binary.BigEndian, items)))
}

var little, big = binary.LittleEndian, binary.BigEndian

func TestArrays(t *testing.T) {
	for name, contents := range map[string]string{
		"doubles.npy":    npyFile[float64]("<f8", "(2, 3)", false, little, -1, 0, 1, 2, 3, 4),
		"fortran.npy":    npyFile[float32](">f4", "(2, 3)", true, big, -1, 2, 0, 3, 1, 4),
		"halves.npy":     npyFile[uint16]("<f2", "(2, 3)", false, little, 0xbc00, 0, 0x3c00, 0x4000, 0x4200, 0x4400),
		"shorts.NPY.gz":  gzipped(npyFile[int16]("<i2", "(2, 1, 3)", false, little, -1, 0, 1, 2, 3, 4)),
		"a-idx2-int":     idxFile[int32](0x0c, []uint32{2, 3}, -1, 0, 1, 2, 3, 4),
		"a.idx3-byte.gz": gzipped(idxFile[int8](0x09, []uint32{2, 3, 1}, -1, 0, 1, 2, 3, 4)),
	} {
		c := DefaultConfig()
		got, err := c.read(saved(t, name, contents), nil)
		if err != nil || got.Width != 3 || !slices.Equal(dense.Float64s(got.values), []float64{-1, 0, 1, 2, 3, 4}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestBadArraysAreNamed(t *testing.T) {
	for want, file := range map[string][2]string{
		"row 1, column 0":  {"a.npy", npyFile("<f8", "(2, 1)", false, little, 1, math.NaN())},
		"ends too early":   {"a.npy", npyFile[float64]("<f8", "(40000, 40000)", false, little, 1)},
		"over the limit":   {"a.idx", idxFile[uint8](8, []uint32{1 << 31, 1 << 31, 4})},
		"more in the file": {"a.npy", npyFile[float64]("<f8", "(1,)", false, little, 1, 2)},
		"one row or more":  {"a.npy", npyFile[float64]("<f8", "(0, 4)", false, little)},
		"plain numbers":    {"a.npy", npyFile[uint8]("|O", "(1,)", false, little)},
		"no NumPy array":   {"a.npy", "\x93NUMPY\x01\x00\x02\x00{}"},
		"no IDX file":      {"a-ubyte", gzipped("x")},
		"take .gz off":     {"a.csv.gz", "1,2,3,4,5,6,7,8,9"},
		"download it":      {"a.csv.gz", gzipped(strings.Repeat("1,2\n", 100))[:22]},
	} {
		c := DefaultConfig()
		if _, err := c.read(saved(t, file[0], file[1]), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWrittenFilesReadBack(t *testing.T) {
	x, c := dense.Wrap([]float64{0.1, -2, 1e-300, 4, 5, 6}, 3, 2), DefaultConfig()
	var array, text, archive bytes.Buffer
	if WriteNPY(&array, x) != nil || WriteCSV(&text, []string{"=1+1", "a, b"}, x) != nil || WriteNPZ(&archive, map[string]*tensor.Dense{"t": dense.View(x, 1, 3, 2)}) != nil {
		t.Fatal("cannot write")
	}
	for name, contents := range map[string]string{"x.npy": array.String(), "x.csv": text.String()} {
		if got, err := c.read(saved(t, name, contents), nil); err != nil || !got.values.Eq(x) {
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

func dataFolder(t *testing.T, name string) string {
	t.Helper()
	dir := filepath.Join(os.Getenv("REEF_DATA"), name)
	if _, err := os.Stat(dir); err != nil || os.Getenv("REEF_DATA") == "" {
		t.Skipf("needs $REEF_DATA/%s", name)
	}
	return dir
}

func TestArraysWrittenByNumPy(t *testing.T) {
	dir, c := dataFolder(t, "formats/npy"), DefaultConfig()
	for names, want := range map[string]func(i float64) float64{
		"f8_c f8_fortran f8_bigendian f4_c f2_c f8_v2header f8_v3header f8_1d": func(i float64) float64 { return (i - 5) / 4 },
		"i8_c i4_bigendian":   func(i float64) float64 { return i - 5 },
		"u1_3d u1_3d_fortran": func(i float64) float64 { return i },
	} {
		for name := range strings.FieldsSeq(names) {
			for i, got := range dense.Float64s(must(c.read(filepath.Join(dir, name+".npy"), nil)).values) {
				if got != want(float64(i)) {
					t.Errorf("%s: item %d is %v, want %v", name, i, got, want(float64(i)))
				}
			}
		}
	}
}
