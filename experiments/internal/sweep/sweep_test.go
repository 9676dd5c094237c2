package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reef/reef/experiments/internal/store"
	"github.com/reef/reef/experiments/internal/sweep"
	"github.com/reef/reef/internal/settings"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// config stands for an experiment's settings.
type config struct {
	Seed    int     `toml:"seed"`
	Threads int     `toml:"threads"`
	Path    string  `toml:"data.path"`
	Rate    float64 `toml:"train.rate"`
}

func plan(text string) *sweep.Plan {
	source := must(settings.Parse(text, "grid.toml"))
	return must(sweep.NewPlan(source, source.Take("sweep"), func(trial *settings.Source) (string, error) {
		var c config
		err := settings.Decode(trial, &c, nil)
		return settings.Encode(settings.Fields("", c), settings.Field.Assignment), err
	}))
}

// launch trains a trial to the loss (rate − 2)² + seed, but fails at the rate 0. It notes the trials that it trains.
func launch(dir string, trained *[]string) sweep.Launch {
	return sweep.Launch{Dir: dir, Ended: func(sweep.Trial, store.Summary, bool) {}, Train: func(_ context.Context, t sweep.Trial, dir string) (store.Summary, error) {
		*trained = append(*trained, t.Name)
		var c config
		if err := settings.Decode(must(settings.Parse(t.Config, "")), &c, nil); err != nil || c.Rate == 0 {
			return store.Summary{}, errors.New("no rate")
		}
		s := store.Summary{Status: store.Done, Metrics: map[string]float64{"test_loss": (c.Rate-2)*(c.Rate-2) + float64(c.Seed)}}
		f := store.Folder(dir)
		return s, errors.Join(os.MkdirAll(dir, 0o777), f.WriteConfig(t.Config), f.WriteSummary(s))
	}}
}

func TestSeedsAreGroupedAndRankedAndOnlyFailuresRunAgain(t *testing.T) {
	var trained []string
	p, l := plan("[sweep]\nseed = [1, 3]\ntrain.rate = [0, 1, 2]"), launch(t.TempDir(), &trained)
	results := must(p.Run(t.Context(), l))
	if got := fmt.Sprint(results.Table().Rows); !strings.HasPrefix(got, "[[2 2 2.0 ± 1.4 0.00 ± 0.00] [1 2 3.0 ± 1.4") || len(results.Failures()) != 2 {
		t.Errorf("the table is %s, and the failures %v", got, results.Failures())
	}
	trained = nil
	must(must(sweep.Open(l.Dir)).Run(t.Context(), l))
	if want := []string{"train.rate=0,seed=1", "train.rate=0,seed=3"}; !slices.Equal(trained, want) {
		t.Errorf("a second launch trains %q", trained)
	}
}

func TestATrialIsKnownByItsSettings(t *testing.T) {
	const grid = "\n[sweep]\nseed = [1]"
	l := launch(t.TempDir(), new([]string))
	must(plan("train.rate = 1\ndata.path = '/here/rows.csv'"+grid).Run(t.Context(), l))
	for text, same := range map[string]bool{
		"train.rate = 1.0\ndata.path = '/here/rows.csv'\nthreads = 3": true,
		`train.rate = 1` + "\n" + `data.path = 'C:\moved\rows.csv'`:   true,
		"train.rate = 1\ndata.path = '/here/other.csv'":               false,
		"train.rate = 2\ndata.path = '/here/rows.csv'":                false,
	} {
		if _, err := plan(text+grid).Run(t.Context(), l); (err == nil) != same {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestKeysThatChangeAMetricWarn(t *testing.T) {
	p := plan("[sweep]\ntrain.rate = [1, 2]")
	quiet := p.Results(t.TempDir()).Warnings()
	p.MetricKeys = []string{"train.rate"}
	if loud := p.Results(t.TempDir()).Warnings(); len(quiet) != 0 || len(loud) != 1 || !strings.Contains(loud[0], "differ in train.rate") {
		t.Errorf("the warnings are %q, and then %q", quiet, loud)
	}
}
