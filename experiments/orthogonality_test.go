package experiments_test

import (
	"math"
	"testing"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/layers/mixture"
	"github.com/reef/reef/riemann"
)

func TestOrthogonalityMethodsHoldAWeight(t *testing.T) {
	distance := func(method string, weight float64, by riemann.Method) float64 {
		c, dir := small(flexible(mixture.Free)), t.TempDir()
		c.Train.Method, c.Train.Steps, c.Train.Rate, c.Validate.Keep, c.Data.PCA.Count = by, 60, 0.03, "last", 5
		c.Orthogonality = experiments.OrthogonalityConfig{Params: []string{"u"}, Method: method, Weight: weight}
		run := must(experiments.Train(t.Context(), c, experiments.Options{Dir: dir}))
		log, got := must(experiments.ReadLog(dir)), run.Summary.Metrics["orthogonality_error"]
		if logged := log[len(log)-1].Values["orthogonality_error"]; math.Abs(logged-got) > 1e-14 {
			t.Errorf("%s: the summary has %v, and the log %v", method, got, logged)
		}
		return got
	}
	adam := riemann.DefaultAdam()
	loose := distance("soft", 1e-9, adam)
	for method, most := range map[string]float64{"manifold": 1e-14, "normalization": 1e-14, "soft": loose / 10, "double_soft": loose / 10, "coherence": loose / 10, "srip": loose / 10} {
		if got := distance(method, 30, adam); !(got < most) {
			t.Errorf("%s leaves %v, where no penalty leaves %v", method, got, loose)
		}
	}
	if got := distance("soft", 30, riemann.DefaultLBFGS()); !(got < loose/10) {
		t.Errorf("under lbfgs, soft leaves %v", got)
	}
}
