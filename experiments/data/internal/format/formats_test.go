package format

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/reef/reef/experiments/data/internal/formattest"
)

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
	"t.csv.zip": formattest.Zip("__MACOSX/._t.csv", "x", "t.csv", "a,b,c,y\n1,2,3,7\n4,0,6,8\n"),
	"t.parquet": parquetFile(flower{1, 2, 300, "7", 0}, flower{4, 0, 600, "8", 1}),
	"t.npz": formattest.Zip("features.npy", formattest.NPY[float64]("<f8", "(2, 3)", true, little, 1, 4, 2, 0, 3, 6),
		"y.npy", formattest.NPY[int64]("<i8", "(2,)", false, little, 7, 8), "names.npy", formattest.NPY[uint8]("|O", "(1,)", false, little)),
	"t.mat":        formattest.MATHeader + formattest.MATCompressed(formattest.MATMatrix("X", []int32{2, 3}, 1, 4, 2, 0, 3, 6)) + formattest.MATMatrix("other", []int32{2, 2}, 0, 0, 0, 0) + formattest.MATMatrix("y", []int32{2, 1}, 7, 8),
	"t.svm":        "# made up\n7 1:1 2:2 3:3 # first\n\n8 qid:1 1:4\t3:6\n",
	"from_zero":    "7 0:1 1:2 2:3\r\n8 0:4 2:6e0\r\n",
	"mac.svm":      "7 1:1 2:2 3:3\r8 1:4 3:6\r",
	"t.svm.gz":     formattest.Gzip("7 1:1 2:2 3:3\n8 1:4 3:6"),
	"t.parquet.gz": formattest.Gzip(parquetFile(flower{1, 2, 300, "7", 0}, flower{4, 0, 600, "8", 1})),
}

func TestFormats(t *testing.T) {
	for name, contents := range examples {
		var r reading
		if !strings.Contains(name, "svm") && name != "from_zero" {
			r.label = "y"
		}
		got, err := r.path(formattest.Save(t, name, contents))
		if err != nil || got.rows != 2 || !slices.Equal(got.values, []float64{1, 2, 3, 4, 0, 6}) || !slices.Equal(got.labels, []string{"7", "8"}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestMATLABImagesHaveTheirRowsLast(t *testing.T) {
	got := must(reading{}.file("t.mat", formattest.MATHeader+formattest.MATMatrix("X", []int32{2, 3, 1, 2}, 0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11)))
	if !slices.Equal(got.Shape, []int{1, 2, 3}) || !slices.IsSorted(got.values) {
		t.Errorf("got %v of shape %v", got.values, got.Shape)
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
		"no Parquet file, or only part":           {"t.parquet", "PAR1\x29\xfc\xff\xff\xff\x7f\x06\x00\x00\x00PAR1"}, // a list of 2²⁸ columns
		"data.variable: .* a, b":                  {"t.mat", formattest.MATHeader + formattest.MATMatrix("a", []int32{2, 2}, 1, 2, 3, 4) + formattest.MATMatrix("b", []int32{2, 2}, 1, 2, 3, 4)},
		"holds 1 bytes":                           {"t.mat", formattest.MATHeader + formattest.MATMatrix("X", []int32{1 << 20, 1 << 20}, 1)},
		"unexpected EOF":                          {"t.mat", formattest.MATHeader + "\x0e\x00\x00\x00\xff\xff\xff\xff"},
		"-v7":                                     {"t.mat", formattest.MATHeader[:124] + "\x00\x02IM"},
		"line 2: the index 1 follows 2":           {"t.svm", "1 1:1\n1 2:1 1:1\n"},
		`line 1: "1:nan" is no`:                   {"t.svm", "1 1:nan\n"},
		"reef holds rows dense":                   {"t.svm", strings.Repeat("1 16000000:1\n", 200)},
		"not CIFAR-10":                            {"t.bin", strings.Repeat("x", 3073)},
		"holds 2 files":                           {"t.zip", formattest.Zip("a.csv", "1", "b.csv", "2")},
		"no zip archive":                          {"t.npz", "PK"},
		"no JPEG or PNG":                          {"t.tgz", formattest.TarGz("a.txt", "1")},
	} {
		if _, err := (reading{}).file(file[0], file[1]); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
