package selection

import (
	"math"
	"math/rand/v2"
)

// Greedy adds the item of largest gain, again and again (Algorithm 2 of Qi et al.
// 2017). On a monotone submodular function it reaches 1 − 1/e of the best score.
type Greedy struct {
	taken []bool
}

// Maximize lists the picks in the order of picking.
func (g *Greedy) Maximize(f Function, picks []int, _ *rand.Rand) error {
	if err := checkCount(len(picks), f.Len()); err != nil {
		return err
	}
	g.taken = zeroed(g.taken, f.Len())
	f.Reset()
	for i := range picks {
		best := math.Inf(-1)
		for j, taken := range g.taken {
			if taken {
				continue
			}
			gain, err := finiteGain(f, j)
			if err != nil {
				return err
			}
			if gain > best {
				best, picks[i] = gain, j
			}
		}
		g.taken[picks[i]] = true
		f.Add(picks[i])
	}
	return nil
}
