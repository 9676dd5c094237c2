package experiments_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/experiments/gmmn"
	"github.com/reef/reef/riemann"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
}

// parse reads text as e.toml in the working directory.
func parse(t *testing.T, text string, overrides ...string) (*experiments.File, experiments.Config, error) {
	t.Helper()
	write(t, "e.toml", text)
	file, err := experiments.ReadFile("e.toml", builtin.Registry(), overrides...)
	if err != nil {
		return nil, experiments.Config{}, err
	}
	c, err := file.Config()
	return file, c, err
}

const mixtureFile = "[model]\nkind = \"gmm\"\n"

func TestMistakesNameTheFileTheLineAndTheWayOut(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		mixtureFile + "componets = 3":                         "e.toml:3: model.componets: unknown key; the nearest is model.components",
		mixtureFile + "rate = 3":                              "e.toml:3: model.rate: unknown key; the nearest is train.rate",
		mixtureFile + "[trian]\n\nrate = 3":                   "e.toml:5: trian.rate: unknown key; the nearest is train.rate",
		"[modell]\nkind = \"gmm\"":                            "e.toml:2: modell.kind: unknown key; the nearest is model.kind",
		"model = \"gmm\"":                                     "e.toml:1: model: unknown key; the nearest is model.kind",
		mixtureFile + "Components = 3":                        "the nearest is model.components",
		mixtureFile + "components = \"many\"":                 `e.toml:3: model.components: want a whole number, not "many"`,
		mixtureFile + "components = 2.5":                      "want a whole number, not 2.5",
		mixtureFile + "components = 0":                        "e.toml:3: model.components: 0 is out of range; want a number ≥ 1 and ≤ 10000",
		mixtureFile + "covariance = \"fre\"":                  `e.toml:3: model.covariance: "fre" is unknown; choose one of spherical, `,
		mixtureFile + "[train]\nrate = nan":                   "e.toml:4: train.rate: NaN is out of range; want a number > 0",
		mixtureFile + "[train]\nbeta1 = 1\nmethod = \"adam\"": "e.toml:4: train.beta1: 1 is out of range",
		mixtureFile + "[train]\nmethod = \"lion\"":            `e.toml:4: train.method: "lion" is unknown; choose one of sgd, adam, acclip`,
		mixtureFile + "[data]\nsplit = 0.8":                   "e.toml:4: data.split: want a list in brackets, each item a number, not 0.8",
		mixtureFile + "[data]\nlabel = 1.5":                   "e.toml:4: data.label: want a column's index or name, not 1.5",
		mixtureFile + "[train.rate]\nvalue = 1":               "train.rate.value: unknown key; the nearest is train.rate",
		mixtureFile + "components = 3\ncomponents=":           "e.toml:4:",
		"[model]\nkind = gmm":                                 "e.toml:2: model.kind: this is not valid TOML",
		"seed = 1":                                            "e.toml: model.kind: not set; choose one of gmm, gmmn",
		"extends = \"e.toml\"":                                "e.toml:1: extends: the files extend each other in a circle",
		"extends = \"gone.toml\"":                             "e.toml:1: extends: gone.toml: ",
	} {
		_, _, err := parse(t, text)
		if _, ok := errors.AsType[*experiments.ConfigError](err); !ok || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestLayersAndPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	here := must(os.Getwd())
	write(t, "common/base.toml", "seed = 5\n[data]\npath = \"x.csv\"\n[model]\nkind = \"gmmn\"\nlatent = 3\n[train]\nrate = 1\nbatch = 7\nepochs = 2\n")
	_, c, err := parse(t, "\ufeffextends = \"common/base.toml\"\r\ntrain.rate = 2\r\ntrain.batch = 8\r\n",
		"train.batch=9", "train.method=sgd", "data.test_path=my data.csv", "model.hidden=[4,5]", "evaluate.metrics=[nll, mmd2]", "data.label=kind", "data.ignore=[0, a b]")
	if err != nil {
		t.Fatal(err)
	}
	kind := gmmn.Default()
	kind.Latent, kind.Hidden = 3, []int{4, 5}
	want := experiments.NewConfig(kind)
	want.Data.Ignore = []data.Column{data.ColumnAt(0), data.ColumnNamed("a b")}
	want.Seed, want.Evaluate.Metrics = 5, []string{"nll", "mmd2"}
	want.Data.Path, want.Data.TestPath, want.Data.Label = filepath.Join(here, "common", "x.csv"), filepath.Join(here, "my data.csv"), data.ColumnNamed("kind")
	want.Train.Method, want.Train.Rate, want.Train.Batch, want.Train.Epochs, want.Train.Steps = riemann.SGD{Momentum: 0.9}, 2, 9, 2, 0
	if c.TOML() != want.TOML() {
		t.Errorf("got\n%s\nwant\n%s", c.TOML(), want.TOML())
	}
}

func TestIgnoredKeysWarn(t *testing.T) {
	t.Chdir(t.TempDir())
	file, _, err := parse(t, mixtureFile+"latent = 3\n[train]\nmomentum = 0.5\nepochs = 3\n", "train.steps=5")
	want := []string{
		`e.toml:3: model.latent: ignored, because model.kind is "gmm"`,
		`e.toml:5: train.momentum: ignored, because train.method is "em"`,
		"e.toml:6: train.epochs: ignored, because train.steps is set",
	}
	if err != nil || !slices.Equal(file.Warnings, want) {
		t.Errorf("got %q, %v", file.Warnings, err)
	}
}

func TestAConfigSurvivesItsOwnTOML(t *testing.T) {
	t.Chdir(t.TempDir())
	c := experiments.NewConfig(gmm.Default())
	c.Data.Label, c.Data.Ignore = data.ColumnNamed("a \"b\"\n<c>"), []data.Column{data.ColumnAt(0), data.ColumnNamed("7")}
	c.Data.PCA.Share, c.Data.Header, c.Data.Delimiter = 1, data.WithoutHeader, "\t"
	c.Train.Method, c.Train.Rate, c.Selection = riemann.DefaultACClip(), 0.1+0.2, experiments.SemiGradient{Matching: experiments.DefaultMatching(), Rounds: 3, Order: "gain"}
	if file, again, err := parse(t, c.TOML()); err != nil || again.TOML() != c.TOML() || again.Data.PCA != c.Data.PCA || len(file.Warnings) > 0 {
		t.Errorf("%v: got\n%s\nwant\n%s", err, again.TOML(), c.TOML())
	}
}

func TestShippedFilesAreValid(t *testing.T) {
	for _, path := range append(must(filepath.Glob("papers/*.toml")), "quickstart.toml") {
		file := must(experiments.ReadFile(path, builtin.Registry()))
		_, err := file.Config()
		if err == nil && file.IsSweep() {
			_, err = file.Sweep()
		}
		if err != nil || len(file.Warnings) > 0 {
			t.Errorf("%s: %v %q", path, err, file.Warnings)
		}
	}
}
