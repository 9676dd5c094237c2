package experiments_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
)

func plan(t *testing.T, table string, overrides ...string) (*experiments.Sweep, error) {
	t.Helper()
	write(t, "e.toml", "data.name = \"waveform\"\ndata.pca = 2\ntrain.steps = 5\n"+mixtureFile+"[sweep]\n"+table)
	return must(experiments.ReadFile("e.toml", builtin.Registry(), overrides...)).Sweep()
}

func names(s *experiments.Sweep) (all []string) {
	for _, trial := range s.Trials {
		all = append(all, trial.Name)
	}
	return all
}

func TestTrialNamesAreStableAndSafe(t *testing.T) {
	t.Chdir(t.TempDir())
	want := []string{"train.rate=0.1,seed=1", "train.rate=0.1,seed=2", "train.rate=1,seed=1", "train.rate=1,seed=2"}
	for _, table := range []string{"seed = [1, 2]\n\"train.rate\" = [0.1, 1]", "train.rate = [0.1, 1]\nseed = [1, 2]"} {
		if got := names(must(plan(t, table))); !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	}
	if got := names(must(plan(t, "seed = [1, 2]\ntrain.rate = [0.1, 1]", "seed=7", "sweep.train.rate=[3]"))); !slices.Equal(got, []string{"train.rate=3"}) {
		t.Errorf("under overrides, got %q", got)
	}
	odd := names(must(plan(t, `variants = [{name = "../a"}, {name = "a"}, {name = "A"}, {name = "a/"}, {name = "`+strings.Repeat("é", 300)+`"}]`)))
	for _, name := range odd {
		if len(name) > 130 || filepath.Base(name) != name || name != strings.ToLower(name) || len(slices.Compact(slices.Sorted(slices.Values(odd)))) != 5 {
			t.Errorf("unsafe or equal names: %q", odd)
		}
	}
}

func TestTrialsKeepTheKeysThatAReleaseAdded(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "e.toml", "data.name = 'waveform'\nmodel.kind = 'glow'\n[sweep]\nmodel.bins = [0, 8]")
	trials := must(must(experiments.ReadFile("e.toml", builtin.Registry())).Sweep()).Trials
	if strings.Contains(trials[0].Config, "bins") || !strings.Contains(trials[1].Config, "bins = 8") {
		t.Errorf("got\n%s\nand\n%s", trials[0].Config, trials[1].Config)
	}
}

func TestBadSweepsAreRefusedWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	hundred := strings.Join(strings.Fields(fmt.Sprint(rand.New(rand.NewPCG(1, 1)).Perm(101))), ",")
	for table, want := range map[string]string{
		"":                     "nothing varies",
		"seed = 1":             "e.toml:7: sweep.seed: want a list",
		"seed = []":            "want a list of one value or more",
		"seed = [1, 1]":        `"1" is listed twice`,
		"train.rat = [1]":      "e.toml:7: train.rat: unknown key; the nearest is train.rate",
		"train.rate = [1, -1]": "e.toml:7: train.rate: -1 is out of range",
		"variants = [1]":       "[[sweep.variants]]",
		"seed = [1]\n[[sweep.variants]]\nseed = 2":        "both a variant and the grid",
		"seed = " + hundred + "\ntrain.clip = " + hundred: "over the limit of 10000 trials",
	} {
		if _, err := plan(t, table); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", table, err, want)
		}
	}
}

func TestParallelTrialsAreGroupedAndRanked(t *testing.T) {
	t.Chdir(t.TempDir())
	sweep := must(plan(t, `seed = [1, 2]
[[sweep.variants]]
name = "still"
train.rate = 1e-9
[[sweep.variants]]
name = "lost"
data = {name = "", path = "gone.csv"}
[[sweep.variants]]
train.steps = 60
`))
	results := must(sweep.Run(t.Context(), builtin.Registry(), experiments.SweepOptions{Dir: "out", Jobs: 3}))
	var order []string
	for _, g := range results.Groups {
		order = append(order, fmt.Sprint(g.Settings[0].Value, " ", g.Finished()))
	}
	if want := []string{"train.steps=60 2", "still 2", "lost 0"}; !slices.Equal(order, want) || len(results.Failures()) != 2 {
		t.Fatalf("groups %q, want %q; failures %v", order, want, results.Failures())
	}
	var alone []float64
	for _, o := range results.Groups[0].Outcomes {
		alone = append(alone, must(experiments.Train(t.Context(), must(o.Decode(builtin.Registry())), experiments.Options{})).Summary.Metrics["test_nll"])
	}
	if mean, sd := results.Groups[0].Stats("test_nll"); mean != (alone[0]+alone[1])/2 || math.Abs(sd-math.Abs(alone[0]-alone[1])/math.Sqrt2) > 1e-12 {
		t.Errorf("mean %v and deviation %v; run alone, the trials give %v", mean, sd, alone)
	}
}
