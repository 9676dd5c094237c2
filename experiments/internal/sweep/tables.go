package sweep

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reef/reef/experiments/internal/store"
	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/quote"
)

func keysAndValues(all []Setting) (keys, values []string) {
	for _, s := range all {
		keys, values = append(keys, s.Key), append(values, s.Value)
	}
	return keys, values
}

// Table has a row for each group, with mean ± sd over its seeds. It leaves the lesser figures to the CSV files.
func (r *Results) Table() report.Table {
	keys, _ := keysAndValues(r.Groups[0].Settings)
	shown := slices.DeleteFunc(slices.Clone(r.Metrics), func(name string) bool { return name != r.Rank && r.lesser(name) })
	t := report.Table{
		Caption: fmt.Sprintf("Ranked by %s, best first. Mean ± standard deviation over the finished seeds.", r.Rank),
		Header:  slices.Concat(keys, []string{"seeds"}, shown), Labels: len(keys),
	}
	for _, g := range r.Groups {
		_, row := keysAndValues(g.Settings)
		seeds := strconv.Itoa(g.Finished())
		if g.Finished() < len(g.Outcomes) {
			seeds += fmt.Sprint(" of ", len(g.Outcomes))
		}
		row = append(row, seeds)
		for _, metric := range shown {
			row = append(row, g.cell(metric))
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// lesser reports whether a figure would only crowd the table.
func (r *Results) lesser(name string) bool {
	reaches := func(name string, least float64) bool {
		return slices.ContainsFunc(r.outcomes(), func(o Outcome) bool { return o.value(name) > least })
	}
	switch name {
	case store.OrthogonalityError:
		return !reaches(name, 1e-4)
	case "selection_share":
		return !reaches(name, 0.05)
	case "epoch_seconds":
		return reaches("selection_share", 0.05) || !reaches(name, 0)
	case "parzen_width", "selection_seconds":
		return true
	}
	metric, validates := strings.CutPrefix(name, "validation_")
	return strings.HasSuffix(name, "_se") || validates && slices.Contains(r.Metrics, "test_"+metric)
}

// cell shows a metric's deviation to two digits and its mean to the same place; seconds, to hundredths.
func (g Group) cell(metric string) string {
	mean, sd := g.Stats(metric)
	seconds := metric == "train_seconds" || metric == "selection_seconds"
	places := 2
	if !seconds && sd > 0 {
		places = decimals(sd)
	}
	switch {
	case math.IsNaN(mean):
		return "-"
	case metric == "selection_share":
		return fmt.Sprintf("%.1f%%", 100*mean)
	case math.IsNaN(sd) && seconds:
		return fmt.Sprintf("%.2f", mean)
	case math.IsNaN(sd):
		return fmt.Sprintf("%.5g", mean)
	case places > 7 || sd == 0 && !seconds:
		return fmt.Sprintf("%.5g ± %.2g", mean, sd)
	}
	return fmt.Sprintf("%.*f ± %.*f", places, mean, places, sd)
}

// decimals is the place of the second digit of a positive number, or 0.
func decimals(v float64) int { return max(0, 1-int(math.Floor(math.Log10(v)))) }

// number is v as a cell of a CSV file.
func number(v float64) string {
	if !dense.Finite(v) {
		return ""
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

// writeCSVs writes results.csv, with a row for each group, and trials.csv, with one for each trial.
func (r *Results) writeCSVs() error {
	groupKeys, _ := keysAndValues(r.Groups[0].Settings)
	trialKeys, _ := keysAndValues(r.Plan.Trials[0].Settings)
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
	return cmp.Or(writeCSV(filepath.Join(r.Dir, "results.csv"), groups), writeCSV(filepath.Join(r.Dir, "trials.csv"), trials))
}

func writeCSV(path string, rows [][]string) error {
	for _, row := range rows {
		for j := range row {
			row[j] = quote.Cell(row[j])
		}
	}
	return disk.Write(path, func(w io.Writer) error { return csv.NewWriter(w).WriteAll(rows) })
}
