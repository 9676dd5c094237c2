package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ranks"
	"github.com/reef/reef/internal/settings"
)

// A wire is one rank's end of a transport among goroutines. links[i][j] leads from rank i to rank j.
type wire struct {
	rank  int
	links [][]chan []float64
}

func (w wire) Rank() int { return w.rank }
func (w wire) Size() int { return len(w.links) }
func (wire) Close()      {}

func (w wire) Sum64(items []float64) {
	for _, link := range w.links[w.rank] {
		link <- slices.Clone(items)
	}
	clear(items)
	for _, from := range w.links {
		for i, v := range <-from[w.rank] {
			items[i] += v
		}
	}
}

func (w wire) Sum32(items []float32) {
	t := dense.Wrap(items, len(items))
	wide := dense.Float64s(t)
	w.Sum64(wide)
	dense.Write(t, 0, wide)
}

// onThree runs work as three ranks, and returns the error with which each leaves.
func onThree(work func(g *ranks.Group) error) []error {
	links := make([][]chan []float64, 3)
	for i := range links {
		for range links {
			links[i] = append(links[i], make(chan []float64, 1))
		}
	}
	errs := make([]error, len(links))
	var all sync.WaitGroup
	for rank := range links {
		all.Go(func() {
			g := ranks.New(wire{rank, links})
			errs[rank] = g.Leave(work(g))
		})
	}
	all.Wait()
	return errs
}

func TestEveryRankGetsTheSumsAndTheValuesOfAll(t *testing.T) {
	err := errors.Join(onThree(func(g *ranks.Group) error {
		covered := make([]float32, 7)
		from, to := g.Span(len(covered))
		for i := from; i < to; i++ {
			covered[i]++
		}
		if err := g.Sum(dense.Wrap(covered, len(covered))); err != nil || slices.Min(covered) != 1 || slices.Max(covered) != 1 {
			return fmt.Errorf("the spans cover %v: %w", covered, err)
		}
		words, err := ranks.Gather(g, strings.Repeat("é", g.Rank()))
		if err != nil || !slices.Equal(words, []string{"", "é", "éé"}) {
			return fmt.Errorf("gathered %q: %w", words, err)
		}
		if odd, err := ranks.Differs(g, g.Rank() == 2); err != nil || odd != 2 {
			return fmt.Errorf("rank %d differs: %w", odd, err)
		}
		return nil
	})...)
	if err != nil {
		t.Error(err)
	}
}

func TestAFaultOnOneRankReachesThoseThatWaitForASum(t *testing.T) {
	for _, fault := range []error{context.Canceled, dense.ErrNonFinite, settings.Errorf("data.path", "no such file")} {
		errs := onThree(func(g *ranks.Group) error {
			if g.Rank() == 1 {
				return fault
			}
			return ranks.Sum(g, []float64{1, 2})
		})
		for rank, err := range errs {
			mistake, _ := errors.AsType[*settings.Error](err)
			if !errors.Is(err, fault) && (mistake == nil || mistake.Key != "data.path") {
				t.Errorf("rank %d got %v, want %v", rank, err, fault)
			}
		}
	}
}

func TestSumsOfOtherLengthsAreRefused(t *testing.T) {
	for rank, err := range onThree(func(g *ranks.Group) error { return ranks.Sum(g, make([]float64, 1+g.Rank())) }) {
		if err == nil || !strings.Contains(err.Error(), "out of step") {
			t.Errorf("rank %d got %v", rank, err)
		}
	}
}

func TestANilGroupIsOneProcess(t *testing.T) {
	var g *ranks.Group
	items := []float64{3}
	from, to := g.Span(5)
	if err := ranks.Sum(g, items); err != nil || items[0] != 3 || from != 0 || to != 5 || ranks.World() != nil || ranks.Follower() {
		t.Errorf("the sum is %v and the span %d to %d: %v", items, from, to, err)
	}
}
