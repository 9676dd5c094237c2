package sweep

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/reef/reef/experiments/internal/store"
)

// Results is the state of a sweep, finished or not.
type Results struct {
	Plan    *Plan
	Dir     string
	Groups  []Group  // best first
	Metrics []string // those that any finished trial has, and the times
	Rank    string   // the metric that orders the groups
}

// A Group is the trials that differ only in their seed.
type Group struct {
	Settings []Setting
	Outcomes []Outcome
}

// An Outcome is a trial and how far it has come.
type Outcome struct {
	Trial
	store.Summary
}

// value returns a metric or a time of a finished trial, and otherwise NaN.
func (o Outcome) value(metric string) float64 {
	values := map[string]float64{"train_seconds": o.TrainSeconds, "selection_seconds": o.SelectionSeconds, "selection_share": o.SelectionSeconds / o.TrainSeconds}
	maps.Copy(values, o.Metrics)
	if o.EpochSeconds > 0 {
		values["epoch_seconds"] = o.EpochSeconds
	}
	if v, ok := values[metric]; ok && o.Status == store.Done {
		return v
	}
	return math.NaN()
}

// Finished counts the trials that are done.
func (g Group) Finished() (n int) {
	for _, o := range g.Outcomes {
		if o.Status == store.Done {
			n++
		}
	}
	return n
}

// values lists a metric of the finished trials.
func (g Group) values(metric string) (values []float64) {
	for _, o := range g.Outcomes {
		values = append(values, o.value(metric))
	}
	return slices.DeleteFunc(values, math.IsNaN)
}

// Stats returns the mean and the sample standard deviation of a metric over the finished trials: NaN if they are too few.
func (g Group) Stats(metric string) (mean, sd float64) {
	values := g.values(metric)
	if len(values) == 0 {
		return math.NaN(), math.NaN()
	}
	return stat.MeanStdDev(values, nil)
}

// Results reads the outcome of each trial from the sweep's folder.
func (p *Plan) Results(dir string) *Results {
	r, metrics := &Results{Plan: p, Dir: dir}, map[string]float64{}
	for _, t := range p.Trials { // the seed varies fastest, so a group's trials are neighbours
		shared := slices.DeleteFunc(slices.Clone(t.Settings), func(s Setting) bool { return s.Key == "seed" })
		if len(r.Groups) == 0 || !slices.Equal(r.Groups[len(r.Groups)-1].Settings, shared) {
			r.Groups = append(r.Groups, Group{Settings: shared})
		}
		o, g := Outcome{t, t.summary(dir)}, &r.Groups[len(r.Groups)-1]
		g.Outcomes = append(g.Outcomes, o)
		maps.Copy(metrics, o.Metrics)
	}
	r.Metrics = append(store.MetricOrder(metrics), "train_seconds", "epoch_seconds", "selection_seconds", "selection_share")
	r.rank()
	return r
}

// rank prefers a validation metric, so that nobody chooses settings on the test rows by accident.
func (r *Results) rank() {
	var descending bool
	r.Rank, descending = strings.CutPrefix(r.Plan.Rank, "-")
	if !slices.Contains(r.Metrics, r.Rank) {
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
	return slices.DeleteFunc(r.outcomes(), func(o Outcome) bool { return o.Status != store.Failed && o.Status != store.Diverged })
}
