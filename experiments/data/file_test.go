package data

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data/internal/format"
	"github.com/reef/reef/experiments/data/internal/formattest"
	"github.com/reef/reef/internal/dense"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func TestLabelsAndFeaturesOfEachSortOfFile(t *testing.T) {
	type row struct {
		A, B, C float32
		Y       string
	}
	var columns bytes.Buffer
	if err := parquet.Write(&columns, []row{{1, 2, 3, "7"}, {4, 0, 6, "8"}}); err != nil {
		t.Fatal(err)
	}
	for name, contents := range map[string]string{
		"t.csv":     "a,b,c,Y\n1,2,3,7\n4,0,6,8\n",
		"t.parquet": columns.String(),
		"t.mat":     formattest.MATHeader + formattest.MATMatrix("X", []int32{2, 3}, 1, 4, 2, 0, 3, 6) + formattest.MATMatrix("Y", []int32{2, 1}, 7, 8),
		"t.svm":     "7 1:1 2:2 3:3\n8 1:4 3:6",
	} {
		c, want := DefaultConfig(), []float64{1, 2, 3, 4, 0, 6}
		c.Path = formattest.Save(t, name, contents)
		if name != "t.svm" {
			c.Label = ColumnNamed("Y")
		}
		set, err := Load(c, 1, tensor.Float64)
		if err != nil || set.Width != 3 || !slices.Equal(items(set.Train), want) || !slices.Equal(items(set.Labels.Train), []float64{7, 8}) {
			t.Fatalf("%s: got %+v, %v", name, set, err)
		}
		if again, err := scanned(c, set.Schema, c.Path); err != nil || !slices.Equal(again, want) {
			t.Errorf("%s: scanning gives %v, %v", name, again, err)
		}
	}
}

