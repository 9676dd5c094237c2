package data

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image/color"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data/internal/formattest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/memory"
	"github.com/reef/reef/internal/memory/memorytest"
)

func TestDataThatMemoryCannotHoldIsRefused(t *testing.T) {
	memorytest.Limit(t, 600e6, func() {
		small := formattest.PNG(2, 2, func(int, int) color.RGBA { return color.RGBA{A: 255} })
		var images []string
		for i := range 40 {
			images = append(images, fmt.Sprint(i, ".png"), small)
		}
		// gigabyte unpacks to head, and then to a gigabyte of the unit.
		gigabyte := func(name, head, unit string) string {
			return formattest.Save(t, name, formattest.Gzip(head)+strings.Repeat(formattest.Gzip(strings.Repeat(unit, 1<<20/len(unit))), 1000))
		}
		array := func(shape string, fortran bool) string {
			return formattest.NPY[uint8]("|u1", shape, fortran, binary.LittleEndian)
		}
		for _, c := range []struct {
			path string
			side int
			want string
		}{
			{formattest.Save(t, "t.svm", strings.Repeat("1 1:1 16000000:1\n", 100)), 0, "lower indices"},
			{formattest.Save(t, "t.svm", strings.Repeat("1 1:1 100000:1\n", 10000)), 0, "10000 rows of 100000 columns: 8 GB needed"},
			{formattest.Folder(t, images...), 4000, "data.resize"},
			{gigabyte("rows.npy.gz", array("(1024000, 1024)", false), "\x00"), 0, "data.stream"},
			{gigabyte("columns.npy.gz", array("(1024000, 1024)", true), "\x00"), 0, "shards"},
			{formattest.Save(t, "bytes.npy.gz", formattest.Gzip(array("(100000, 1000)", false))+strings.Repeat(formattest.Gzip(string(make([]byte, 1e6))), 100)), 0, "data.limit"},
			{gigabyte("line.csv.gz", "", "1,"), 0, "one line"},
			{gigabyte("t.parquet.gz", "", "x"), 0, "shards"},
			{gigabyte("t.mat.gz", formattest.MATHeader+"\x0e\x00\x00\x00\x00\x00\x00\x3e", "x"), 0, "shards"},
			{gigabyte("rows.csv.gz", "", strings.Repeat("1,", 63)+"1\n"), 0, "data.stream"},
			{formattest.Save(t, "all.tgz", formattest.TarGz(images...)), 4000, "data.resize"},
		} {
			config := DefaultConfig()
			config.Path, config.Resize = c.path, Size{c.side, c.side}
			if _, err := Load(config, 1, tensor.Float64); !errors.Is(err, memory.ErrShort) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want %q", c.path, err, c.want)
			}
		}
	})
}

func TestAFewWideRowsLoad(t *testing.T) {
	memorytest.Limit(t, 600e6, func() {
		c := DefaultConfig()
		c.Path = formattest.Save(t, "t.svm", "1 1:1 1000000:2\n1 5:3\n")
		if set, err := Load(c, 1, tensor.Float64); err != nil || dense.At(set.Train, 999_999) != 2 {
			t.Errorf("got %v", err)
		}
	})
}
