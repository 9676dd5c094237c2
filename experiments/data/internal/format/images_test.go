package format

import (
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data/internal/formattest"
)

func TestImageFolders(t *testing.T) {
	ramp := formattest.PNG(6, 4, func(x, y int) color.RGBA { return color.RGBA{uint8(10 * x), uint8(20 * y), 200, 255} })
	flat := formattest.PNG(4, 2, func(int, int) color.RGBA { return color.RGBA{9, 9, 9, 255} })
	files := []string{"b/ramp.PNG", ramp, "a/flat.png", flat, "a/notes.txt", "x", "a/._flat.png", "x"}
	var c reading
	if _, err := c.path(formattest.Folder(t, files...)); err == nil || !strings.Contains(err.Error(), "data.resize") {
		t.Errorf("two sizes give %v", err)
	}
	c.Crop, c.Resize = image.Pt(4, 2), image.Pt(2, 1) // the means of x = 1, 2 and of x = 3, 4, over y = 1, 2
	for _, path := range []string{formattest.Folder(t, files...), formattest.Save(t, "all.tgz", formattest.TarGz(files...))} {
		for grey, want := range map[bool][]float64{false: {9, 9, 9, 9, 9, 9, 15, 35, 30, 30, 200, 200}, true: {9, 9, 45, 51}} {
			c.Grey = grey
			if got, err := c.path(path); err != nil || !slices.Equal(got.values, want) || !slices.Equal(got.labels, []string{"a", "b"}) {
				t.Errorf("%s, grey %v: got %+v, %v; want %v", path, c.Grey, got, err, want)
			}
		}
	}
	got := must(reading{}.path(formattest.Folder(t, "flat.png", flat)))
	if !slices.Equal(got.Shape, []int{1, 2, 4}) {
		t.Errorf("images without colour have the shape %v", got.Shape)
	}
	if _, err := c.path(formattest.Folder(t, "a.png", flat, "b.png", flat[:40])); err == nil || !strings.Contains(err.Error(), "b.png: this is no whole") {
		t.Errorf("a broken image gives %v", err)
	}
}

func encoded(encode func(io.Writer, image.Image) error, m image.Image) string {
	var file strings.Builder
	if err := encode(&file, m); err != nil {
		panic(err)
	}
	return file.String()
}

func encodeTIFF(w io.Writer, m image.Image) error { return tiff.Encode(w, m, nil) }
func encodeJPEG(w io.Writer, m image.Image) error {
	return jpeg.Encode(w, m, &jpeg.Options{Quality: 100})
}

func packed[T any](order binary.ByteOrder, items ...T) string {
	return string(must(binary.Append(nil, order, items)))
}

// steps has two rows of three greys.
var steps = &image.Gray{Pix: []uint8{10, 50, 90, 130, 170, 210}, Stride: 3, Rect: image.Rect(0, 0, 3, 2)}

// tiffFile has the given tags and values, in turn, and then the pixels, which the tag 273 must point to.
func tiffFile(pixels string, next uint32, tags ...uint16) string {
	file := "MM\x00*\x00\x00\x00\x08" + packed(bigEndian, uint16(len(tags)/2))
	for tag := range slices.Chunk(tags, 2) {
		if tag[0] == 273 {
			tag[1] = uint16(14 + 6*len(tags))
		}
		file += packed(bigEndian, tag[0], 3, 0, 1, tag[1], 0)
	}
	return file + packed(bigEndian, next) + pixels
}

// webpFile is a lossless WebP of three by two pixels of one grey, with an EXIF block.
func webpFile(grey uint64, exif string) string {
	bits, length := new(big.Int), uint(0)
	put := func(value uint64, n uint) {
		bits.Or(bits, new(big.Int).Lsh(new(big.Int).SetUint64(value), length))
		length += n
	}
	put(0x2f|2<<8|1<<22, 43) // the mark, the width and the height less 1, and no options
	for _, symbol := range []uint64{grey, grey, grey, 255, 0} {
		put(0b101|symbol<<3, 11) // a code of one symbol
	}
	pixels := bits.FillBytes(make([]byte, 14))
	slices.Reverse(pixels)
	body := "WEBPVP8L" + packed[uint32](little, 14) + string(pixels) + "EXIF" + packed(little, uint32(len(exif))) + exif
	return "RIFF" + packed(little, uint32(len(body))) + body
}

// rotatedFiles hold steps, but for the WebP, and an EXIF orientation.
func rotatedFiles(orientation uint16) map[string]string {
	exif, plainJPEG, plainPNG := tiffFile("", 0, 274, orientation), encoded(encodeJPEG, steps), encoded(png.Encode, steps)
	return map[string]string{
		"a.jpg":  plainJPEG[:2] + "\xff\xe1" + packed(bigEndian, uint16(8+len(exif))) + "Exif\x00\x00" + exif + plainJPEG[2:],
		"a.png":  plainPNG[:33] + packed(bigEndian, uint32(len(exif))) + "eXIf" + exif + packed(bigEndian, crc32.ChecksumIEEE([]byte("eXIf"+exif))) + plainPNG[33:],
		"a.tif":  tiffFile(string(steps.Pix), 0, 256, 3, 257, 2, 258, 8, 262, 1, 273, 0, 274, orientation, 279, 6),
		"a.webp": webpFile(70, exif),
	}
}