func TestKeysLeaveColumnsOut(t *testing.T) {
	c := DefaultConfig()
	c.Label, c.Ignore = ColumnNamed("ID"), []Column{ColumnAt(-2)}
	if got, err := c.read(formattest.Save(t, "t.csv", "id,a,b,c\nk,1.234,?,5\n"), nil); err != nil || !slices.Equal(items(got.values), []float64{1.234, 5}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestErrorsNameTheFileAndTheWayOut(t *testing.T) {
	for want, file := range map[string][2]string{
		`data.label = "b"`: {"t.csv", "a,b\n1,x\n2,y\n"},
		"t.csv: line 1, column 0 (from 0): the value is missing": {"t.csv", "#N/A,2\n3,4\n"},
		"row 1, column 0": {"a.npy", formattest.NPY("<f8", "(2, 1)", false, binary.LittleEndian, 1, math.NaN())},
		"ends too early":  {"a.npy", formattest.NPY[float64]("<f8", "(40000, 40000)", false, binary.LittleEndian, 1)},
		"download it":     {"a.csv.gz", formattest.Gzip(strings.Repeat("1,2\n", 100))[:22]},
	} {
		if _, err := DefaultConfig().read(formattest.Save(t, file[0], file[1]), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReadMatchesTheTrainingColumns(t *testing.T) {
	c, schema := DefaultConfig(), Schema{Width: 2, Columns: []string{"a", "=b"}}
	c.Label = ColumnAt(0)
	for _, text := range []string{"kind,a,=b\nx,7,2\n", "=b,extra,a\n2,?,7\n", "a,'=b\n7,2\n", "A,=B\n7,2\n", "A,a,=b\n1,7,2\n", "7,2\n", "x,7,2\n"} {
		if got, err := scanned(c, schema, formattest.Save(t, "t.csv", text)); err != nil || !slices.Equal(got, []float64{7, 2}) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{"a,c\n1,2\n": `no column "=b"`, "1,2,3,4\n": "4 columns", "a,=b\n1,2\n,\n3,4\n": "line 3: every value is missing"} {
		if _, err := scanned(c, schema, formattest.Save(t, "t.csv", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// scanned returns all the rows that Scan visits.
func scanned(c Config, schema Schema, path string) (all []float64, err error) {
	err = schema.Scan(c, path, func(rows *tensor.Dense) error {
		all = append(all, rows.Float64s()...)
		return nil
	})
	return all, err
}

func TestALIBSVMFileToScoreNeedNotUseEveryColumn(t *testing.T) {
	for zeroBased, want := range map[bool][]float64{false: {5, 0, 0}, true: {0, 5, 0}} {
		if got, err := scanned(DefaultConfig(), Schema{Width: 3, ZeroBased: zeroBased}, formattest.Save(t, "t.svm", "1 1:5\n")); err != nil || !slices.Equal(got, want) {
			t.Errorf("from zero %v: got %v, %v", zeroBased, got, err)
		}
	}
}

// heard returns what is warned of from now on.
func heard(t *testing.T) *strings.Builder {
	said, usual := new(strings.Builder), warnings
	warnings = said
	t.Cleanup(func() { warnings = usual })
	return said
}

func TestTheIndexOfPandasIsKnownOnlyByName(t *testing.T) {
	type row struct{ A, B, ID float64 }
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{1, 2, 70}}, parquet.KeyValueMetadata("pandas", `{"index_columns": ["ID"]}`)); err != nil {
		t.Fatal(err)
	}
	c := DefaultConfig()
	c.Path = formattest.Save(t, "t.parquet", file.String())
	for label, want := range map[Column][2][]float64{{}: {{1, 2}, nil}, ColumnAt(-1): {{1}, {2}}, ColumnNamed("ID"): {{1, 2}, {70}}} {
		c.Label = label
		set := must(Load(c, 1, tensor.Float64))
		if !slices.Equal(items(set.Train), want[0]) || !slices.Equal(items(set.Labels.Train), want[1]) {
			t.Errorf("label %v: got %v and %v", label, set.Train, set.Labels.Train)
		}
	}
}

func TestAFeatureWithoutANameIsWarnedOfOnce(t *testing.T) {
	said, path := heard(t), formattest.Save(t, "t.csv", ",Unnamed: 0,b\n0,0,5\n1,1,6\n")
	for range 2 {
		must(DefaultConfig().read(path, nil))
	}
	if strings.Count(said.String(), "t.csv: column 0 (from 0) has no name") != 1 {
		t.Errorf("the warnings are %q", said)
	}
}

func TestImagesWithTheirChannelsLast(t *testing.T) {
	c, inFile := DefaultConfig(), []float64{0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11}
	c.Path = formattest.Save(t, "t.npy", formattest.NPY("<f8", "(1, 2, 2, 3)", false, binary.LittleEndian, inFile...))
	shaped, streamed := c, c
	shaped.Shape, streamed.Stream = []int{3, 2, 2}, true
	for _, c := range []Config{c, shaped, streamed, inMemory(dense.Wrap(inFile, 1, 2, 2, 3))} {
		set := must(Load(c, 1, tensor.Float64))
		if !slices.Equal(set.Image, []int{3, 2, 2}) || !slices.IsSorted(items(set.Train)) {
			t.Errorf("got %v of shape %v", items(set.Train), set.Image)
		}
	}
	planes, flat := must(scanned(c, Schema{Width: 12, Image: []int{3, 2, 2}}, c.Path)), must(scanned(c, Schema{Width: 12}, c.Path))
	if !slices.IsSorted(planes) || !slices.Equal(flat, inFile) {
		t.Errorf("a model of images gets %v, and one of a table %v", planes, flat)
	}
	c.Shape = []int{3, 1, 4}
	if _, err := Load(c, 1, tensor.Float64); err == nil || !strings.Contains(err.Error(), "would scramble") {
		t.Errorf("another shape gives %v", err)
	}
}

func TestEmptyShardsArePassedOver(t *testing.T) {
	said, c := heard(t), DefaultConfig()
	dir := formattest.Folder(t, "0.csv", "a\n", "1.csv", "a\n1\n2\n", "2.csv", "", "3.csv", "a\n3\n4\n", "4.csv", "a\n")
	c.Path, c.Split, c.Shuffle = filepath.Join(dir, "*.csv"), []float64{0.75, 0.25}, false
	for _, c.Stream = range []bool{false, true} {
		set := must(Load(c, 1, tensor.Float64))
		var all []float64
		err := set.Pass(10, func(rows *tensor.Dense, _ []float64) error {
			all = append(all, items(rows)...)
			return nil
		})
		slices.Sort(all)
		if err != nil || !slices.Equal(all, []float64{1, 2, 3}) || !slices.Equal(items(set.Test), []float64{4}) {
			t.Errorf("stream %v: got %v and %v, %v", c.Stream, all, set.Test, err)
		}
	}
	if strings.Count(said.String(), "this shard has no rows") != 3 {
		t.Errorf("the warnings are %q", said)
	}
	c.Path = filepath.Join(dir, "[024].csv")
	if _, err := Load(c, 1, tensor.Float64); !errors.Is(err, format.ErrNoRows) {
		t.Errorf("only empty shards give %v", err)
	}
}

func TestLIBSVMFilesOfDifferentWidths(t *testing.T) {
	said, c := heard(t), DefaultConfig()
	dir := formattest.Folder(t, "0.svm", "1 1:1\n", "1.svm", "1 2:2\n", "2.svm", "1 0:3\n", "test", "1 1:4 7:5\n")
	c.Path, c.TestPath = filepath.Join(dir, "*.svm"), filepath.Join(dir, "test")
	set := must(Load(c, 1, tensor.Float64))
	if !slices.Equal(items(set.Train), []float64{0, 1, 0, 0, 0, 2, 3, 0, 0}) || !slices.Equal(items(set.Test), []float64{0, 4, 0}) || !strings.Contains(said.String(), "go up to 7") {
		t.Errorf("got %v and %v, with the warnings %q", set.Train, set.Test, said)
	}
}

func TestComposedAndDecomposedNamesMatch(t *testing.T) {
	const composed, decomposed = "L\u00e4nge", "La\u0308nge"
	c := DefaultConfig()
	c.Path, c.Label = formattest.Save(t, "t.csv", "a,"+decomposed+"\n1,"+composed+"\n2,"+decomposed+"\n"), ColumnNamed(composed)
	if set, err := Load(c, 1, tensor.Float64); err != nil || !slices.Equal(set.Labels.Classes, []string{composed}) {
		t.Errorf("got %+v, %v", set, err)
	}
	got, err := scanned(DefaultConfig(), Schema{Width: 1, Columns: []string{composed}}, formattest.Save(t, "t.csv", "a,"+decomposed+"\n1,2\n"))
	if err != nil || !slices.Equal(got, []float64{2}) {
		t.Errorf("got %v, %v", got, err)
	}
}

// BenchmarkLoadYear loads a table of the size of YearPredictionMSD.
func BenchmarkLoadYear(b *testing.B) {
	rng, text := rand.New(rand.NewPCG(1, 2)), []byte(nil)
	for range 515_345 {
		text = strconv.AppendInt(text, int64(1930+rng.IntN(80)), 10)
		for range 90 {
			text = strconv.AppendFloat(append(text, ','), 200*rng.NormFloat64(), 'f', 5, 64)
		}
		text = append(text, '\n')
	}
	c := DefaultConfig()
	c.Path, c.Label = filepath.Join(b.TempDir(), "year.csv"), ColumnAt(0)
	if err := os.WriteFile(c.Path, text, 0o600); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		must(Load(c, 1, tensor.Float64))
	}
}
