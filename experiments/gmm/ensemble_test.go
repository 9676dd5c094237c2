package gmm_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers/mixture"
	"github.com/reef/reef/riemann"
)

func TestOneRunChoosesTheComponents(t *testing.T) {
	for _, by := range []string{"bic", "validation"} {
		c := separated(func(kind *gmm.Config, c *experiments.Config) {
			kind.Choose, kind.Components, kind.Restarts, c.Evaluate.Metrics = by, 6, 2, []string{"excess_nll", "components", "bic"}
			c.Data.Separated.Rows, c.Data.Split = 600, []float64{0.4, 0.6}
			if by == "validation" {
				c.Data.Split = []float64{0.4, 0.5, 0.1}
			}
		})
		dir := t.TempDir()
		run := must(experiments.Train(t.Context(), c, experiments.Options{Dir: dir}))
		opened, x := must(experiments.Open(dir, builtin.Registry())), must(run.Sample(50, rand.New(rand.NewPCG(1, 2))))
		scores, arrays, metrics := must(opened.Score(x)), must(opened.Export()), run.Summary.Metrics
		if metrics["components"] != 3 || dense.Width(scores.Posteriors) != 3 || dense.Rows(arrays["means"]) != 3 || dense.Rows(arrays["tried_criteria"]) != 12 {
			t.Errorf("by %s: %v, with posteriors of the shape %v", by, metrics, scores.Posteriors.Shape())
		}
		if !slices.Equal(scores.LogDensity, must(run.Score(x)).LogDensity) || by == "bic" && metrics["bic"] != floats.Min(arrays["tried_criteria"].Float64s()) {
			t.Errorf("by %s: the stored run scores differently, or the BIC is not the lowest", by)
		}
	}
}

func TestTheChoiceWarnsAtItsLimit(t *testing.T) {
	run := train(t, separated(func(kind *gmm.Config, c *experiments.Config) {
		kind.Choose, kind.Components, c.Evaluate.Metrics = "bic", 2, nil
	}))
	if got := run.Summary.Warning; !strings.Contains(got, "raise model.components") {
		t.Errorf("the warnings are %q", got)
	}
}

// A column of three years splits each of the three groups, unless it is known to hold whole numbers.
func TestWholeNumbersMakeNoClusters(t *testing.T) {
	path := writeTable(t, 450, 0)
	chosen := func(typed bool) float64 {
		return train(t, onTable(path, func(kind *gmm.Config, c *experiments.Config) {
			kind.Choose, kind.Components, c.Evaluate.Metrics = "bic", 10, []string{"components"}
			c.Data.Typed, c.Data.Gaps, c.Data.Categories, c.Data.Ignore = typed, data.RefuseGaps, nil, named("colour", "gain")
		})).Summary.Metrics["components"]
	}
	if with, without := chosen(true), chosen(false); with != 3 || without < 6 {
		t.Errorf("BIC chooses %v components with types, and %v without", with, without)
	}
}

func averaging(kind *gmm.Config, _ *experiments.Config) {
	kind.Choose, kind.Average, kind.Components, kind.Restarts = "bic", true, 5, 2
}

func TestTheAverageIsAMixtureWithTheChosenClusters(t *testing.T) {
	path, row := writeTable(t, 300, 0), dense.Wrap([]float64{gap, 2, 17, gap}, 1, 4)
	run := train(t, onTable(path, averaging))
	arrays := must(run.Export())
	got, want := must(run.Score(row)).LogDensity[0], exportedDensity(arrays, "average_", 17, 2)
	if math.Abs(got-want) > 1e-10 || dense.Rows(arrays["average_weights"]) < 15 {
		t.Errorf("the score is %v, and the %d components give %v", got, dense.Rows(arrays["average_weights"]), want)
	}

	// Without data.gaps the same fits score through the graph. Without the average they have the same clusters.
	x := must(run.Sample(100, rand.New(rand.NewPCG(1, 2))))
	scores := must(run.Score(x))
	for _, average := range []bool{true, false} {
		other := must(train(t, onTable(path, func(kind *gmm.Config, c *experiments.Config) {
			averaging(kind, c)
			kind.Average, c.Data.Gaps = average, data.RefuseGaps
		})).Score(x))
		if !floats.EqualApprox(scores.Posteriors.Float64s(), other.Posteriors.Float64s(), 1e-9) || floats.EqualApprox(scores.LogDensity, other.LogDensity, 1e-9) != average {
			t.Errorf("with average = %v, the posteriors or the densities are wrong", average)
		}
	}
}

func TestTheAverageDoesNotLearnAnOutlier(t *testing.T) {
	x := dense.Generate(tensor.Float64, rand.New(rand.NewPCG(1, 2)).NormFloat64, 200, 2)
	copy(x.Float64s()[2*57:], []float64{30, 0})
	kind := gmm.Default()
	c := experiments.NewConfig(kind)
	averaging(&kind, &c)
	c.Model, c.Data.Tensor = kind, x
	if scores := must(train(t, c).Score(x)).LogDensity; floats.MinIdx(scores) != 57 || scores[57] > -100 {
		t.Errorf("row %d scores lowest, and the outlier %v", floats.MinIdx(scores), scores[57])
	}
}

