package experiments_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/riemann"
)

// streamed is a run on three shards, whose column id counts from 0 to 2999. The second has its columns swapped.
func streamed(t *testing.T) experiments.Config {
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for shard, ids := range [][2]int{{0, 1500}, {1500, 1507}, {1507, 3000}} {
		format := []string{"%v,%v\n", "%[2]v,%[1]v\n"}[shard%2]
		lines := []string{fmt.Sprintf(format, "id", "x")}
		for id := ids[0]; id < ids[1]; id++ {
			lines = append(lines, fmt.Sprintf(format, id, rng.NormFloat64()))
		}
		write(t, filepath.Join(dir, fmt.Sprint(shard, ".csv")), strings.Join(lines, ""))
	}
	c := experiments.NewConfig(gmm.Default())
	c.Data.Path, c.Data.Stream, c.Data.Buffer, c.Data.Split, c.Train.Batch = filepath.Join(dir, "*.csv"), true, 500, []float64{0.8, 0.2}, 70
	return c
}

func ids(values []float64) (first []int) {
	for row := range slices.Chunk(values, 2) {
		first = append(first, int(row[0]))
	}
	return first
}

func TestAStreamedEpochUsesEachTrainingRowOnce(t *testing.T) {
	c := streamed(t)
	c.Data.Whiten = false
	e := must(experiments.Prepare(c))
	batches, test := must(e.Batches("fit", experiments.Feed{Rows: e.Data.Train})), ids(e.Data.Test.Float64s())
	var epochs [2][]int
	for step := range 2 * batches.PerEpoch {
		epochs[step/batches.PerEpoch] = append(epochs[step/batches.PerEpoch], ids(must(batches.At(step)).Float64s())...)
	}
	for _, seen := range epochs {
		if all := slices.Sorted(slices.Values(slices.Concat(seen, test))); len(all) != 3000 || len(slices.Compact(all)) != 3000 || slices.IsSorted(seen[:70]) {
			t.Errorf("an epoch has %d rows and the test part %d, or they are not shuffled", len(seen), len(test))
		}
	}
	if again := ids(must(batches.At(20)).Float64s()); slices.Equal(epochs[0], epochs[1]) || len(test) < 530 || len(test) > 670 || !slices.Equal(again, epochs[0][1400:1470]) {
		t.Errorf("the epochs are equal, the %d test rows are no fifth, or an earlier step differs", len(test))
	}

	write(t, strings.Replace(c.Data.Path, "*", "1", 1), "x,id\n0,1500\n")
	var err error
	for step := 2 * batches.PerEpoch; step < 3*batches.PerEpoch && err == nil; step++ {
		_, err = batches.At(step)
	}
	if err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("a shard that shrinks gives %v", err)
	}
}

func TestAStreamIsWhitenedAsRowsInMemoryAre(t *testing.T) {
	c := streamed(t)
	c.Data.Shuffle = false
	fromDisk := must(experiments.Prepare(c)).Data
	c.Data.Stream = false
	inMemory := must(experiments.Prepare(c)).Data
	if fromDisk.Stream.Rows != 2400 || !floats.EqualApprox(fromDisk.Test.Float64s(), inMemory.Test.Float64s(), 1e-12) {
		t.Errorf("%d rows train, or the test rows differ", fromDisk.Stream.Rows)
	}
}

func TestWeightsCountInTrainingAndInMetrics(t *testing.T) {
	kind, rng := gmm.Default(), rand.New(rand.NewPCG(1, 2))
	kind.Components = 1
	var rows, xs, weights []float64
	for i := range 900 { // around 0 with the weight 3, around 4 with 1, and around 8 with none
		x, weight := float64(4*(i%3))+0.1*rng.NormFloat64(), []float64{3, 1, 0}[i%3]
		rows, xs, weights = append(rows, x, weight), append(xs, x), append(weights, weight)
	}
	c := experiments.NewConfig(kind)
	c.Data.Tensor, c.Data.Weight, c.Data.Whiten = dense.Wrap(rows, 900, 2), data.ColumnAt(1), false
	for _, c.Train.Method = range []riemann.Method{riemann.DefaultACClip(), gmm.DefaultEM()} {
		run := must(experiments.Train(t.Context(), c, experiments.Options{}))
		nll := -floats.Dot(must(run.Score(dense.Wrap(xs, 900, 1))).LogDensity, weights) / floats.Sum(weights)
		if mean := dense.At(must(run.Export())["means"], 0); math.Abs(mean-1) > 0.05 || math.Abs(run.Summary.Metrics["train_nll"]-nll) > 1e-12 {
			t.Errorf("the mean is %v, want 1; the metrics are %v, want %v", mean, run.Summary.Metrics, nll)
		}
	}
	c.Selection, c.Train.Method = experiments.Balanced{}, gmm.DefaultOnlineEM()
	if _, err := experiments.Train(t.Context(), c, experiments.Options{}); err == nil || !strings.Contains(err.Error(), "only random batches") {
		t.Errorf("balanced batches give %v", err)
	}
}
