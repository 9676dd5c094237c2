package settings_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reef/reef/internal/settings"
)

// A column is an index or a name.
type column struct{ text string }

func (c *column) UnmarshalTOML(value any) error {
	switch value.(type) {
	case int64, string:
		c.text = fmt.Sprintf("%#v", value)
		return nil
	}
	return fmt.Errorf("want an index or a name, not %v", value)
}

type config struct {
	Name    string    `toml:"t.name"`
	Path    string    `toml:"t.path" path:""`
	Steps   int       `toml:"t.steps"`
	Rate    float64   `toml:"t.rate"`
	Words   []string  `toml:"t.words"`
	Split   []float64 `toml:"t.split"`
	Label   column    `toml:"t.label"`
	Columns []column  `toml:"t.columns"`
}

func decode(text string, overrides ...string) (c config, err error) {
	source, err := settings.Parse(text, "e.toml")
	for i := 0; err == nil && i < len(overrides); i++ {
		err = source.Override(overrides[i])
	}
	if err == nil {
		err = settings.Decode(source, &c, nil)
	}
	if err == nil {
		err = settings.Check("", c)
	}
	return c, err
}

func TestAnOverrideIsTakenWholeByItsKeysType(t *testing.T) {
	for override, want := range map[string]config{
		"t.name=12":                            {Name: "12"},
		"t.name=12#3":                          {Name: "12#3"},
		"t.name=2024-01-01":                    {Name: "2024-01-01"},
		"t.name=true":                          {Name: "true"},
		"t.name=[a].csv":                       {Name: "[a].csv"},
		"t.name=[a]":                           {Name: "[a]"},
		"t.name= ":                             {Name: " "},
		"t.name=,":                             {Name: ","},
		`t.name=C:\new\t.csv`:                  {Name: `C:\new\t.csv`},
		`t.name="a\tb"`:                        {Name: "a\tb"},
		`t.name="a"#b`:                         {Name: `"a"#b`},
		"t.steps=1\nt.rate=2":                  {Steps: 1, Rate: 2},
		"t.steps=1 # few":                      {Steps: 1},
		"t.name=1 #2":                          {Name: "1 #2"},
		"t.name='a' # b":                       {Name: "a"},
		"t.split=[\n1, # all\n]":               {Split: []float64{1}},
		"t.name=caf\xe9":                       {Name: "caf\xe9"},
		"t.steps=1_000":                        {Steps: 1000},
		"t.rate=1e-3":                          {Rate: 0.001},
		"t.split=[0.80, 1,]":                   {Split: []float64{0.8, 1}},
		`t.words=[1.10, a b, 5" pipe, "x, y"]`: {Words: []string{"1.10", "a b", `5" pipe`, "x, y"}},
		"t.label=-1":                           {Label: column{"-1"}},
		"t.label='7'":                          {Label: column{`"7"`}},
		"t.label=1e3":                          {Label: column{`"1e3"`}},
		"t.label=1.5":                          {Label: column{`"1.5"`}},
		"t.columns=[1_1, 11, 007, 0x1, inf]":   {Columns: []column{{`"1_1"`}, {"11"}, {`"007"`}, {`"0x1"`}, {`"inf"`}}},
		"t={steps=2, name='a,b'}":              {Steps: 2, Name: "a,b"},
	} {
		if got, err := decode("", override); err != nil || fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
			t.Errorf("%q: got %+v, %v", override, got, err)
		}
	}
	for _, override := range []string{"t.steps=5#0", "t.steps=1,", "t.rate=0,5", "t.rate=nan", "t.split=[1, x]", "t.split=1"} {
		if got, err := decode("", override); err == nil {
			t.Errorf("%q gives %+v", override, got)
		}
	}
}

func TestBackslashesInDoubleQuotesGetAHint(t *testing.T) {
	for _, path := range []string{`C:\new\t.csv`, `C:\Users\me.csv`, `data\sub\x.csv`, `..\tables\b.csv`, `D:\x.csv`} {
		if _, err := decode(`t.path = "` + path + `"`); err == nil || !strings.Contains(err.Error(), "e.toml:1") || !strings.Contains(err.Error(), "single quotes") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestAPathOfAnyBytesSurvivesTOML(t *testing.T) {
	path, _ := filepath.Abs("caf\xe9/\xff\ufffd.csv")
	if got, err := decode("t.path = " + settings.Literal(path)); err != nil || got.Path != path {
		t.Errorf("got %q, %v", got.Path, err)
	}
}

func FuzzOverride(f *testing.F) {
	f.Add(`t.words=[a, "b\", c", {x=[1]}]`)
	f.Add("t={label=1}")
	f.Fuzz(func(t *testing.T, override string) {
		c, err := decode("", override)
		text, bare := strings.CutPrefix(override, "t.name=")
		if bare && !strings.ContainsAny(text, "\"'{[\n") && !strings.ContainsFunc(text, func(r rune) bool { return r >= 0x10FE00 }) && (err != nil || c.Name != text) {
			t.Errorf("got %q, %v", c.Name, err)
		}
	})
}
