// Package formattest makes data files for tests. Contents are strings.
package formattest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

var little = binary.LittleEndian

// Save writes a file in a new folder, and returns its path.
func Save(t *testing.T, name, contents string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Gzip compresses text.
func Gzip(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write([]byte(text)))
	_ = w.Close()
	return packed.String()
}

// NPY is a NumPy array.
func NPY[T any](descr, shape string, fortran bool, order binary.ByteOrder, items ...T) string {
	inColumns := "False"
	if fortran {
		inColumns = "True"
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr, inColumns, shape)
	return "\x93NUMPY\x01\x00" + string([]byte{byte(len(header)), 0}) + header + string(must(binary.Append(nil, order, items)))
}

// IDX is an array in the format of MNIST.
func IDX[T any](code byte, shape []uint32, items ...T) string {
	return string(must(binary.Append(must(binary.Append([]byte{0, 0, code, byte(len(shape))}, binary.BigEndian, shape)), binary.BigEndian, items)))
}

// DataFolder returns a folder of $REEF_DATA, or skips the test.
func DataFolder(t *testing.T, name string) string {
	t.Helper()
	dir := filepath.Join(os.Getenv("REEF_DATA"), name)
	if _, err := os.Stat(dir); err != nil || os.Getenv("REEF_DATA") == "" {
		t.Skipf("needs $REEF_DATA/%s", name)
	}
	return dir
}

// Zip packs files, given as names and contents in turn.
func Zip(files ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for file := range slices.Chunk(files, 2) {
		must(must(w.Create(file[0])).Write([]byte(file[1])))
	}
	_ = w.Close()
	return packed.String()
}

// TarGz packs files, given as names and contents in turn.
func TarGz(files ...string) string {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for file := range slices.Chunk(files, 2) {
		_ = w.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))})
		must(w.Write([]byte(file[1])))
	}
	_ = w.Close()
	return Gzip(packed.String())
}

// MATElement is an element of a MATLAB file.
func MATElement(kind uint32, body string) string {
	return string(must(binary.Append(nil, little, []uint32{kind, uint32(len(body))}))) + body + strings.Repeat("\x00", -len(body)&7)
}

// MATMatrix is a MATLAB array of doubles that are stored as bytes, in column order.
func MATMatrix(name string, shape []int32, items ...byte) string {
	return MATElement(14, MATElement(6, "\x06\x00\x00\x00\x00\x00\x00\x00")+MATElement(5, string(must(binary.Append(nil, little, shape))))+MATElement(1, name)+MATElement(2, string(items)))
}

// MATCompressed is an element that inflates to another.
func MATCompressed(inner string) string {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	must(w.Write([]byte(inner)))
	_ = w.Close()
	return MATElement(15, packed.String())[:8+packed.Len()]
}

// MATHeader starts a MATLAB v5 file.
var MATHeader = strings.Repeat(" ", 124) + "\x00\x01IM"

// PNG is an image whose pixel (x, y) has the given colour.
func PNG(width, height int, paint func(x, y int) color.RGBA) string {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for at := range width * height {
		picture.SetRGBA(at%width, at/width, paint(at%width, at/width))
	}
	var file bytes.Buffer
	_ = png.Encode(&file, picture)
	return file.String()
}

// Folder writes files, given as names and contents in turn, and returns their new folder.
func Folder(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(file[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
