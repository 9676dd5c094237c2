package mixture_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers/mixture"
)

var tableCategories = []int{2, 3}

// table draws rows of two groups: d numbers, which may be none, and two categories that lean each group's way.
func table(n, d int) *tensor.Dense {
	rng, x := seeded(), dense.New(tensor.Float64, n, d+5)
	for i := range n {
		row, group := dense.Matrix[float64](x).Row(i), i%2
		for j := range d {
			row[j] = 4*float64(group) + rng.NormFloat64() + row[0]/2
		}
		first, second := group, 2*group
		if rng.Float64() < 0.2 {
			first = 1 - group
		}
		if rng.Float64() < 0.3 {
			second = rng.IntN(3)
		}
		row[d+first], row[d+2+second] = 1, 1
	}
	return x
}

func startedOnTable(form mixture.Form, k int, x *tensor.Dense) *mixture.Mixture {
	m := must(mixture.NewMixed(form, x.Dtype(), k, mixture.Columns{Numbers: dense.Width(x) - 5, Categories: tableCategories}))
	if err := m.Start(x, nil, mixture.KMeans, seeded()); err != nil {
		panic(err)
	}
	return m
}

func fittedToTable(t *testing.T, form mixture.Form, k int, x *tensor.Dense) *mixture.Mixture {
	m := startedOnTable(form, k, x)
	neverRises(t, string(form), iterate(t, must(m.NewEM(graph.Native, mixture.DefaultPrior())), x, nil, 15), 1e-12)
	return m
}

func TestOneComponentCountsTheCategories(t *testing.T) {
	x := dense.Wrap([]float64{1, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 1, 0}, 3, 5)
	m := fittedToTable(t, mixture.Full, 1, x)
	want := []float64{2.5 / 4, 1.5 / 4, (1 + 1./3) / 4, (2 + 1./3) / 4, 1. / 3 / 4}
	if got := must(m.Gaussians(nil)).Means.Float64s(); !floats.EqualApprox(got, want, 1e-14) || m.FreeParameters() != 3 {
		t.Errorf("the probabilities are %v, want %v; or %d parameters are not 3", got, want, m.FreeParameters())
	}
	// The second category is the last one, then unseen, then a gap.
	rows := dense.Wrap([]float64{1, 0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0}, 3, 5)
	gaps := dense.Wrap([]float64{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1}, 3, 5)
	scores := []float64{math.Log(want[0] * want[4]), math.Log(want[0] * 0.5 / 4), math.Log(want[0])}
	if got := observedLogDensity(m, rows, gaps); !floats.EqualApprox(got, scores, 1e-14) {
		t.Errorf("the scores are %v, want %v", got, scores)
	}
}

// Summing a category out, or leaving it as a gap, must give the same; and the shares of that sum are what Impute gives.
func TestAMissingCategoryIsSummedOut(t *testing.T) {
	for _, d := range []int{0, 2} {
		for _, form := range forms {
			m, row := fittedToTable(t, form, 3, table(120, d)), table(1, d).Float64s()
			var each []float64
			for j := range 3 {
				clear(row[d+2:])
				row[d+2+j] = 1
				each = append(each, logDensity(m, dense.Wrap(row, 1, d+5))...)
			}
			x, gaps := dense.Wrap(row, 1, d+5), dense.Wrap(append(make([]float64, d+2), 1, 1, 1), 1, d+5)
			total, filled := floats.LogSumExp(each), must(m.Impute(x, gaps, nil)).Float64s()
			for j := range each {
				each[j] = math.Exp(each[j] - total)
			}
			if got := observedLogDensity(m, x, gaps)[0]; math.Abs(got-total) > 1e-10 || !floats.EqualApprox(filled[d+2:], each, 1e-10) {
				t.Errorf("%s, %d numbers: %v and %v, want %v and %v", form, d, got, filled[d+2:], total, each)
			}

			// An unseen category costs the same with a gap beside it as without.
			clear(row[d : d+2])
			unseen := observedLogDensity(m, x, gaps)[0]
			copy(gaps.Float64s()[d:], []float64{1, 1})
			if cost := unseen - observedLogDensity(m, x, gaps)[0]; math.Abs(cost-math.Log(0.5/121)) > 1e-10 {
				t.Errorf("%s, %d numbers: an unseen category adds %v", form, d, cost)
			}
		}
	}
}

