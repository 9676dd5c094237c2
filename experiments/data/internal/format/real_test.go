package format

import (
	"image"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data/internal/formattest"
	"github.com/reef/reef/internal/dense"
)

// These tests read files that other programs wrote, from $REEF_DATA.

func readReal(t *testing.T, file string, r reading) (*table, error) {
	return r.path(filepath.Join(formattest.DataFolder(t, filepath.Dir(file)), filepath.Base(file)))
}

func named(variable string) reading { return reading{Options: Options{Variable: variable}} }

func (t *table) matrix() *tensor.Dense { return dense.Wrap(t.values, t.rows, len(t.features)) }

func TestFilesOfOtherPrograms(t *testing.T) {
	x := floats.Span(make([]float64, 12), -1.25, 1.5)
	testmatrix := []float64{1, 2, 3, 4, 5, 2, 0, 0, 0, 0, 3, 0, 0, 0, 0}
	cube := []float64{1, 7, 13, 19, 3, 9, 15, 21, 5, 11, 17, 23, 2, 8, 14, 20, 4, 10, 16, 22, 6, 12, 18, 24}
	ids := reading{ignore: []int{1, 2, 3, 4, 5, 6, 8, 9, 10}}
	for _, c := range []struct {
		files  string
		how    reading
		want   []float64
		labels string
	}{
		{"npy/stored.npz npy/deflated.npz mat/xy_plain.mat mat/xy_compressed.mat libsvm/xy.svm", reading{}, x, "0 1 2"},
		{"parquet/xy_plain.parquet parquet/xy_snappy_dict.parquet parquet/xy_gzip_v2_rowgroups.parquet", reading{label: "y"}, x, "0 1 2"},
		{"mat/xy_plain.mat", named("T"), floats.Span(make([]float64, 24), 0, 23), ""},
		{"mat/testmatrix_6.1_SOL2.mat mat/testmatrix_6.5.1_GLNX86.mat mat/testmatrix_7.4_GLNX86.mat mat/testmulti_7.4_GLNX86.mat", reading{}, testmatrix, ""},
		{"mat/testmulti_7.4_GLNX86.mat", named("theta"), floats.Span(make([]float64, 9), 0, 2*math.Pi), ""},
		{"mat/test3dmatrix_6.1_SOL2.mat mat/test3dmatrix_7.4_GLNX86.mat", reading{}, cube, ""},
		{"parquet/alltypes_plain.parquet", ids, []float64{4, 0, 5, 10.1, 6, 0, 7, 10.1, 2, 0, 3, 10.1, 0, 0, 1, 10.1}, ""},
		{"parquet/alltypes_plain.snappy.parquet", ids, []float64{6, 0, 7, 10.1}, ""},
	} {
		for file := range strings.FieldsSeq(c.files) {
			got, err := readReal(t, "formats/"+file, c.how)
			if err != nil || len(got.values) != len(c.want) || !floats.EqualApprox(got.values, c.want, 1e-14) || strings.Join(got.labels, " ") != c.labels {
				t.Errorf("%s: got %+v, %v", file, got, err)
			}
		}
	}
	for file, want := range map[string]string{
		"npy/f8_empty.npy": "one row or more", "npy/f2_special.npy": "row 5, column 0", "mat/testhdf5_7.4_GLNX86.mat": "v7.3",
		"parquet/alltypes_plain.parquet": `"date_string_col"`, "csv/iris.csv": `column "species"`,
	} {
		if _, err := readReal(t, "formats/"+file, reading{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
	for bits, want := range map[uint64]float64{1: 0x1p-24, 0x400: 0x1p-14, 0x7bff: 65504, 0xfc00: math.Inf(-1)} {
		if got := half(bits); got != want {
			t.Errorf("the half %#x is %v, want %v", bits, got, want)
		}
	}
}

func TestRealDataSets(t *testing.T) {
	first, last := reading{label: "0"}, reading{label: "-1"}
	for file, want := range map[string]struct {
		how         reading
		rows, width int
		class       string // and its count
		count       int
		statistic   func(x *tensor.Dense) float64
		value       float64
	}{
		"formats/csv/faithful.csv":                       {reading{}, 272, 2, "", 0, func(x *tensor.Dense) float64 { return floats.Sum(dense.ColumnMeans(x)) }, 3.48778309 + 70.89705882},
		"formats/csv/iris.csv":                           {last, 150, 4, "setosa", 50, func(x *tensor.Dense) float64 { return dense.ColumnMeans(x)[3] }, 1.19933333},
		"formats/libsvm/heart_scale":                     {reading{}, 270, 13, "+1", 120, func(x *tensor.Dense) float64 { return floats.Sum(x.Float64s()) }, -666.4008603},
		"formats/libsvm/svmlight_classification.txt":     {rows: 6, width: 21},
		"formats/parquet/byte_stream_split.zstd.parquet": {reading{}, 300, 2, "", 0, func(x *tensor.Dense) float64 { return dense.At(x, 0) + dense.At(x, 1) }, 1.764052391052246 - 1.3065268517353166},
		"digits/digits.csv.gz":                           {last, 1797, 64, "", 0, func(x *tensor.Dense) float64 { return floats.Max(x.Float64s()) }, 16},
		"wave/waveform.data":                             {last, 5000, 21, "2", 1696, func(x *tensor.Dense) float64 { return floats.Min(x.Float64s()) }, -4.2},
		"magic/magic04.data":                             {how: last, rows: 19020, width: 10, class: "h", count: 6688},
		"usps/zip.train.gz":                              {how: first, rows: 7291, width: 256, class: "6.0000", count: 664},
		"usps/zip.test.gz":                               {how: first, rows: 2007, width: 256, class: "9", count: 177},
		"year/YearPredictionMSD_1176rows.txt.gz":         {first, 1176, 90, "", 0, func(x *tensor.Dense) float64 { return dense.At(x, 0) }, 49.94357},
		"svhn/test_32x32_first100.mat":                   {rows: 100, width: 3072},
		"cifar10/data_batch_1_first2000.bin.gz":          {rows: 2000, width: 3072, class: "4", count: 214},
		"lfw/lfw_32x32_grey.npy":                         {rows: 13233, width: 1024},
	} {
		got, err := readReal(t, file, want.how)
		if err != nil {
			t.Fatal(err)
		}
		count := len(slices.DeleteFunc(got.labels, func(l string) bool { return l != want.class }))
		if got.rows != want.rows || len(got.features) != want.width || count != want.count ||
			want.statistic != nil && math.Abs(want.statistic(got.matrix())-want.value) > 1e-7 {
			t.Errorf("%s: shape %v, %d of class %q", file, got.matrix().Shape(), count, want.class)
		}
	}
}

// The array was made from the photographs by another decoder, so pixels may differ a little.
func TestPhotographsGiveTheArrayOfFaces(t *testing.T) {
	faces := must(readReal(t, "lfw/lfw", reading{Options: Options{Crop: image.Pt(128, 128), Resize: image.Pt(32, 32), Grey: true}}))
	got, want := faces.values, must(readReal(t, "lfw/lfw_32x32_grey.npy", reading{})).values[:120*1024]
	if len(got) != len(want) || floats.Distance(got, want, math.Inf(1)) > 3 || len(slices.Compact(faces.labels)) != 60 {
		t.Errorf("%v faces, off by up to %v", faces.rows, floats.Distance(got, want, math.Inf(1)))
	}
}
