package experiments

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/reef/reef/experiments/report"
)

// A curveGroup is the logs of runs that differ only in their seed.
type curveGroup struct {
	label string
	logs  [][]LogRow
}

// A curve is one logged value in one stage.
type curve struct{ stage, value string }

var unsafeInName = regexp.MustCompile(`[^a-z0-9._+-]+`)

// curveFigures plots each logged value, by step and by second, with a line for each group.
func curveFigures(groups []curveGroup) (figures []report.Figure) {
	var curves []curve
	banded := false
	for _, g := range groups {
		banded = banded || len(g.logs) > 1
		for _, row := range slices.Concat(g.logs...) {
			for _, value := range sortedKeys(row.Values) {
				if c := (curve{row.Stage, value}); !slices.Contains(curves, c) {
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
		if c.value == orthogonalityError {
			caption = "The largest item of |WᵀW − I| over the weights of the [orthogonality] table."
		}
		if staged {
			title = c.stage + " " + title
		}
		if banded {
			caption += " Lines are means over seeds; bands span the lowest to the highest."
		}
		for _, axis := range []string{"step", "second"} {
			var series []report.Series
			for _, g := range groups {
				series = append(series, g.series(c, axis == "second"))
			}
			figures = append(figures, report.Figure{
				Name:  unsafeInName.ReplaceAllString(strings.ToLower(title), "-") + "-by-" + axis,
				Title: fmt.Sprint(title, " by ", axis), Caption: caption,
				Drawing: report.Curves(map[string]string{"step": "step", "second": "seconds of training"}[axis], c.value, series...),
			})
		}
	}
	return figures
}

// series averages, at each step, the logs that reach it.
func (g curveGroup) series(c curve, bySecond bool) report.Series {
	values, seconds := map[int][]float64{}, map[int][]float64{}
	for _, row := range slices.Concat(g.logs...) {
		if v, ok := row.Values[c.value]; ok && row.Stage == c.stage {
			values[row.Step], seconds[row.Step] = append(values[row.Step], v), append(seconds[row.Step], row.Seconds)
		}
	}
	s := report.Series{Label: g.label}
	for _, step := range slices.Sorted(maps.Keys(values)) {
		p := report.Point{X: float64(step), Y: stat.Mean(values[step], nil), Low: slices.Min(values[step]), High: slices.Max(values[step])}
		if bySecond {
			p.X = stat.Mean(seconds[step], nil)
		}
		s.Points = append(s.Points, p)
	}
	return s
}
