package experiments

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/disk"
)

// Results is the state of a sweep, finished or not.
type Results struct {
	Groups  []Group  // best first
	Metrics []string // those that any finished trial has, and the times
	Rank    string   // the metric that orders the groups

	sweep *Sweep
	dir   string
}

// A Group is the trials that differ only in their seed.
type Group struct {
	Settings []Setting
	Outcomes []Outcome
}

// An Outcome is a trial and how far it has come.
type Outcome struct {
	Trial
	Summary
}

// value returns a metric or a time of a finished trial, and otherwise NaN.
func (o Outcome) value(metric string) float64 {
	values := map[string]float64{"train_seconds": o.TrainSeconds, "selection_seconds": o.SelectionSeconds}
	maps.Copy(values, o.Metrics)
	if v, ok := values[metric]; ok && o.Status == Done {
		return v
	}
	return math.NaN()
}

// Finished counts the trials that are done.
func (g Group) Finished() (n int) {
	for _, o := range g.Outcomes {
		if o.Status == Done {
			n++
		}
	}
	return n
}

// Stats returns the mean and the sample standard deviation of a metric over the finished trials: NaN if they are too few.
func (g Group) Stats(metric string) (mean, sd float64) {
	var values []float64
	for _, o := range g.Outcomes {
		if v := o.value(metric); !math.IsNaN(v) {
			values = append(values, v)
		}
	}
	if len(values) == 0 {
		return math.NaN(), math.NaN()
	}
	return stat.MeanStdDev(values, nil)
}

// Results reads the outcome of each trial from the sweep's folder.
func (s *Sweep) Results(dir string) *Results {
	r, metrics := &Results{sweep: s, dir: dir}, map[string]bool{}
	for _, t := range s.Trials { // the seed varies fastest, so a group's trials are neighbours
		shared := slices.DeleteFunc(slices.Clone(t.Settings), func(s Setting) bool { return s.Key == "seed" })
		if len(r.Groups) == 0 || !slices.Equal(r.Groups[len(r.Groups)-1].Settings, shared) {
			r.Groups = append(r.Groups, Group{Settings: shared})
		}
		o, g := Outcome{t, t.summary(dir)}, &r.Groups[len(r.Groups)-1]
		g.Outcomes = append(g.Outcomes, o)
		for name := range o.Metrics {
			metrics[name] = true
		}
	}
	r.Metrics = append(metricOrder(sortedKeys(metrics)), "train_seconds", "selection_seconds")
	r.rank()
	return r
}

// rank prefers a validation metric, so that nobody chooses settings on the test rows by accident.
func (r *Results) rank() {
	var descending bool
	if r.Rank, descending = strings.CutPrefix(r.sweep.Rank, "-"); !slices.Contains(r.Metrics, r.Rank) {
		r.Rank = r.Metrics[max(0, slices.IndexFunc(r.Metrics, func(name string) bool { return strings.HasPrefix(name, "validation_") }))]
		descending = slices.ContainsFunc(r.outcomes(), func(o Outcome) bool {
			return slices.Contains(strings.Fields(o.HigherIsBetter), r.Rank[strings.Index(r.Rank, "_")+1:])
		})
	}
	score := func(g Group) float64 {
		mean, _ := g.Stats(r.Rank)
		switch {
		case math.IsNaN(mean):
			return math.Inf(1)
		case descending:
			return -mean
		}
		return mean
	}
	slices.SortStableFunc(r.Groups, func(a, b Group) int { return cmp.Compare(score(a), score(b)) })
}

func (r *Results) outcomes() (all []Outcome) {
	for _, g := range r.Groups {
		all = append(all, g.Outcomes...)
	}
	return all
}

// Failures lists the trials that failed or diverged.
func (r *Results) Failures() []Outcome {
	return slices.DeleteFunc(r.outcomes(), func(o Outcome) bool { return o.Status != Failed && o.Status != Diverged })
}

