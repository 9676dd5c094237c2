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
			caption += " Lines are means over seeds; bands span the lowest to the highest. A seed that has ended keeps its last value."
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

// series averages the logs at every step that one of them has, from where all have begun.
// A log that has ended keeps its last value: were it to drop out, the mean would jump.
func (g Group) series(c curve, bySecond bool) report.Series {
	var tracks []track
	var steps []int
	begun := 0
	for _, log := range g.Logs {
		t := slices.DeleteFunc(slices.Clone(log), func(row store.LogRow) bool {
			_, has := row.Values[c.value]
			return !has || row.Stage != c.stage
		})
		for _, row := range t {
			steps = append(steps, row.Step)
		}
		if len(t) > 0 {
			tracks, begun = append(tracks, t), max(begun, t[0].Step)
		}
	}
	slices.Sort(steps)
	s, values, seconds := report.Series{Label: g.Label}, make([]float64, len(tracks)), make([]float64, len(tracks))
	for _, step := range slices.Compact(steps) {
		if step < begun {
			continue
		}
		for i, t := range tracks {
			values[i], seconds[i] = t.at(step, c.value)
		}
		p := report.Point{X: float64(step), Y: stat.Mean(values, nil), Low: slices.Min(values), High: slices.Max(values)}
		if bySecond {
			p.X = stat.Mean(seconds, nil)
		}
		s.Points = append(s.Points, p)
	}
	return s
}

// A track is the rows of one log that belong to a curve.
type track []store.LogRow

// at interpolates between the rows around a step.
func (t track) at(step int, name string) (value, seconds float64) {
	i, exact := slices.BinarySearchFunc(t, step, func(row store.LogRow, step int) int { return row.Step - step })
	after := t[min(i, len(t)-1)]
	if exact || i == 0 || i == len(t) {
		return after.Values[name], after.Seconds
	}
	before := t[i-1]
	share := float64(step-before.Step) / float64(after.Step-before.Step)
	return (1-share)*before.Values[name] + share*after.Values[name], (1-share)*before.Seconds + share*after.Seconds
}
