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

func TestACurveAveragesTheSeedsThatReachEachStep(t *testing.T) {
	g := Group{Logs: [][]store.LogRow{{row("fit", 1, 4), row("fit", 2, 2)}, {row("fit", 1, 6), row("other", 2, 9)}}}
	want := []report.Point{{X: 1, Y: 5, Low: 4, High: 6}, {X: 2, Y: 2, Low: 2, High: 2}}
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
