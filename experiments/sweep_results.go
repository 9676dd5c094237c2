package experiments

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// Results is the state of a sweep, finished or not.
type Results struct {
	Groups  []TrialGroup // best first
	Metrics []string     // those that any finished trial has, and the times
	Rank    string       // the metric that orders the groups

	sweep *Sweep
	dir   string
}

// A TrialGroup is the trials that differ only in their seed.
type TrialGroup struct {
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
	values := map[string]float64{"train_seconds": o.TrainSeconds, "selection_seconds": o.SelectionSeconds, "selection_share": o.SelectionSeconds / o.TrainSeconds}
	if maps.Copy(values, o.Metrics); o.EpochSeconds > 0 {
		values["epoch_seconds"] = o.EpochSeconds
	}
	if v, ok := values[metric]; ok && o.Status == Done {
		return v
	}
	return math.NaN()
}

// Finished counts the trials that are done.
func (g TrialGroup) Finished() (n int) {
	for _, o := range g.Outcomes {
		if o.Status == Done {
			n++
		}
	}
	return n
}

// Stats returns the mean and the sample standard deviation of a metric over the finished trials: NaN if they are too few.
func (g TrialGroup) Stats(metric string) (mean, sd float64) {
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
			r.Groups = append(r.Groups, TrialGroup{Settings: shared})
		}
		o, g := Outcome{t, t.summary(dir)}, &r.Groups[len(r.Groups)-1]
		g.Outcomes = append(g.Outcomes, o)
		for name := range o.Metrics {
			metrics[name] = true
		}
	}
	r.Metrics = append(metricOrder(sortedKeys(metrics)), "train_seconds", "epoch_seconds", "selection_seconds", "selection_share")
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
	score := func(g TrialGroup) float64 {
		mean, _ := g.Stats(r.Rank)
		switch {
		case math.IsNaN(mean):
			return math.Inf(1)
		case descending:
			return -mean
		}
		return mean
	}
	slices.SortStableFunc(r.Groups, func(a, b TrialGroup) int { return cmp.Compare(score(a), score(b)) })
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
