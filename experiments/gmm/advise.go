package gmm

import (
	"fmt"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/layers/mixture"
)

// The limits within which Advise chooses its settings.
const (
	mostComponents, mostRestarts = 22, 3
	mostBatchRows                = 50_000 // larger data gets online EM, which costs about as much as EM on this many rows
	mostSeconds                  = 60
)

// Advise lets BIC choose the number of clusters, and averages the fits for scores, samples and filled gaps. It tries as
// many sizes and starts as can be trained in about a minute.
func (c Config) Advise(all *experiments.Config, s data.Survey) []string {
	if s.HasGaps() {
		all.Data.Gaps = data.KeepGaps
	}
	all.Data.Split, all.Evaluate.Metrics = nil, []string{"nll", "bic", "components"}
	all.Train.Method = EM{Tolerance: 1e-3}
	if s.Rows > mostBatchRows {
		all.Train.Method, all.Train.Batch, all.Train.Steps = DefaultOnlineEM(), 2048, 200
	}
	c.Choose, c.Average, c.Restarts = "bic", true, mostRestarts
	c.Components = min(max(s.Rows/fewRows, 1), mostComponents)

	const leastComponents = 4 // that are worth full covariances
	least := c
	least.Components, least.Restarts = min(c.Components, leastComponents), 1
	if least.seconds(s) > mostSeconds {
		c.Covariance = mixture.Diagonal
	}
	for c.seconds(s) > mostSeconds && c.Restarts > 1 {
		c.Restarts--
	}
	for c.seconds(s) > mostSeconds && c.Components > least.Components {
		c.Components--
	}
	all.Model = c
	return []string{fmt.Sprintf("the run tries up to %d clusters, and weighs each fit against its size (BIC), so all rows train; to hold out test rows, set data.split = [0.8, 0.2]", c.Components)}
}

// seconds estimates the time of a search on one core. Its constants are rough, and are in nanoseconds for one component
// and iteration.
func (c Config) seconds(s data.Survey) float64 {
	const iterations = 30
	d, codes, missing := float64(s.Width), 0.0, 0.0
	for _, f := range s.Fields {
		if f.Categories != nil {
			d, codes = d-1, codes+float64(len(f.Categories))
		} else {
			missing += f.Gaps
		}
	}
	incomplete := min(missing, 1)
	row, refit := 60+codes+2*d+incomplete*(300+5*d), 0.0
	if c.Covariance != mixture.Diagonal && c.Covariance != mixture.Spherical {
		row += d*d/5 + missing*(d+10*missing+missing*missing)
		refit = d * d * d
	}
	components := 0
	for _, k := range c.sizes() {
		components += k * c.Restarts
	}
	return 1e-9 * iterations * float64(components) * (float64(min(s.Rows, mostBatchRows))*row + refit)
}