func TestEXIFOrientationIsApplied(t *testing.T) {
	for orientation, want := range map[uint16][]float64{
		1: {10, 50, 90, 130, 170, 210}, 2: {90, 50, 10, 210, 170, 130}, 3: {210, 170, 130, 90, 50, 10}, 4: {130, 170, 210, 10, 50, 90},
		5: {10, 130, 50, 170, 90, 210}, 6: {130, 10, 170, 50, 210, 90}, 7: {210, 90, 170, 50, 130, 10}, 8: {90, 210, 50, 170, 10, 130},
	} {
		shape := []int{1, 2, 3}
		if orientation >= 5 {
			shape = []int{1, 3, 2}
		}
		for name, contents := range rotatedFiles(orientation) {
			got, err := reading{}.path(formattest.Folder(t, name, contents))
			if err != nil || !slices.Equal(got.Shape, shape) || name != "a.webp" && floats.Distance(got.values, want, math.Inf(1)) > 2 {
				t.Errorf("%s, orientation %d: got %+v, %v", name, orientation, got, err)
			}
		}
	}
}

func TestEveryPixelFormatKeepsItsInformation(t *testing.T) {
	area := image.Rect(0, 0, 3, 1)
	ink := func(grey uint8) image.Image {
		return &image.NRGBA{Pix: []uint8{grey, grey, grey, 0, grey, grey, grey, 55, grey, grey, grey, 255}, Stride: 12, Rect: area}
	}
	dim := &image.Gray16{Pix: []uint8{0, 1, 0, 200, 255, 255}, Stride: 6, Rect: area}
	deepInk := image.NewNRGBA64(area)
	deepInk.SetNRGBA64(1, 0, color.NRGBA64{A: 100})
	palette := &image.Paletted{Pix: []uint8{0, 1, 0}, Stride: 3, Rect: area, Palette: color.Palette{color.Transparent, color.Black}}
	const oneWhiteRun = "\x80\x08\x00\x80" // a row of a Group 4 fax, and its end
	for name, c := range map[string]struct {
		contents string
		want     []float64
		warning  string
	}{
		"black ink.png": {encoded(png.Encode, ink(0)), []float64{255, 200, 0}, "laid on white: 1"},
		"white ink.png": {encoded(png.Encode, ink(255)), []float64{0, 55, 255}, "laid on black: 1"},
		"palette.png":   {encoded(png.Encode, palette), []float64{255, 0, 255}, "laid on white: 1"},
		"deep ink.png":  {encoded(png.Encode, deepInk), []float64{255, 255 - 100./257, 255}, "laid on white: 1"},
		"dim.png":       {encoded(png.Encode, dim), []float64{1. / 257, 200. / 257, 255}, ""},
		"dim.TIFF":      {encoded(encodeTIFF, dim), []float64{1. / 257, 200. / 257, 255}, ""},
		"steps.bmp":     {encoded(bmp.Encode, steps), []float64{10, 50, 90, 130, 170, 210}, ""},
		"grey.webp":     {webpFile(70, ""), slices.Repeat([]float64{70}, 6), ""},
		"pages.tif":     {tiffFile("\x07", 8, 256, 1, 257, 1, 258, 8, 262, 1, 273, 0, 279, 1), []float64{7}, "more pages"},
		"white fax.tif": {tiffFile(oneWhiteRun, 0, 256, 1, 257, 1, 259, 4, 262, 0, 273, 0, 279, 4), []float64{255}, ""},
		"black fax.tif": {tiffFile(oneWhiteRun, 0, 256, 1, 257, 1, 259, 4, 262, 1, 273, 0, 279, 4), []float64{0}, ""},
	} {
		got, err := reading{}.path(formattest.Folder(t, name, c.contents))
		if err != nil || len(got.values) != len(c.want) || !floats.EqualApprox(got.values, c.want, 1e-12) || !got.warned(c.warning) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
		if strings.HasPrefix(name, "d") != (got.Type == tensor.Float32) {
			t.Errorf("%s is held as %v", name, got.Type)
		}
	}
}

func TestLossyWebPSpansBlackToWhite(t *testing.T) {
	m := &image.NYCbCrA{YCbCr: image.YCbCr{Y: []uint8{16, 235}, Cb: []uint8{128, 240}, Cr: []uint8{128, 16}}}
	widenVideoRange(m)
	got := slices.Concat(m.Y, m.Cb, m.Cr)
	if !slices.Equal(got, []uint8{0, 255, 128, 255, 128, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestLinkedFoldersAreReadOnceAndSkippedFilesAreCounted(t *testing.T) {
	picture := encoded(png.Encode, steps)
	files := []string{"a/1.png", picture, "a/2.gif", "x", "notes.txt", "x", "a/.DS_Store", "x"}
	root, outside := formattest.Folder(t, files...), formattest.Folder(t, "1.png", picture)
	for link, target := range map[string]string{"b": outside, "0": "a", "a/up": ".."} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Skip(err)
		}
	}
	got, err := reading{}.path(root)
	if err != nil || !slices.Equal(got.labels, []string{"a", "b"}) || !got.warned(`WebP: 4, such as "0"`) {
		t.Errorf("got %+v, %v", got, err)
	}
	got, err = reading{}.file("all.tgz", formattest.TarGz(files...))
	if err != nil || got.rows != 1 || !got.warned(`WebP: 2, such as "a/2.gif"`) {
		t.Errorf("got %+v, %v", got, err)
	}
}
