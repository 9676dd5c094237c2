package format

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reef/reef/experiments/data/internal/formattest"
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const clean = "a,b,kind\n1.5,-2,x\n3,4.25,y\n"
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
		"gzip":                formattest.Gzip(clean),
	} {
		file, names := "t.csv", []string{"a", "b"}
		switch name {
		case "gzip":
			file += ".gz"
		case "no header":
			names = nil
		}
		got, err := reading{label: "-1"}.file(file, text)
		if err != nil || !slices.Equal(got.values, []float64{1.5, -2, 3, 4.25}) || !slices.Equal(got.Names[:len(names)], names) || (got.Names == nil) != (names == nil) {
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
		"#N/A,2\n3,4\n":              "line 1, column 0 (from 0): the value is missing",
		"1,2\n3,inf\n":               `"inf" is not finite`,
		"1,2\n3,1e999\n":             `"1e999" is not finite`,
		"1,2\n3,1_0\n":               `"1_0" is not a number`,
		"a,b\n1,x\n2,y\n":            `line 2, column "b"`,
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
		"a,b\n-,-\n1,2\n":            "line 2 (-, -) holds no numbers",
		"a,b\nm,kg\n1,2\n":           "line 2 (m, kg) holds no numbers, like a row of units",
		"t\na,b\n,[s]\nx,y\n1,2\n":   "data.skip = 3 to take the names from line 4",
		"% c\n@RELATION r\n@attribute a real\n@data\n1\n": "data.skip: this is an ARFF file, whose header reef does not read; set 4",
		`[{"a": 1, "b": 2}]`:                              "this is JSON",
		"<!DOCTYPE html>\n<p>1,2":                         "a web page",
		"a,b\n1,2\n3,\"4\n5,6\n":                          "line 3: extraneous or missing \"",
		"a,b\n1,2\n# note\n3,4\n":                         "line 3",
	} {
		if _, err := (reading{}).file("t.csv", text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestKeysSettleDoubtfulTables(t *testing.T) {
	for text, c := range map[string]reading{
		"0,1\n1.234,5\n":              {Options: Options{Header: WithHeader}},
		"1,234\n5,0\n":                {Options: Options{Decimal: "comma"}},
		"petal length\n1.234\n5\n":    {},
		"sample,Na\nx,1.234\ny,5\n":   {label: "0"},
		"#1,1.234\n#2,5\n":            {label: "0"},
		"# of rooms,price\n1.234,5\n": {Options: Options{Header: WithHeader}},
		"1,234;5\n":                   {Options: Options{Decimal: "comma"}},
		"x\n1,234\n5\n":               {Options: Options{Delimiter: ";", Decimal: "comma"}},
		"by, me\non, monday\n1.234,5": {Options: Options{Skip: 2}},
	} {
		c.Format = "table"
		if got, err := c.file("t.npy", text); err != nil || !slices.Equal(got.values, []float64{1.234, 5}) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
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
	c, top := reading{}, strings.Repeat("7.5,-2\r\n", 5)
	got := must(c.file("t.csv", top+"1e2,3\n4, 5\n\n6,7,\n8,9"))
	want := append(slices.Repeat([]float64{7.5, -2}, 5), 100, 3, 4, 5, 6, 7, 8, 9)
	if !slices.Equal(got.values, want) {
		t.Errorf("got %v", got.values)
	}
	for _, bad := range []string{"1\n", "1,2,3\n", "1,2x\n", "1.2.3,4\n", "-,4\n"} {
		if _, err := c.file("t.csv", top+bad+top); err == nil || !strings.Contains(err.Error(), "line 6") {
			t.Errorf("%q gives %v", bad, err)
		}
	}
}

func TestAFirstColumnWithoutAName(t *testing.T) {
	for text, c := range map[string]struct {
		want    []float64
		warning string
	}{
		",b\n0.53,1\n0.11,2\n":       {[]float64{0.53, 1, 0.11, 2}, ""},
		"Unnamed: 0;b\n3;1\n0,5;2\n": {[]float64{3, 1, 0.5, 2}, ""},
		",b\n1,1\n2,2\n":             {[]float64{1, 2}, ""},
		",b\nx,1\ny,2\n":             {[]float64{1, 2}, ""},
		",b\n170,1\n165,2\n":         {[]float64{1, 2}, "to keep it, name it in line 1"},
	} {
		if got, err := (reading{}).file("t.csv", text); err != nil || !slices.Equal(got.values, c.want) || !got.warned(c.warning) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestLabelsAreTakenAsWritten(t *testing.T) {
	for text, c := range map[string]struct {
		labels  []string
		warning string
	}{
		"a,l\n1,5\" pipe\n2,3\" pipe\n3,6\"\n":        {[]string{`5" pipe`, `3" pipe`, `6"`}, ""},
		"a\tl\n1\t\"Big\" Joe\n2\ta \"b\" c\n":        {[]string{`"Big" Joe`, `a "b" c`}, ""},
		"a,l\n1, \"5\"\" pipe\" \r\n2,\"x\r\ny\"\r\n": {[]string{`5" pipe`, "x\ny"}, ""},
		"a,l\n1.5,007\n2.5,007\n3.5,007\n4.5,007\n":   {[]string{"007", "007", "007", "007"}, ""},
		"a\tb\tl\n1\t2\t\"\n3\t7\t\"\n4\t0\tx\n":      {[]string{"3\t7", "x"}, "lines 2 to 3 are read as one row"},
		"a,l\n1,\"x\n2,y\n3,z\"\n":                    {[]string{"x\n2,y\n3,z"}, "lines 2 to 4 are read as one row"},
	} {
		if got, err := (reading{label: "-1"}).file("t.csv", text); err != nil || !slices.Equal(got.labels, c.labels) || !got.warned(c.warning) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}
