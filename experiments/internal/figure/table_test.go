package figure

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/dense"
)

func TestAdjustedRandMatchesScikitLearn(t *testing.T) {
	for _, c := range []struct {
		a, b []int
		want float64
	}{
		{[]int{0, 0, 1, 1}, []int{5, 5, 2, 2}, 1},
		{[]int{0, 0, 1, 1}, []int{0, 1, 0, 1}, -0.5},
		{[]int{0, 0, 0, 0}, []int{0, 1, 2, 3}, 0},
		{[]int{0, 0, 0}, []int{1, 1, 1}, 1},
		{[]int{0, 0, 0, 1, 1, 1, 2, 2, 2, 2}, []int{0, 0, 1, 1, 1, 1, 0, 2, 2, 2}, 0.4318181818181818},
	} {
		if got := adjustedRand(c.a, c.b); !(math.Abs(got-c.want) < 1e-12) {
			t.Errorf("%v and %v: got %v, want %v", c.a, c.b, got, c.want)
		}
	}
}

func TestEvenValuesGiveAnEvenHistogram(t *testing.T) {
	for decimals, unit := range []float64{1, 10, 100} {
		var values []float64
		for i := range 100 {
			values = append(values, float64(i-17)/unit)
		}
		edges, bin := bins(decimals, values, append(values, 1e300))
		each := make([]int, len(edges)-1)
		for _, v := range values {
			each[bin(v)]++
			if v < edges[bin(v)] || v > edges[bin(v)+1] {
				t.Fatalf("%v is not in its bin", v)
			}
		}
		if !slices.Equal(each, slices.Repeat([]int{4}, 25)) || bin(1e300) < len(each) {
			t.Errorf("%d decimals: the counts are %v", decimals, each)
		}
	}
}

// table has a number, a category and a constant.
func table() Model {
	nan := math.NaN()
	var m Model
	m.Space.Schema = data.Schema{Width: 3, Columns: []string{"n", "kind", "same"}, Classes: []string{"x", "y"}, Fields: []data.Field{{Gaps: 0.2}, {Categories: []string{"a", "b"}}, {Decimals: -1}}}
	m.Rows, m.Labels = dense.Wrap([]float64{1, 0, 7, 2, 1, 7, nan, 1, 7, 5, 1, 7, 6, nan, 7}, 5, 3), []int{0, 0, 0, 1, 0}
	m.Cluster = func(*tensor.Dense) ([]int, int, error) { return []int{2, 2, 2, 0, 0}, 3, nil }
	m.Sample = func(n int) (*tensor.Dense, error) {
		return dense.Wrap(slices.Repeat([]float64{1, 0, 7, nan, 0, 7, 99, 0, 7, 2, 1, 7}, n/4), n, 3), nil
	}
	m.Copies = Copies{Train: 5, Samples: 200, SampleCopies: 50, HeldOut: 10, HeldOutCopies: 1}
	return m
}

func TestTheSectionsOfATable(t *testing.T) {
	m := table()
	all, err := SectionsOf(m)
	if err != nil || len(all) != 3 {
		t.Fatal(all, err)
	}
	samples, _ := m.Sample(4)
	kinds := m.newTally(1, m.Rows, []string{"", ""}, m.Rows, samples)
	for want, got := range map[string]string{
		"[[2 3 60.0% 1.50 b (67%) 7] [0 2 40.0% 5.50 b (100%) 7] [all 5 100.0% 3.50 b (75%) 7]]": fmt.Sprint(all[0].Tables[0].Rows),
		"[[2 3 0] [0 1 1]]": fmt.Sprint(all[0].Tables[1].Rows),
		"[{among 200 samples 25.0%} {among 10 held-out rows 10.0%}]":                            fmt.Sprint(all[1].Facts),
		"Gaps: 20.0% of the file, and 25.0% of the samples. Out of view: 33.3% of the samples.": all[2].Figures[0].Caption,
		"[b a] [{ [75 25]} { [25 75]}]":                                                         fmt.Sprint(kinds.names, kinds.sets),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for _, f := range append(all[0].Figures, all[2].Figures...) {
		var svg strings.Builder
		if err := f.Drawing.Encode(&svg, "svg"); err != nil || strings.Contains(svg.String(), "NaN") {
			t.Errorf("%s holds NaN, or fails: %v", f.Name, err)
		}
	}
}

func TestAWideTableShowsTheColumnsThatDifferMost(t *testing.T) {
	const width = 100
	var m Model
	m.Space.Width, m.Rows = width, dense.New(tensor.Float64, 5, width)
	m.Sample = func(n int) (*tensor.Dense, error) {
		samples := dense.New(tensor.Float64, n, width)
		samples.Float64s()[77] = 1
		return samples, nil
	}
	s, err := columns(m)
	if err != nil || len(s.Figures) != maxColumns || s.Figures[0].Title != "x77" {
		t.Errorf("got %v, %v", s, err)
	}
}
