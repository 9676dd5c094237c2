package builtin_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/internal/dense"
)

// answer is all that a run says to request i: samples and, if it has a density, scores.
func answer(run *experiments.Run, rows *tensor.Dense, i int) []float64 {
	n := 1 + i%3*7
	items := must(run.Sample(n, rand.New(rand.NewPCG(uint64(i), 0)))).Float64s()
	if _, ok := run.Model.(experiments.Density); !ok {
		return items
	}
	scores := must(run.Score(dense.Strip(rows, i, i+n)))
	return slices.Concat(items, scores.LogDensity, scores.Probability)
}

func TestGoroutinesThatShareARunGetTheAnswersOfOneAlone(t *testing.T) {
	for _, name := range []string{"gmm full", "gmm plu", "gmmn of codes", "glow", "mdn", "vae", "centroids"} {
		run, rows := trained(t, served[name]...)
		got := make([][]float64, 48)
		var requests sync.WaitGroup
		for i := range got {
			requests.Go(func() { got[i] = answer(run, rows, i) })
		}
		requests.Wait()
		for i := range got {
			if !slices.Equal(got[i], answer(run, rows, i)) {
				t.Errorf("%s: request %d got another answer in company", name, i)
			}
		}
	}
}

// Run it with -cpu 1,2,… to see how it scales.
func BenchmarkServe(b *testing.B) {
	for _, name := range []string{"gmm full", "gmmn of codes", "glow", "mdn"} {
		run, rows := trained(b, served[name]...)
		for _, n := range []int{1, 64} {
			b.Run(fmt.Sprintf("%s/sample %d", name, n), func(b *testing.B) {
				b.RunParallel(func(requests *testing.PB) {
					for rng := rand.New(rand.NewPCG(1, 2)); requests.Next(); {
						must(run.Sample(n, rng))
					}
				})
			})
			if _, ok := run.Model.(experiments.Density); !ok {
				continue
			}
			b.Run(fmt.Sprintf("%s/score %d", name, n), func(b *testing.B) {
				b.RunParallel(func(requests *testing.PB) {
					for x := dense.Strip(rows, 0, n); requests.Next(); {
						must(run.Score(x))
					}
				})
			})
		}
	}
}