// Warning says if the metric that the sweep asks to rank by does not exist, and is otherwise empty.
func (r *Results) Warning() string {
	if asked := strings.TrimPrefix(r.sweep.Rank, "-"); asked != "" && asked != r.Rank {
		return fmt.Sprintf("sweep.rank: no finished trial has %q; choose one of %s", asked, strings.Join(r.Metrics, ", "))
	}
	return ""
}

func keysAndValues(all []Setting) (keys, values []string) {
	for _, s := range all {
		keys, values = append(keys, s.Key), append(values, s.Value)
	}
	return keys, values
}

// Table has a row for each group, with mean ± sd over its seeds.
func (r *Results) Table() report.Table {
	keys, _ := keysAndValues(r.Groups[0].Settings)
	shown := slices.DeleteFunc(slices.Clone(r.Metrics), func(name string) bool { return name == orthogonalityError && name != r.Rank })
	t := report.Table{
		Caption: fmt.Sprintf("Ranked by %s, best first. Mean ± standard deviation over the finished seeds.", r.Rank),
		Header:  slices.Concat(keys, []string{"seeds"}, shown), Labels: len(keys),
	}
	for _, g := range r.Groups {
		_, row := keysAndValues(g.Settings)
		if row = append(row, strconv.Itoa(g.Finished())); g.Finished() < len(g.Outcomes) {
			row[len(row)-1] += fmt.Sprint(" of ", len(g.Outcomes))
		}
		for _, metric := range shown {
			mean, sd := g.Stats(metric)
			row = append(row, plusMinus(mean, sd, strings.HasSuffix(metric, "_seconds")))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// plusMinus shows the deviation to two digits and the mean to the same place; seconds, to hundredths.
func plusMinus(mean, sd float64, seconds bool) string {
	places := 2
	if !seconds && sd > 0 {
		places = max(0, 1-int(math.Floor(math.Log10(sd))))
	}
	switch {
	case math.IsNaN(mean):
		return "-"
	case math.IsNaN(sd) && seconds:
		return fmt.Sprintf("%.2f", mean)
	case math.IsNaN(sd):
		return fmt.Sprintf("%.5g", mean)
	case places > 7 || sd == 0 && !seconds:
		return fmt.Sprintf("%.5g ± %.2g", mean, sd)
	}
	return fmt.Sprintf("%.*f ± %.*f", places, mean, places, sd)
}

// writeCSVs writes results.csv, with a row for each group, and trials.csv, with one for each trial.
func (r *Results) writeCSVs() error {
	number := func(v float64) string {
		if !dense.Finite(v) {
			return ""
		}
		return strconv.FormatFloat(v, 'g', -1, 64)
	}
	groupKeys, _ := keysAndValues(r.Groups[0].Settings)
	trialKeys, _ := keysAndValues(r.sweep.Trials[0].Settings)
	groups := [][]string{append(groupKeys, "seeds")}
	trials := [][]string{slices.Concat([]string{"trial"}, trialKeys, []string{"status", "steps"}, r.Metrics, []string{"error"})}
	for _, metric := range r.Metrics {
		groups[0] = append(groups[0], metric, metric+"_sd")
	}
	for _, g := range r.Groups {
		_, row := keysAndValues(g.Settings)
		row = append(row, strconv.Itoa(g.Finished()))
		for _, metric := range r.Metrics {
			mean, sd := g.Stats(metric)
			row = append(row, number(mean), number(sd))
		}
		groups = append(groups, row)
	}
	for _, o := range r.outcomes() {
		_, values := keysAndValues(o.Settings)
		row := slices.Concat([]string{o.Name}, values, []string{string(o.Status), strconv.Itoa(o.Steps)})
		for _, metric := range r.Metrics {
			row = append(row, number(o.value(metric)))
		}
		trials = append(trials, append(row, o.Error))
	}
	return cmp.Or(writeCSV(filepath.Join(r.dir, "results.csv"), groups), writeCSV(filepath.Join(r.dir, "trials.csv"), trials))
}

func writeCSV(path string, rows [][]string) error {
	for _, row := range rows {
		for j := range row {
			row[j] = data.Text(row[j])
		}
	}
	return disk.Write(path, func(w io.Writer) error { return csv.NewWriter(w).WriteAll(rows) })
}
