package figure

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/dense"
)

// maxColumns bounds the columns of a table that a section shows.
const maxColumns = 24

// columns compares the samples with the training rows, column by column.
func columns(m Model) (*report.Section, error) {
	if m.Sample == nil || m.Space.Image != nil || m.Space.Width == 1 {
		return nil, nil
	}
	samples, err := m.Sample(shownRows)
	if err != nil {
		return nil, err
	}
	known, tallies := m.known(), make([]tally, m.Space.Width)
	for j := range tallies {
		tallies[j] = m.newTally(j, known, []string{"data", "samples"}, known, samples)
	}
	s := &report.Section{
		Title: "Columns", Small: true,
		Caption: fmt.Sprintf("%d training rows, as the model sees them, and %d samples. The percentages leave gaps out.", dense.Rows(known), shownRows),
	}
	shown := dense.Spaced(len(tallies), len(tallies))
	if len(shown) > maxColumns {
		slices.SortStableFunc(shown, func(a, b int) int { return cmp.Compare(tallies[b].distance(), tallies[a].distance()) })
		shown = shown[:maxColumns]
		s.Caption += fmt.Sprintf(" Of %d columns, these %d differ most.", len(tallies), maxColumns)
	}
	for _, j := range shown {
		t := tallies[j]
		f := report.Figure{Name: fmt.Sprint("column-", j), Title: m.Space.Name(j), Drawing: t.draw("")}
		if t.field.Gaps > 0 {
			sampled := 1 - float64(len(observed(samples, j)))/shownRows
			f.Caption = fmt.Sprintf("Gaps: %s of the file, and %s of the samples. ", percent(t.field.Gaps), percent(sampled))
		}
		if t.outside > 0 {
			f.Caption += fmt.Sprintf("Out of view: %s of the samples.", percent(t.outside/100))
		}
		s.Figures = append(s.Figures, f)
	}
	return s, nil
}

// percent never rounds a share to 0.
func percent(share float64) string {
	if share > 0 && share < 0.0005 {
		return "under 0.1%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}
