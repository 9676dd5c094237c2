package kernel_test

import (
	"testing"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/selection/kernel"
)

func TestALadderOnRowsThatAreMostlyEqualFollowsThoseThatDiffer(t *testing.T) {
	for _, c := range []struct {
		rows    int
		odd     []int // rows that are 3, where the others are 0
		squared float64
	}{{100, []int{5, 50}, 9}, {5000, []int{1}, 9}} {
		x := make([]float64, c.rows)
		for _, i := range c.odd {
			x[i] = 3
		}
		if k, err := kernel.Gaussian.Ladder(dense.Wrap(x, c.rows, 1)); err != nil || k.Bandwidths[4] != 0.4*c.squared {
			t.Errorf("%+v: got %v, %v", c, k, err)
		}
	}
}
