package data

import (
	"bytes"
	"compress/gzip"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func saved(t *testing.T, name, contents string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write([]byte(text)))
	_ = w.Close()
	return packed.String()
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "a,b,kind\n1.5,-2,x\n3,4.25,y\n"
	c := DefaultConfig()
	c.Label = ColumnAt(-1)
	for name, text := range map[string]string{
		"clean":               clean,
		"byte-order mark":     "\ufeff" + clean,
		"UTF-16":              must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
		"no last newline":     strings.TrimSpace(clean),
		"tabs":                strings.ReplaceAll(clean, ",", "\t"),
		"padding":             strings.ReplaceAll(clean, ",", " , "),
		"white space":         " a   b kind \n1.5 \t -2 x \n3 4.25 y\n",
		"decimal commas":      "a;b;kind\n1,5;-2;x\n3;4,25;y\n",
		"quoted commas":       "a,b,kind\n\"1,5\",-2,x\n3,\"4,25\",y\n",
		"quotes":              "\"a\",\"b\",\"kind\"\n\"1.5\",\"-2\",\"x, or \"\"z\"\"\"\n3,4.25,\"y\nz\"\n",
		"blank lines":         "\n\na,b,kind\n\n1.5,-2,x\n,,\n3,4.25,y\n\n",
		"trailing separators": strings.ReplaceAll(clean, "\n", ",\n"),
		"title":               "Measurements\n\n" + clean,
		"padded title":        "Measurements,,\n,,\n" + clean,
		"comments":            "# made by hand, today\n" + clean,
		"header in a comment": "# from the lab\n# a,b,kind\n1.5,-2,x\n3,4.25,y\n",
		"semicolons in text":  "a,b,kind\n1.5,-2,x; y\n3,4.25,y; z\n",
		"Excel's separator":   "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"pandas' index":       ",a,b,kind\n0,1.5,-2,x\n1,3,4.25,y\n",
		"R's index":           "\"a\" \"b\" \"kind\"\n\"1\" 1.5 -2 \"x\"\n\"2\" 3 4.25 \"y\"\n",
		"notation":            "a,b,kind\n+15e-1,−2,x\n3.,4.25,y\n",
		"no header":           "1.5,-2,x\n3,4.25,y\n",
		"gzip":                gzipped(clean),
	} {
		file, names := "t.csv", []string{"a", "b"}
		switch name {
		case "gzip":
			file += ".gz"
		case "no header":
			names = nil
		}
		got, err := c.read(saved(t, file, text), nil)
		if err != nil || !slices.Equal(dense.Float64s(got.values), []float64{1.5, -2, 3, 4.25}) || !slices.Equal(got.Columns, names) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestBadTablesNameTheCauseAndThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "no rows",
		"a,b\n":                      "no rows",
		"a,b\n1,2\n3,NaN\n":          `line 3, column "b": the value is missing`,
		"a,b\n1,2\n\n,4\n":           `line 4, column "a": the value is missing`,
		"1,2\n3\n5,6\n":              "line 2, column 1 (from 0): the value is missing",
		"#N/A,2\n3,4\n":              "t.csv: line 1, column 0 (from 0): the value is missing",
		"1,2\n3,inf\n":               `"inf" is not finite`,
		"1,2\n3,1e999\n":             `"1e999" is not finite`,
		"1,2\n3,1_0\n":               `"1_0" is not a number`,
		"a,b\n1,x\n2,y\n":            `data.label = "b"`,
		"1,x\n2,y\n":                 "line 1, column 1 (from 0): \"x\" is not a number",
		"5,2\n3,4,5\n":               "line 2 has 3 cells",
		"1,2\n3,\"4\n":               "line 2: extraneous or missing \"",
		"a,b,\n1,20,300\n2,25,400\n": "line 2 has 3 cells",
		"2019,2020\n5,7\n":           "data.header",
		"5,x\n2,3\n":                 "data.header",
		"0,1,2\n3.5,4,5\n":           "data.header",
		"a;b\n1,234;5\n2;6\n":        "data.decimal",
		"a;b\n1.234;5\n2;6\n":        "data.decimal",
		"a;b\n1.234;5,5\n2;6\n":      "decimal mark",
		"x\n1,5\n2,5\n3,5\n":         "data.delimiter",
		"PK\x03\x04\x00\x00":         "not a text table",
		"a,b\n1,2\na,b\n3,4\n":       `line 3, column "a"`,
		"a,b\n1,2\nTotal,2\n":        `"Total" is not a number`,
		"a,b\n1,2\n# note\n3,4\n":    "line 3",
	} {
		c := DefaultConfig()
		if _, err := c.read(saved(t, "t.csv", text), nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestKeysSettleDoubtfulTables(t *testing.T) {
	for text, c := range map[string]Config{
		"0,1\n1.234,5\n":              {Header: WithHeader},
		"1,234\n5,0\n":                {Decimal: "comma"},
		"petal length\n1.234\n5\n":    {},
		"sample,Na\nx,1.234\ny,5\n":   {Label: ColumnAt(0)},
		"#1,1.234\n#2,5\n":            {Label: ColumnAt(0)},
		"# of rooms,price\n1.234,5\n": {Header: WithHeader},
		"1,234;5\n":                   {Decimal: "comma"},
		"x\n1,234\n5\n":               {Delimiter: ";", Decimal: "comma"},
		"by, me\non, monday\n1.234,5": {Skip: 2},
		"id,a,b,c\nk,1.234,?,5\n":     {Label: ColumnNamed("ID"), Ignore: []Column{ColumnAt(-2)}},
	} {
		if c.Format = "table"; c.Decimal == "" {
			c.Decimal = "auto"
		}
		if got, err := c.read(saved(t, "t.npy", text), nil); err != nil || !slices.Equal(dense.Float64s(got.values), []float64{1.234, 5}) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestReadMatchesTheTrainingColumns(t *testing.T) {
	c, schema := DefaultConfig(), Schema{Width: 2, Columns: []string{"a", "=b"}}
	c.Label = ColumnAt(0)
	for _, text := range []string{"kind,a,=b\nx,7,2\n", "=b,extra,a\n2,?,7\n", "a,'=b\n7,2\n", "A,=B\n7,2\n", "A,a,=b\n1,7,2\n", "7,2\n", "x,7,2\n"} {
		if got, err := scanned(c, schema, saved(t, "t.csv", text)); err != nil || !slices.Equal(got, []float64{7, 2}) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{"a,c\n1,2\n": `no column "=b"`, "1,2,3,4\n": "4 columns", "a,=b\n1,2\n,\n3,4\n": "line 3: every value is missing"} {
		if _, err := scanned(c, schema, saved(t, "t.csv", text)); err == nil || !strings.Contains(err.Error(), want) {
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

func TestPlainDecimalsAreParsedAsStrconvDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 50000 {
		cell := strconv.FormatFloat(rng.NormFloat64()*math.Pow10(rng.IntN(12)-4), 'f', rng.IntN(15), 64)
		digits := len(strings.NewReplacer("-", "", ".", "").Replace(cell))
		if got, n := plainDecimal(cell); (n == len(cell)) != (digits <= 15) || n > 0 && got != must(strconv.ParseFloat(cell, 64)) {
			t.Fatalf("%s gives %v, %v", cell, got, n)
		}
	}
}

func TestTheFastPathKeepsValuesAndLineNumbers(t *testing.T) {
	c, top := DefaultConfig(), strings.Repeat("7.5,-2\r\n", 5)
	got := must(c.read(saved(t, "t.csv", top+"1e2,3\n4, 5\n\n6,7,\n8,9"), nil))
	if want := append(slices.Repeat([]float64{7.5, -2}, 5), 100, 3, 4, 5, 6, 7, 8, 9); !slices.Equal(items(got.values), want) {
		t.Errorf("got %v", items(got.values))
	}
	for _, bad := range []string{"1\n", "1,2,3\n", "1,2x\n", "1.2.3,4\n", "-,4\n"} {
		if _, err := c.read(saved(t, "t.csv", top+bad+top), nil); err == nil || !strings.Contains(err.Error(), "line 6") {
			t.Errorf("%q gives %v", bad, err)
		}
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
