package riemann_test

import (
	"slices"
	"testing"

	"github.com/reef/reef/riemann"
)

func TestAScheduleOfNoStepsIsOverAtOnce(t *testing.T) {
	for _, steps := range []int{0, -1} {
		got := []float64{riemann.Linear(1, steps)(0), riemann.Cosine(1, steps)(0), riemann.Geometric(1, steps)(0), riemann.WarmUp(steps, riemann.Linear(1, 2))(0)}
		if want := []float64{0, 1e-7, 0.01, 1}; !slices.Equal(got, want) {
			t.Errorf("%d steps: got %v, want %v", steps, got, want)
		}
	}
}
