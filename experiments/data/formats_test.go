package data

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// zipped and tarred take names and contents in turn.
func zipped(files ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for file := range slices.Chunk(files, 2) {
		must(must(w.Create(file[0])).Write([]byte(file[1])))
	}
	_ = w.Close()
	return packed.String()
}

func tarred(files ...string) string {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for file := range slices.Chunk(files, 2) {
		_ = w.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))})
		must(w.Write([]byte(file[1])))
	}
	_ = w.Close()
	return gzipped(packed.String())
}

func element(kind uint32, body string) string {
	return string(must(binary.Append(nil, little, []uint32{kind, uint32(len(body))}))) + body + strings.Repeat("\x00", -len(body)&7)
}

// matrix is a MATLAB array of doubles that are stored as bytes, in column order.
func matrix(name string, shape []int32, items ...byte) string {
	return element(matMatrix, element(6, "\x06\x00\x00\x00\x00\x00\x00\x00")+element(5, string(must(binary.Append(nil, little, shape))))+element(1, name)+element(2, string(items)))
}

func compressed(inner string) string {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	must(w.Write([]byte(inner)))
	_ = w.Close()
	return element(matCompressed, packed.String())[:8+packed.Len()]
}

var matHeader = strings.Repeat(" ", 124) + "\x00\x01IM"

func parquetFile[Row any](rows ...Row) string {
	var file bytes.Buffer
	if err := parquet.Write(&file, rows); err != nil {
		panic(err)
	}
	return file.String()
}

type flower struct {
	A     float32 `parquet:"a"`
	B     uint32  `parquet:"b"`
	C     int64   `parquet:"c,decimal(2:9)"`
	Y     string  `parquet:"y"`
	Index int64   `parquet:"__index_level_0__"`
}

// examples hold the rows (1, 2, 3) and (4, 0, 6), with the labels 7 and 8.
var examples = map[string]string{
	"t.csv.zip": zipped("__MACOSX/._t.csv", "x", "t.csv", "a,b,c,y\n1,2,3,7\n4,0,6,8\n"),
	"t.parquet": parquetFile(flower{1, 2, 300, "7", 0}, flower{4, 0, 600, "8", 1}),
	"t.npz": zipped("features.npy", npyFile[float64]("<f8", "(2, 3)", true, little, 1, 4, 2, 0, 3, 6),
		"y.npy", npyFile[int64]("<i8", "(2,)", false, little, 7, 8), "names.npy", npyFile[uint8]("|O", "(1,)", false, little)),
	"t.mat":        matHeader + compressed(matrix("X", []int32{2, 3}, 1, 4, 2, 0, 3, 6)) + matrix("other", []int32{2, 2}, 0, 0, 0, 0) + matrix("y", []int32{2, 1}, 7, 8),
	"t.svm":        "# made up\n7 1:1 2:2 3:3 # first\n\n8 qid:1 1:4\t3:6\n",
	"from_zero":    "7 0:1 1:2 2:3\r\n8 0:4 2:6e0\r\n",
	"t.svm.gz":     gzipped("7 1:1 2:2 3:3\n8 1:4 3:6"),
	"t.parquet.gz": gzipped(parquetFile(flower{1, 2, 300, "7", 0}, flower{4, 0, 600, "8", 1})),
}

func TestFormats(t *testing.T) {
	for name, contents := range examples {
		c := DefaultConfig()
		if c.Path = saved(t, name, contents); !strings.Contains(name, "svm") && name != "from_zero" {
			c.Label = ColumnNamed("y")
		}
		set, err := Load(c, 1, tensor.Float64)
		if want := []float64{1, 2, 3, 4, 0, 6}; err != nil || set.Width != 3 || !slices.Equal(items(set.Train), want) || !slices.Equal(items(set.Labels.Train), []float64{7, 8}) {
			t.Errorf("%s: got %+v, %v", name, set, err)
		} else if again, err := scanned(c, set.Schema, c.Path); err != nil || !slices.Equal(again, want) {
			t.Errorf("%s: scanning gives %v, %v", name, again, err)
		}
	}
}

func TestALIBSVMFileToScoreNeedNotUseEveryColumn(t *testing.T) {
	for zeroBased, want := range map[bool][]float64{false: {5, 0, 0}, true: {0, 5, 0}} {
		if got, err := scanned(DefaultConfig(), Schema{Width: 3, ZeroBased: zeroBased}, saved(t, "t.svm", "1 1:5\n")); err != nil || !slices.Equal(got, want) {
			t.Errorf("from zero %v: got %v, %v", zeroBased, got, err)
		}
	}
}