func TestASearchResumesExactly(t *testing.T) {
	path := writeTable(t, 150, 0.1)
	for _, method := range []riemann.Method{gmm.EM{Tolerance: 1e-3}, gmm.DefaultOnlineEM(), riemann.DefaultAdam()} {
		c := onTable(path, func(kind *gmm.Config, c *experiments.Config) {
			averaging(kind, c)
			kind.Components, c.Train.Method, c.Train.Steps = 2, method, 4
			if _, descends := method.(riemann.Rule); descends {
				c.Data.Gaps = data.FillGaps
			}
		})
		want := train(t, c)
		for _, at := range []int{3, 8, want.Summary.Steps - 1} {
			dir := t.TempDir()
			ctx, stop := context.WithCancel(t.Context())
			_, err := experiments.Train(ctx, c, experiments.Options{Dir: dir, Progress: func(p experiments.Progress) {
				if p.Step == at {
					stop()
				}
			}})
			stop()
			if !errors.Is(err, context.Canceled) {
				t.Fatal(err)
			}
			got := must(experiments.Resume(t.Context(), builtin.Registry(), experiments.Options{Dir: dir}))
			for i, p := range want.Model.Params() {
				if !slices.Equal(p.Value.Raw, got.Model.Params()[i].Value.Raw) {
					t.Fatalf("%s, stopped at step %d: %s differs", method.Name(), at, p.Name)
				}
			}
		}
	}
}

func TestAnEnsembleTakesNewRows(t *testing.T) {
	x := must(experiments.Prepare(separated(unchanged))).Data.Train
	fitted := func(rows *tensor.Dense, from, dir string) *experiments.Run {
		kind := gmm.Default()
		c := experiments.NewConfig(kind)
		averaging(&kind, &c)
		kind.Components, kind.Restarts = 4, 1
		c.Model, c.Data.Tensor, c.Train.From, c.Train.Epochs = kind, rows, from, 15
		if from != "" {
			c.Train.Method = gmm.EM{Tolerance: 1e-4, Remember: 1}
		}
		return must(experiments.Train(t.Context(), c, experiments.Options{Dir: dir}))
	}
	nll := func(run *experiments.Run) float64 { return -floats.Sum(must(run.Score(x)).LogDensity) / 1500 }
	dir, rest := t.TempDir(), dense.Strip(x, 90, 1500)
	run, want := fitted(dense.Strip(x, 0, 90), "", dir), nll(fitted(x, "", ""))
	before := nll(run)
	if err := gmm.Update(run, rest, nil); err != nil {
		t.Fatal(err)
	}
	remembered := nll(fitted(rest, dir, "")) // which chooses again, where Update stays with the two components of the first rows
	if before < want+0.1 || math.Abs(nll(run)-want) > 0.05 || math.Abs(remembered-want) > 0.02 {
		t.Errorf("the NLL goes from %v to %v by Update and to %v by train.remember, and one fit has %v", before, nll(run), remembered, want)
	}
}

func TestAdviceSuitsTheSizeOfATable(t *testing.T) {
	for _, c := range []struct {
		rows, width, components int
		form                    mixture.Form
		method                  string
	}{{5, 2, 1, mixture.Full, "em"}, {2000, 12, 22, mixture.Full, "em"}, {5_000_000, 12, 22, mixture.Full, "online_em"}, {10_000, 3000, 5, mixture.Diagonal, "em"}} {
		all := experiments.NewConfig(gmm.Default())
		gmm.Default().Advise(&all, data.Survey{Schema: data.Schema{Width: c.width}, Rows: c.rows})
		if got := all.Model.(gmm.Config); got.Components < c.components || got.Components > 2*c.components || got.Covariance != c.form || all.Train.Method.Name() != c.method {
			t.Errorf("%d×%d gets %+v by %s", c.rows, c.width, got, all.Train.Method.Name())
		}
	}
}

func penguins(t *testing.T, ignored ...string) experiments.Config {
	path := filepath.Join(os.Getenv("REEF_DATA"), "penguins", "penguins.csv")
	if _, err := os.Stat(path); err != nil {
		t.Skip("needs penguins/penguins.csv under $REEF_DATA")
	}
	c := experiments.NewConfig(gmm.Default())
	c.Data.Path, c.Data.Ignore = path, named(ignored...)
	return c
}

func TestPenguinsAreThreeClustersWhateverTheYear(t *testing.T) {
	c, _, err := experiments.Starter(penguins(t, "species", "island", "sex"))
	if err != nil {
		t.Fatal(err)
	}
	if got := train(t, c).Summary.Metrics["components"]; got != 3 {
		t.Errorf("BIC chooses %v components", got)
	}
}

// The poor optimum, which splits one species and joins the other two, is 0.1 nats a row worse.
func TestNoStartOnPenguinsIsPoor(t *testing.T) {
	c, kind := penguins(t, "species", "island", "sex", "year"), gmm.Default()
	kind.Components = 3
	c.Model, c.Data.Gaps, c.Train.Method = kind, data.DropGaps, gmm.EM{Tolerance: 1e-4}
	var nlls []float64
	for c.Seed = 1; c.Seed <= 40; c.Seed++ {
		nlls = append(nlls, train(t, c).Summary.Metrics["train_nll"])
	}
	if floats.Max(nlls) > floats.Min(nlls)+0.02 {
		t.Errorf("the NLLs are %.3f", nlls)
	}
}
