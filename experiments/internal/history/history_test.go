package history

import (
	"slices"
	"testing"

	"github.com/reef/reef/experiments/internal/store"
	"github.com/reef/reef/experiments/report"
)

func row(stage string, step int, loss float64) store.LogRow {
	return store.LogRow{Stage: stage, Step: step, Seconds: loss, Values: map[string]float64{"loss": loss}}
}

func TestASeedThatEndsEarlyStaysInTheMean(t *testing.T) {
	g := Group{Logs: [][]store.LogRow{{row("fit", 1, 4), row("fit", 3, 2)}, {row("fit", 1, 8), row("fit", 2, 7), row("other", 3, 9)}}}
	want := []report.Point{{X: 1, Y: 6, Low: 4, High: 8}, {X: 2, Y: 5, Low: 3, High: 7}, {X: 3, Y: 4.5, Low: 2, High: 7}}
	if got := g.series(curve{"fit", "loss"}, false).Points; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachStageHasCurvesOfItsOwnUnderSafeNames(t *testing.T) {
	var names []string
	for _, f := range Curves([]Group{{Logs: [][]store.LogRow{{row("../Pre", 1, 4), row("fit", 2, 2)}}}}) {
		names = append(names, f.Name)
	}
	if want := []string{"..-pre-loss-by-step", "..-pre-loss-by-second", "fit-loss-by-step", "fit-loss-by-second"}; !slices.Equal(names, want) {
		t.Errorf("got %q", names)
	}
}