func TestMATLABImagesHaveTheirRowsLast(t *testing.T) {
	c := DefaultConfig()
	got := must(c.read(saved(t, "t.mat", matHeader+matrix("X", []int32{2, 3, 1, 2}, 0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11)), nil))
	if !slices.Equal(got.Image, []int{1, 2, 3}) || !slices.IsSorted(items(got.values)) {
		t.Errorf("got %v of shape %v", items(got.values), got.Image)
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	type gappy struct {
		A *float64 `parquet:"a,optional"`
	}
	one := 1.0
	for want, file := range map[string][2]string{
		`row 2, column "a": the value is missing`: {"t.parquet", parquetFile(gappy{&one}, gappy{})},
		`column "y": it holds STRING`:             {"t.parquet", examples["t.parquet"]},
		"no Parquet file":                         {"t.parquet", examples["t.parquet"][:90]},
		"data.variable: .* a, b":                  {"t.mat", matHeader + matrix("a", []int32{2, 2}, 1, 2, 3, 4) + matrix("b", []int32{2, 2}, 1, 2, 3, 4)},
		"holds 1 bytes":                           {"t.mat", matHeader + matrix("X", []int32{1 << 20, 1 << 20}, 1)},
		"ends too early":                          {"t.mat", matHeader + "\x0e\x00\x00\x00\xff\xff\xff\xff"},
		"-v7":                                     {"t.mat", matHeader[:124] + "\x00\x02IM"},
		"line 2: the index 1 follows 2":           {"t.svm", "1 1:1\n1 2:1 1:1\n"},
		`line 1: "1:nan" is no`:                   {"t.svm", "1 1:nan\n"},
		"reef holds rows dense":                   {"t.svm", strings.Repeat("1 16000000:1\n", 200)},
		"not CIFAR-10":                            {"t.bin", strings.Repeat("x", 3073)},
		"holds 2 files":                           {"t.zip", zipped("a.csv", "1", "b.csv", "2")},
		"no zip archive":                          {"t.npz", "PK"},
		"no JPEG or PNG":                          {"t.tgz", tarred("a.txt", "1")},
	} {
		if _, err := DefaultConfig().read(saved(t, file[0], file[1]), nil); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// painted is a PNG whose pixel (x, y) has the given colour.
func painted(width, height int, paint func(x, y int) color.RGBA) string {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for at := range width * height {
		picture.SetRGBA(at%width, at/width, paint(at%width, at/width))
	}
	var file bytes.Buffer
	_ = png.Encode(&file, picture)
	return file.String()
}

func folder(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(file[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestImageFolders(t *testing.T) {
	ramp := painted(6, 4, func(x, y int) color.RGBA { return color.RGBA{uint8(10 * x), uint8(20 * y), 200, 255} })
	flat := painted(4, 2, func(int, int) color.RGBA { return color.RGBA{9, 9, 9, 255} })
	files := []string{"b/ramp.PNG", ramp, "a/flat.png", flat, "a/notes.txt", "x", "a/._flat.png", "x"}
	c := DefaultConfig()
	if _, err := c.read(folder(t, files...), nil); err == nil || !strings.Contains(err.Error(), "data.resize") {
		t.Errorf("two sizes give %v", err)
	}
	c.Crop, c.Resize = Size{2, 4}, Size{1, 2} // the means of x = 1, 2 and of x = 3, 4, over y = 1, 2
	for _, path := range []string{folder(t, files...), saved(t, "all.tgz", tarred(files...))} {
		for c.Grey = range map[bool]bool{false: true, true: true} {
			want := map[bool][]float64{false: {9, 9, 9, 9, 9, 9, 15, 35, 30, 30, 200, 200}, true: {9, 9, 45, 51}}[c.Grey]
			if got, err := c.read(path, nil); err != nil || !slices.Equal(items(got.values), want) || !slices.Equal(got.labels, []string{"a", "b"}) {
				t.Errorf("%s, grey %v: got %+v, %v; want %v", path, c.Grey, got, err, want)
			}
		}
	}
	if got := must(DefaultConfig().read(folder(t, "flat.png", flat), nil)); !slices.Equal(got.Image, []int{1, 2, 4}) {
		t.Errorf("images without colour have the shape %v", got.Image)
	}
	if _, err := c.read(folder(t, "a.png", flat, "b.png", flat[:40]), nil); err == nil || !strings.Contains(err.Error(), "b.png: this is no whole") {
		t.Errorf("a broken image gives %v", err)
	}
}

// fuzz checks that a format gives finite rows or an error, whatever the bytes.
func fuzz(f *testing.F, name string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, contents string) {
		c, blocks := DefaultConfig(), 0
		into := c.newCollector(nil)
		into.blockRows, into.visit = 1, func(block *table) error {
			if !dense.Finite(floats.Max(items(block.values))) || block.values.Shape()[1] != block.Width {
				t.Errorf("a row is %v", items(block.values))
			}
			if blocks++; blocks > 3 && block.Width > 1000 { // a sparse file may stand for a great many values
				return errStopped
			}
			return nil
		}
		_ = c.decode(strings.NewReader(contents), name, into)
	})
}

func FuzzText(f *testing.F) {
	fuzz(f, "t.csv", "a,b\n1,2\n", "t\n,a;b\n0;1,5\n", "\"a\" \"b\"\n\"1\" 2 3\n\"2\" 4 5\n", "# a,b\n1.5,2\n")
}

func FuzzNPY(f *testing.F)    { fuzz(f, "t.npy", npyFile[float32]("<f4", "(2, 1)", true, little, 1, 2)) }
func FuzzNPZ(f *testing.F)    { fuzz(f, "t.npz", examples["t.npz"]) }
func FuzzIDX(f *testing.F)    { fuzz(f, "t.idx", idxFile[uint8](8, []uint32{1, 2, 1}, 1, 2)) }
func FuzzCIFAR(f *testing.F)  { fuzz(f, "t.bin", strings.Repeat("\x01", 3073)) }
func FuzzLIBSVM(f *testing.F) { fuzz(f, "t.svm", examples["t.svm"], examples["from_zero"]) }

func FuzzMAT(f *testing.F) {
	fuzz(f, "t.mat", examples["t.mat"], matHeader+matrix("X", []int32{1, 1, 3, 2}, 1, 2, 3, 4, 5, 6))
}
