package builtin_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/experiments/flowmatch"
	"github.com/reef/reef/experiments/glow"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/experiments/gmmn"
	"github.com/reef/reef/experiments/mdn"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/onnxtest"
)

// customers writes a table in which the plan decides the age, most claims are 0, and a tenth of the heights are missing.
func customers(t *testing.T) string {
	rng, text := rand.New(rand.NewPCG(1, 2)), "plan,region,claims,height,age\n"
	for range 600 {
		plan, claims, height := rng.IntN(4)/3, 0, fmt.Sprintf("%.2f", 1.7+0.1*rng.NormFloat64())
		if rng.Float64() < 0.2 {
			claims = int(math.Exp(6 + rng.NormFloat64()))
		}
		if rng.Float64() < 0.1 {
			height = "NA"
		}
		text += fmt.Sprintf("%s,%c,%d,%s,%d\n", []string{"basic", "senior"}[plan], "NSW"[rng.IntN(3)], claims, height, 30+40*plan+rng.IntN(10))
	}
	path := filepath.Join(t.TempDir(), "customers.csv")
	must(0, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// fromStarter trains what "reef init" writes, under a change, and opens the stored run.
func fromStarter(t *testing.T, kind experiments.Kind, change func(c *experiments.Config)) *experiments.Run {
	c := experiments.NewConfig(kind)
	c.Data.Path = customers(t)
	c, _, err := experiments.Starter(c)
	must(0, err)
	change(&c)
	dir := filepath.Join(t.TempDir(), "run")
	must(experiments.Train(t.Context(), c, experiments.Options{Dir: dir}))
	return must(experiments.Open(dir, builtin.Registry()))
}

func smallKinds() []experiments.Kind {
	flow, generator, coupled := flowmatch.Default(), gmmn.Default(), glow.Default()
	flow.Hidden, generator.Hidden, coupled.Depth, coupled.Width = []int{64, 64}, []int{32, 64}, 2, 32
	return []experiments.Kind{flow, generator, coupled, gmm.Default()}
}

func TestSamplesOfATableAreInItsOwnTerms(t *testing.T) {
	for _, kind := range smallKinds() {
		t.Run(kind.Name(), func(t *testing.T) {
			run := fromStarter(t, kind, func(c *experiments.Config) { c.Train.Steps, c.Train.Batch = min(c.Train.Steps, 600), 128 })
			rows := dense.Mat(must(run.Sample(1000, rand.New(rand.NewPCG(3, 4)))))
			share := func(of func(row []float64) bool) (sum float64) {
				for i := range 1000 {
					if of(rows.RawRowView(i)) {
						sum += 0.001
					}
				}
				return sum
			}
			gaps := 0.1
			if run.Config.Data.Gaps != data.MarkGaps {
				gaps = 0
			}
			for name, s := range map[string]struct{ got, want, within float64 }{
				"seniors":         {share(func(r []float64) bool { return r[0] == 1 }), 0.25, 0.07},
				"wrong ages":      {share(func(r []float64) bool { return (r[0] == 1) != (r[4] > 55) }), 0, 0.2}, // 0.375 if independent
				"no claims":       {share(func(r []float64) bool { return r[2] == 0 }), 0.8, 0.08},
				"gaps":            {share(func(r []float64) bool { return math.IsNaN(r[3]) }), gaps, 0.06},
				"impossible rows": {share(func(r []float64) bool { return r[2] < 0 || r[4] > 79 || r[4] != math.Round(r[4]) }), 0, 0},
			} {
				if math.Abs(s.got-s.want) > s.within {
					t.Errorf("the share of %s is %.3f, want %v", name, s.got, s.want)
				}
			}
		})
	}
}

func TestSamplesGivenACategory(t *testing.T) {
	for _, kind := range []experiments.Kind{mdn.Default(), gmm.Default()} {
		run := fromStarter(t, kind, func(c *experiments.Config) { c.Train.Steps = min(c.Train.Steps, 300) })
		path := filepath.Join(t.TempDir(), "given.csv")
		must(0, os.WriteFile(path, []byte("height,claims,region,plan\nNA,0,S,senior\n"), 0o666))
		rows := dense.Mat(must(run.SampleGiven(must(run.ReadInputs(path)), 200, rand.New(rand.NewPCG(3, 4)))))
		if age := stat.Mean(mat.Col(nil, 4, rows), nil); math.Abs(age-74.5) > 2 || !slices.Equal(rows.RawRowView(199)[:3], []float64{1, 1, 0}) {
			t.Errorf("%s: seniors are %v years old, as in %v", kind.Name(), age, rows.RawRowView(199))
		}
	}
}

func TestONNXRuntimeReproducesTypedTables(t *testing.T) {
	runtime := onnxtest.Start(t)
	for _, kind := range append(smallKinds(), mdn.Default()) {
		run := fromStarter(t, kind, func(c *experiments.Config) {
			c.Dtype, c.Train.Steps = "float64", 5
			if flow, ok := c.Model.(flowmatch.Config); ok {
				flow.Steps = 2
				c.Model = flow
			}
		})
		inputs := sampleInputs(run, tensor.Float64, 50)
		rows := fromNoise(run, inputs)
		difference := onnxtest.Difference(must(runtime.Run(written(run.WriteSampleONNX), inputs...)).Tensors[0], rows)
		if _, ok := run.Model.(experiments.Density); ok && !run.Space.Transform.Reduced() {
			scores := dense.Wrap(must(run.Score(rows)).LogDensity, 50)
			difference = max(difference, onnxtest.Difference(must(runtime.Run(written(run.WriteScoreONNX), rows)).Tensors[0], scores))
		}
		if difference > 1e-6 {
			t.Errorf("%s differs by %v", kind.Name(), difference)
		}
	}
}
