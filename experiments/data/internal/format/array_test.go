package format

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reef/reef/experiments/data/internal/formattest"
)

var little, bigEndian = binary.LittleEndian, binary.BigEndian

func TestArrays(t *testing.T) {
	for name, contents := range map[string]string{
		"doubles.npy":    formattest.NPY[float64]("<f8", "(2, 3)", false, little, -1, 0, 1, 2, 3, 4),
		"fortran.npy":    formattest.NPY[float32](">f4", "(2, 3)", true, bigEndian, -1, 2, 0, 3, 1, 4),
		"halves.npy":     formattest.NPY[uint16]("<f2", "(2, 3)", false, little, 0xbc00, 0, 0x3c00, 0x4000, 0x4200, 0x4400),
		"shorts.NPY.gz":  formattest.Gzip(formattest.NPY[int16]("<i2", "(2, 1, 3)", false, little, -1, 0, 1, 2, 3, 4)),
		"a-idx2-int":     formattest.IDX[int32](0x0c, []uint32{2, 3}, -1, 0, 1, 2, 3, 4),
		"a.idx3-byte.gz": formattest.Gzip(formattest.IDX[int8](0x09, []uint32{2, 3, 1}, -1, 0, 1, 2, 3, 4)),
	} {
		got, err := reading{}.file(name, contents)
		if err != nil || got.Width() != 3 || !slices.Equal(got.values, []float64{-1, 0, 1, 2, 3, 4}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestBadArraysAreNamed(t *testing.T) {
	for want, file := range map[string][2]string{
		"unexpected EOF":   {"a.npy", formattest.NPY[float64]("<f8", "(40000, 40000)", false, little, 1)},
		"over the limit":   {"a.idx", formattest.IDX[uint8](8, []uint32{1 << 31, 1 << 31, 4})},
		"more in the file": {"a.npy", formattest.NPY[float64]("<f8", "(1,)", false, little, 1, 2)},
		"one row or more":  {"a.npy", formattest.NPY[float64]("<f8", "(0, 4)", false, little)},
		"plain numbers":    {"a.npy", formattest.NPY[uint8]("|O", "(1,)", false, little)},
		"no NumPy array":   {"a.npy", "\x93NUMPY\x01\x00\x02\x00{}"},
		"no IDX file":      {"a-ubyte", formattest.Gzip("x")},
		"take .gz off":     {"a.csv.gz", "1,2,3,4,5,6,7,8,9"},
	} {
		if _, err := (reading{}).file(file[0], file[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestArraysWrittenByNumPy(t *testing.T) {
	dir := formattest.DataFolder(t, "formats/npy")
	for names, want := range map[string]func(i float64) float64{
		"f8_c f8_fortran f8_bigendian f4_c f2_c f8_v2header f8_v3header f8_1d": func(i float64) float64 { return (i - 5) / 4 },
		"i8_c i4_bigendian":   func(i float64) float64 { return i - 5 },
		"u1_3d u1_3d_fortran": func(i float64) float64 { return i },
	} {
		for name := range strings.FieldsSeq(names) {
			for i, got := range must(reading{}.path(filepath.Join(dir, name+".npy"))).values {
				if got != want(float64(i)) {
					t.Errorf("%s: item %d is %v, want %v", name, i, got, want(float64(i)))
				}
			}
		}
	}
}
