package sweep

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reef/reef/experiments/internal/store"
)

// group has a trial for each loss. NaN stands for one that failed.
func group(rate, method string, losses ...float64) Group {
	g := Group{Settings: []Setting{{"train.rate", rate}, {"train.method", method}}}
	for _, loss := range losses {
		o := Outcome{Summary: store.Summary{Status: store.Done, Metrics: map[string]float64{"loss": loss}}}
		if math.IsNaN(loss) {
			o.Status = store.Failed
		}
		g.Outcomes = append(g.Outcomes, o)
	}
	return g
}

func results(dir string) *Results {
	return &Results{Dir: dir, Rank: "loss", Metrics: []string{"loss"}, Groups: []Group{
		group("0.1", "adam", 10, 20, 30, 40), group("0.01", "adam", 11, math.NaN(), 33, 39.5), group("0.1", "=sgd", 50, 50, 50, 50), group("0.01", "=sgd", math.NaN()),
	}}
}

func TestDifferencesPairTheSeedsThatBothFinished(t *testing.T) {
	r := results(t.TempDir())
	// SciPy's ttest_rel([11, 33, 39.5], [10, 30, 40]).confidence_interval()
	d := r.Groups[1].less(r.Groups[0], "loss")
	if math.Abs(d.mean-d.margin+3.1953358009) > 1e-9 || math.Abs(d.mean+d.margin-5.5286691342) > 1e-9 {
		t.Errorf("got %+v", d)
	}
	if got := fmt.Sprint(r.differences()[0].Tables[0].Rows); got != "[[0.01 adam 3 +1.2 ± 1.8 -3.2 to +5.5 2 1] [0.1 =sgd 4 +25 ± 13 +4 to +46 4 0]]" {
		t.Errorf("the table is %s", got)
	}
	err := r.writeDifferences()
	text, _ := os.ReadFile(filepath.Join(r.Dir, "differences.csv"))
	if err != nil || strings.Count(string(text), "\n") != 4 || !strings.Contains(string(text), "\n0.1,'=sgd,0.1,adam,loss,4,25,12.9") {
		t.Errorf("%v; the file is\n%s", err, text)
	}
}

func TestEachKeyHasALineForEachSettingOfTheOthers(t *testing.T) {
	r := results("")
	for axis, want := range []string{
		"[{method adam [{0.01 27.833333333333332 11 39.5} {0.1 25 10 40}]} {method =sgd [{0.1 50 50 50}]}]",
		"[{rate 0.1 [{0 25 10 40} {1 50 50 50}]} {rate 0.01 [{0 27.833333333333332 11 39.5}]}]",
	} {
		names, numbers := r.values(axis)
		if got := fmt.Sprint(r.series(axis, names, numbers)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if err := r.trends()[axis].Drawing.Encode(new(strings.Builder), "svg"); err != nil {
			t.Error(err)
		}
	}
}
