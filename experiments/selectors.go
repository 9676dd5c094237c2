package experiments

import (
	"math/rand/v2"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/selection"
	"github.com/reef/reef/selection/kernel"

	"gorgonia.org/tensor"
)

// A Selection is the [selection] table of one way to choose batches.
type Selection interface {
	// Name is the value of selection.method.
	Name() string
	Selector(c Candidates) (selection.Selector, error)
}

// Candidates is what a Selection chooses from.
type Candidates struct {
	Rows    *tensor.Dense
	Weights []float64 // of the rows, or nil; a selection that cannot honour them must refuse
	Batch   int
	Rand    *rand.Rand
	Kernel  func() (kernel.Gaussian, error)
	Samples selection.Samples // nil without a Generator

	kind string
}

func (c Candidates) pools(size int) (selection.Pools, error) {
	if c.Weights != nil {
		return selection.Pools{}, settings.Errorf("selection.method", "only random batches honour data.weight; choose random")
	}
	if size > 0 && size < c.Batch {
		return selection.Pools{}, settings.Errorf("selection.pool", "%d rows cannot fill a batch of %d; raise it, or set 0 for the default", size, c.Batch)
	}
	k, err := c.Kernel()
	return selection.Pools{Data: c.Rows, Kernel: k, Batch: c.Batch, Size: size}, err
}

func (c Candidates) matching(name string, pool int, m selection.Maximizer) (selection.Selector, error) {
	if c.Samples == nil {
		return nil, settings.Errorf("selection.method", "%s matches batches to the model's samples, and the kind %s shows none to a selector; use random or balanced", name, c.kind)
	}
	pools, err := c.pools(pool)
	if err != nil {
		return nil, err
	}
	return selection.NewMatching(pools, m, c.Samples, c.Rand)
}

// Random is selection.NewRandom or, for rows with weights, selection.NewWeighted.
type Random struct{}

// Name returns "random".
func (Random) Name() string { return "random" }

// Selector builds it.
func (Random) Selector(c Candidates) (selection.Selector, error) {
	if c.Weights != nil {
		return selection.NewWeighted(c.Weights, c.Batch, c.Rand)
	}
	return selection.NewRandom(dense.Rows(c.Rows), c.Batch, c.Rand)
}

// Balanced is selection.NewBalanced.
type Balanced struct {
	Pool int `toml:"pool" range:"[0,30000]" help:"rows that are split into batches together; 0 is five batches, but at least 2000"`
}

// Name returns "balanced".
func (Balanced) Name() string { return "balanced" }

// Selector builds it.
func (b Balanced) Selector(c Candidates) (selection.Selector, error) {
	pools, err := c.pools(b.Pool)
	if err != nil {
		return nil, err
	}
	return selection.NewBalanced(pools, c.Rand)
}

// Greedy is selection.NewMatching with the greedy maximiser.
type Greedy struct {
	Pool int `toml:"pool" range:"[0,30000]" help:"candidates drawn for each step; 0 is three to ten batches"`
}

// Name returns "greedy".
func (Greedy) Name() string { return "greedy" }

// Selector builds it.
func (g Greedy) Selector(c Candidates) (selection.Selector, error) {
	return c.matching(g.Name(), g.Pool, new(selection.Greedy))
}

// SemiGradient is selection.NewMatching with the semi-gradient maximiser.
type SemiGradient struct {
	Pool   int `toml:"pool" range:"[0,30000]" help:"candidates drawn for each step; 0 is three to ten batches"`
	Rounds int `toml:"rounds" range:"[1,inf)" help:"the most rounds in a step"`
}

// Name returns "semigradient".
func (SemiGradient) Name() string { return "semigradient" }

// Selector builds it.
func (s SemiGradient) Selector(c Candidates) (selection.Selector, error) {
	return c.matching(s.Name(), s.Pool, &selection.SemiGradient{Rounds: s.Rounds})
}
