package gmm_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/riemann"
)

// writeTable writes n rows of three groups, with a share of the cells missing. y follows x, the
// colour leans the group's way, the year is of no account, and the gain is mostly 0.
func writeTable(t *testing.T, n int, missing float64) string {
	rng, text := rand.New(rand.NewPCG(1, 2)), "x,colour,y,year,gain\n"
	for i := range n {
		group, colour, gain := i%3, i%3, 0.0
		if rng.Float64() < 0.2 {
			colour = rng.IntN(3)
		}
		if rng.Float64() < 0.1 {
			gain = 8000 + 2000*rng.NormFloat64()
		}
		x := 8*float64(group) + rng.NormFloat64()
		y := x + 25*float64(group%2) + 0.3*rng.NormFloat64()
		cells := strings.Fields(fmt.Sprintf("%.2f %c %.2f %d %.0f", x, 'a'+colour, y, 2007+rng.IntN(3), gain))
		for j := range cells {
			if rng.Float64() < missing {
				cells[j] = ""
			}
		}
		text += strings.Join(cells, ",") + "\n"
	}
	path := filepath.Join(t.TempDir(), "t.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func named(names ...string) (columns []data.Column) {
	for _, name := range names {
		columns = append(columns, data.ColumnNamed(name))
	}
	return columns
}

// onTable fits three components to all of such a table but its gain.
func onTable(path string, change func(kind *gmm.Config, c *experiments.Config)) experiments.Config {
	kind := gmm.Default()
	c := experiments.NewConfig(kind)
	kind.Components, c.Train.Method = 3, gmm.EM{Tolerance: 1e-4}
	c.Data.Path, c.Data.Gaps, c.Data.Categories, c.Data.Ignore = path, data.KeepGaps, named("colour"), named("gain")
	change(&kind, &c)
	c.Model = kind
	return c
}

func unchanged(*gmm.Config, *experiments.Config) {}

var gap = math.NaN()

func TestEveryKindOfEMFillsGaps(t *testing.T) {
	path, rows := writeTable(t, 450, 0.2), dense.Wrap([]float64{9, gap, gap, 2008, gap, 2, 16.5, gap}, 2, 4)
	nll := train(t, onTable(path, unchanged)).Summary.Metrics["train_nll"]
	for name, change := range map[string]func(kind *gmm.Config, c *experiments.Config){
		"em":        unchanged,
		"cem":       func(_ *gmm.Config, c *experiments.Config) { c.Train.Method = gmm.ClassificationEM{EM: gmm.DefaultEM()} },
		"online":    func(_ *gmm.Config, c *experiments.Config) { c.Train.Method, c.Train.Epochs = gmm.DefaultOnlineEM(), 25 },
		"stream":    func(_ *gmm.Config, c *experiments.Config) { c.Data.Stream = true },
		"float32":   func(_ *gmm.Config, c *experiments.Config) { c.Dtype = "float32" },
		"restarted": func(kind *gmm.Config, _ *experiments.Config) { kind.Restarts = 3 },
	} {
		run := train(t, onTable(path, func(kind *gmm.Config, c *experiments.Config) {
			kind.Restarts = 2
			change(kind, c)
		}))
		got, want := must(run.Impute(rows, nil)).Float64s(), []float64{9, 1, 34, 2008, 16.5, 2, 16.5, 2008}
		if floats.Distance(got, want, math.Inf(1)) > 0.2 || math.Abs(run.Summary.Metrics["train_nll"]-nll) > 0.05 {
			t.Errorf("%s: filled %v, want %v; or the NLL %v is not %v", name, got, want, run.Summary.Metrics["train_nll"], nll)
		}
	}
}

func TestWhatCannotTakeATableSaysSo(t *testing.T) {
	path := writeTable(t, 60, 0.1)
	for want, change := range map[string]func(kind *gmm.Config, c *experiments.Config){
		"adam cannot learn from part of a row": func(_ *gmm.Config, c *experiments.Config) { c.Train.Method = riemann.DefaultAdam() },
		`data.gaps to "fill" or "drop"`:        func(_ *gmm.Config, c *experiments.Config) { c.Train.Method = gmm.IncrementalEM{} },
		"no validation rows":                   func(kind *gmm.Config, _ *experiments.Config) { kind.Choose = "validation" },
		"takes no categories": func(kind *gmm.Config, c *experiments.Config) {
			kind.Loss, c.Train.Method, c.Data.Gaps = "sliced_wasserstein", riemann.DefaultAdam(), data.FillGaps
		},
	} {
		if _, err := experiments.Train(t.Context(), onTable(path, change), experiments.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEveryMethodLearnsCategories(t *testing.T) {
	path := writeTable(t, 300, 0)
	for _, ignored := range [][]string{{"gain"}, {"gain", "x", "y"}} {
		var want float64
		for i, method := range []riemann.Method{gmm.DefaultEM(), gmm.IncrementalEM{}, riemann.DefaultLBFGS(), riemann.DefaultAdam()} {
			run := train(t, onTable(path, func(_ *gmm.Config, c *experiments.Config) {
				c.Data.Gaps, c.Data.Categories, c.Data.Ignore = data.RefuseGaps, named("colour", "year"), named(ignored...)
				c.Train.Method, c.Train.Rate, c.Train.Epochs = method, 0.02, 40
			}))
			got := run.Summary.Metrics["train_nll"]
			if i == 0 {
				want = got
			}
			if math.Abs(got-want) > 0.1 || len(ignored) > 1 && math.Abs(got-math.Log(9)) > 0.05 {
				t.Errorf("without %v, by %s: the NLL is %v, and EM's %v", ignored, method.Name(), got, want)
			}
		}
	}
}

// exportedDensity evaluates arrays at a row of x, colour, y and year, of which only y and the colour are observed.
func exportedDensity(arrays map[string]*tensor.Dense, prefix string, y float64, colour int) (sum float64) {
	for k, weight := range arrays[prefix+"weights"].Float64s() {
		offset, variance := y-dense.At(arrays[prefix+"means"], 3*k+1), dense.At(arrays[prefix+"covariances"], 9*k+4)
		sum += weight * dense.At(arrays[prefix+"probabilities"], 3*k+colour) * math.Exp(-offset*offset/2/variance) / math.Sqrt(2*math.Pi*variance)
	}
	return math.Log(sum)
}

func TestExportAndBICAgreeWithScoresOfATable(t *testing.T) {
	path, row := writeTable(t, 300, 0.1), dense.Wrap([]float64{gap, 2, 17, gap}, 1, 4)
	var bics []float64
	for _, scale := range []bool{false, true} {
		run := train(t, onTable(path, func(_ *gmm.Config, c *experiments.Config) { c.Data.Scale = scale }))
		if got, want := must(run.Score(row)).LogDensity[0], exportedDensity(must(run.Export()), "", 17, 2); math.Abs(got-want) > 1e-10 {
			t.Errorf("the score is %v, and the arrays give %v", got, want)
		}
		bics = append(bics, run.Summary.Metrics["bic"])
	}
	if math.Abs(bics[0]-bics[1]) > 1e-6 {
		t.Errorf("data.scale changes the BIC: %v", bics)
	}
}

func TestAnUpdateWithGapsComesCloseToOneFit(t *testing.T) {
	path := writeTable(t, 600, 0.1)
	whole := train(t, onTable(path, unchanged))
	var rows *tensor.Dense
	err := whole.ImputeFile(path, func(b data.Block) error {
		rows = dense.Clone(b.Rows)
		return nil
	})
	if err != nil || dense.Rows(rows) != 600 {
		t.Fatal(err)
	}
	nll := func(run *experiments.Run) float64 { return -stat.Mean(must(run.Score(rows)).LogDensity, nil) }
	run := train(t, onTable(path, func(_ *gmm.Config, c *experiments.Config) { c.Data.Limit = 90 }))
	before := nll(run)
	if err := gmm.Update(run, dense.Strip(rows, 90, 600), nil); err != nil || math.Abs(nll(run)-nll(whole)) > 0.01 || before < nll(whole)+0.05 {
		t.Errorf("%v; the NLL goes from %v to %v, and one fit has %v", err, before, nll(run), nll(whole))
	}
}

func TestSamplesKeepASpike(t *testing.T) {
	const n = 4000
	run := train(t, onTable(writeTable(t, 900, 0.1), func(kind *gmm.Config, c *experiments.Config) {
		kind.Choose, kind.Average, kind.Components, kind.Restarts, c.Data.Ignore = "bic", true, 3, 2, named("x", "y", "colour")
		c.Data.Categories = nil
	}))
	rng, mapper := rand.New(rand.NewPCG(3, 4)), run.Model.(experiments.NoiseMapper)
	noise := dense.Generate(tensor.Float64, rng.NormFloat64, n, mapper.NoiseWidth())
	for how, rows := range map[string]*tensor.Dense{
		"Sample":    must(run.Sample(n, rng)),
		"Impute":    must(run.Impute(dense.Generate(tensor.Float64, math.NaN, n, 2), rng)),
		"FromNoise": run.Space.Transform.Invert(must(graph.MapRows(graph.Options{}, nil, noise, func(x *graph.Node) *graph.Node { return mapper.FromNoise(x, nil) }))),
	} {
		gains := slices.DeleteFunc(mat.Col(nil, 1, dense.Mat(rows)), func(gain float64) bool { return gain == 0 })
		if share := float64(len(gains)) / n; math.Abs(share-0.1) > 0.03 || math.Abs(stat.Mean(gains, nil)-8000) > 600 {
			t.Errorf("%s: %.3f of the gains are not 0, with a mean of %.0f", how, share, stat.Mean(gains, nil))
		}
	}
}
