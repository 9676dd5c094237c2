// Package history draws how training went, from what run folders have kept: curves of their logs, and their snapshots.
package history

import (
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/reef/reef/experiments/internal/store"
	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/quote"
)

// Snapshots shows the last three snapshots of a run side by side, if it has any that can be read.
func Snapshots(run store.Folder, name, title string) []report.Figure {
	pictures, steps := run.Snapshots(3)
	if len(pictures) == 0 {
		return nil
	}
	caption := "Samples from one noise, at steps " + strings.Join(steps, ", ") + "."
	return []report.Figure{{Name: name, Title: title, Caption: caption, Drawing: report.Beside(pictures...)}}
}

// A Group is the logs of runs that differ only in their seed.
type Group struct {
	Label string
	Logs  [][]store.LogRow
}

// A curve is one logged value in one stage.
type curve struct{ stage, value string }

// Curves plots each logged value, by step and by second, with a line for each group.
func Curves(groups []Group) (figures []report.Figure) {
	var curves []curve
	banded := false
	for _, g := range groups {
		banded = banded || len(g.Logs) > 1
		for _, row := range slices.Concat(g.Logs...) {
			for _, value := range slices.Sorted(maps.Keys(row.Values)) {
				c := curve{row.Stage, value}
				if !slices.Contains(curves, c) {
					curves = append(curves, c)
				}
			}
		}
	}
	staged := slices.ContainsFunc(curves, func(c curve) bool { return c.stage != curves[0].stage })
	for _, c := range curves {
		title, caption := c.value, "Measured on rows that do not train."
		if c.value == "loss" {
			caption = "The mean loss of the training batches since the point before."
		}
		if c.value == store.OrthogonalityError {
			caption = "The largest item of |WᵀW − I| over the weights of the [orthogonality] table."
		}
		if staged {
			title = c.stage + " " + title
		}
		if banded {
			caption += " Lines are means over seeds; bands span the lowest to the highest."
		}
		for _, axis := range []struct{ unit, label string }{{"step", "step"}, {"second", "seconds of training"}} {
			var series []report.Series
			for _, g := range groups {
				series = append(series, g.series(c, axis.unit == "second"))
			}
			figures = append(figures, report.Figure{
				Name:  quote.FileName(strings.ToLower(title), "-") + "-by-" + axis.unit,
				Title: title + " by " + axis.unit, Caption: caption,
				Drawing: report.Curves(axis.label, c.value, series...),
			})
		}
	}
	return figures
}

// series averages, at each step, the logs that reach it.
func (g Group) series(c curve, bySecond bool) report.Series {
	values, seconds := map[int][]float64{}, map[int][]float64{}
	for _, row := range slices.Concat(g.Logs...) {
		if v, ok := row.Values[c.value]; ok && row.Stage == c.stage {
			values[row.Step], seconds[row.Step] = append(values[row.Step], v), append(seconds[row.Step], row.Seconds)
		}
	}
	s := report.Series{Label: g.Label}
	for _, step := range slices.Sorted(maps.Keys(values)) {
		p := report.Point{X: float64(step), Y: stat.Mean(values[step], nil), Low: slices.Min(values[step]), High: slices.Max(values[step])}
		if bySecond {
			p.X = stat.Mean(seconds[step], nil)
		}
		s.Points = append(s.Points, p)
	}
	return s
}