func TestEveryWayToDrawHasTheMixturesMoments(t *testing.T) {
	const n = 20_000
	for _, d := range []int{0, 2} {
		m, rng := fittedToTable(t, mixture.Full, 2, table(300, d)), seeded()
		basis := dense.Generate(tensor.Float64, rng.NormFloat64, d+5, 1)
		g := must(m.Gaussians(basis))
		mean, variance := stat.Mean(g.Means.Float64s(), g.Weights.Float64s()), stat.Mean(g.Covariances.Float64s(), g.Weights.Float64s())
		variance += stat.PopVariance(g.Means.Float64s(), g.Weights.Float64s())
		x, gaps := punched(must(m.Sample(n, rng)), 0.5, tableCategories...)
		for how, rows := range map[string]*tensor.Dense{
			"Sample": must(m.Sample(n, rng)),
			"Draw":   must(graph.MapRows(graph.Options{}, nil, dense.Generate(tensor.Float64, rng.NormFloat64, n, d+3), m.Draw)),
			"Impute": must(m.Impute(x, gaps, rng)),
		} {
			var along []float64
			for row := range slices.Chunk(rows.Float64s(), d+5) {
				along = append(along, floats.Dot(row, basis.Float64s()))
				if floats.Sum(row[d:]) != 2 || floats.Max(row[d:d+2]) != 1 || floats.Max(row[d+2:]) != 1 {
					t.Fatalf("%s gives %v", how, row)
				}
			}
			gotMean, gotVariance := stat.MeanVariance(along, nil)
			if math.Abs(gotMean-mean) > 0.03*math.Sqrt(variance) || math.Abs(gotVariance/variance-1) > 0.04 {
				t.Errorf("%s, %d numbers: %v and %v, want %v and %v", how, d, gotMean, gotVariance, mean, variance)
			}
		}
	}
}

func TestCategoriesInTheLossAndInRecall(t *testing.T) {
	for _, d := range []int{0, 2} {
		for _, prior := range []mixture.Prior{{}, mixture.DefaultPrior()} {
			x := table(200, d)
			m := fittedToTable(t, mixture.Full, 2, x)
			em := must(m.NewEM(graph.Native, prior))
			iterate(t, em, x, nil, 1)
			before := logDensity(m, x)
			if err := errors.Join(em.Recall(200), em.Maximize()); err != nil || !floats.EqualApprox(before, logDensity(m, x), 1e-9) {
				t.Errorf("%d numbers: %v, or Recall moves the density", d, err)
			}
			losses := must(graph.MapRows(graph.Options{}, nil, x, func(x *graph.Node) *graph.Node { return m.Loss(x, prior, 200) }))
			if got, want := stat.Mean(losses.Float64s(), nil), must(em.Step(x, nil)); math.Abs(got-want) > 1e-12 {
				t.Errorf("%d numbers: the graph's loss is %v, and EM's %v", d, got, want)
			}
		}
	}
}

// Three components, one on each of three equally common whole numbers, are worth no more than one over all of them.
func TestAComponentGainsNothingOnOneWholeNumber(t *testing.T) {
	x := dense.Wrap(slices.Repeat([]float64{2007, 2008, 2009}, 100), 300, 1)
	gain := func(steps []float64) (sum float64) {
		for k, sign := range map[int]float64{1: 1, 3: -1} {
			m := must(mixture.NewMixed(mixture.Full, tensor.Float64, k, mixture.Columns{Numbers: 1, Steps: steps}))
			if err := m.Start(x, nil, mixture.KMeans, seeded()); err != nil {
				t.Fatal(err)
			}
			iterate(t, must(m.NewEM(graph.Native, mixture.DefaultPrior())), x, nil, 30)
			sum += sign * stat.Mean(must(m.ObservedLoss(x, nil, mixture.DefaultPrior(), math.Inf(1))), nil)
		}
		return sum
	}
	if given, found, without := gain([]float64{1}), gain([]float64{0}), gain(nil); math.Abs(given) > 0.03 || math.Abs(found) > 0.03 || without < 3 {
		t.Errorf("three components gain %v nats a row with the step, %v if it must be found, and %v without", given, found, without)
	}
}

// One run of k-means often leaves two of eight groups to one centre, and splits another.
func TestTheBestOfSeveralKMeansFindsEveryGroup(t *testing.T) {
	rng, z := seeded(), dense.New(tensor.Float64, 320, 8)
	for i := range z.Float64s() {
		z.Float64s()[i] = 0.2 * rng.NormFloat64()
	}
	for i := range 320 {
		z.Float64s()[8*i+i%8]++
	}
	misses := func(label mixture.Labeller) (n int) {
		for range 30 {
			counts := make([]float64, 8)
			for _, k := range label(z, nil, 8, rng) {
				counts[k]++
			}
			if floats.Max(counts) > 60 {
				n++
			}
		}
		return n
	}
	if one, best := misses(mixture.KMeans), misses(mixture.BestKMeans(5)); one < 3 || best > 0 {
		t.Errorf("one run misses %d times in 30, and the best of five %d", one, best)
	}
}
