package experiments_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/experiments/gmmn"
	"github.com/reef/reef/experiments/mdn"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/alloctest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/layers/mixture"
	"github.com/reef/reef/riemann"
)

// small is a quick run on 250 rows in memory.
func small(kind experiments.Kind) experiments.Config {
	c := experiments.NewConfig(kind)
	c.Data.Tensor, c.Data.Split = data.Waveform(250, rand.New(rand.NewPCG(1, 2))), []float64{0.6, 0.2, 0.2}
	c.Train.Batch, c.Train.Steps, c.Evaluate.Samples = 64, 12, 100
	if m, ok := kind.(gmm.Config); ok && m.Covariance.Flexible() {
		c.Data.Whiten, c.Train.Method = true, riemann.DefaultACClip()
	}
	return c
}

// flexible is a mixture that small trains by gradients.
func flexible(form mixture.Form) gmm.Config {
	kind := gmm.Default()
	kind.Covariance = form
	return kind
}

func orthogonal() gmm.Config { return flexible(mixture.Orthogonal) }

func flat(run *experiments.Run) (values []float64) {
	for _, p := range run.Model.Params() {
		values = append(values, dense.Float64s(p.Value)...)
	}
	return values
}

func TestWarmStepsAllocateNothing(t *testing.T) {
	configs := []experiments.Config{small(flexible(mixture.Free)), small(flexible(mixture.PLU)), small(orthogonal())}
	accumulating := small(mdn.Default())
	accumulating.Train.Batch, accumulating.Train.Accumulate = 20, 3
	configs = append(configs, accumulating)
	for _, component := range builtin.Registry() {
		c := small(gmmn.Default())
		switch component := component.(type) {
		case experiments.Selection:
			c.Selection = component
		case riemann.Rule:
			c.Train.Method, c.Train.Clip = component, 1e-3
		default:
			continue
		}
		configs = append(configs, c)
	}
	for _, c := range configs {
		stepper, step := must(must(experiments.Prepare(c)).Stages[0].Start()), 0
		// The first call warms up. 25 steps pass short batches, new epochs and a new balanced partition.
		allocations := alloctest.Warm(func() {
			for end := step + 25; step < end; step++ {
				must(stepper.Step(step))
			}
		})
		if allocations > 0 {
			t.Errorf("%s, %s, %s: 25 steps allocate %v times", c.Model.Name(), c.Train.Method.Name(), c.Selection.Name(), allocations)
		}
	}
}

// The compiler reorders sums and the tape does not, so the engines differ by rounding.
func TestThreadsGiveTheSameBitsAndEnginesTheSameModel(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	for _, kind := range []experiments.Kind{gmm.Default(), flexible(mixture.Free), orthogonal(), gmmn.Default()} {
		c := small(kind)
		train := func() []float64 { return flat(must(experiments.Train(t.Context(), c, experiments.Options{}))) }
		want := train()
		c.Threads = 1
		if !slices.Equal(train(), want) {
			t.Errorf("%+v: one thread differs from three", kind)
		}
		c.Dtype = "float64"
		want, c.Engine = train(), graph.Tape
		if gap := floats.Distance(train(), want, math.Inf(1)); !(gap < 1e-9) {
			t.Errorf("%+v: the engines differ by %g", kind, gap)
		}
	}
}

func TestEarlyStoppingKeepsTheBestModel(t *testing.T) {
	c := small(flexible(mixture.Free)) // 21 columns and 150 rows: it soon overfits
	c.Train.Steps, c.Train.Rate, c.Train.Schedule, c.Validate.Every, c.Validate.Patience = 500, 0.01, "constant", 2, 3
	for _, c.Validate.Keep = range []string{"best", "last"} {
		dir := t.TempDir()
		s := must(experiments.Train(t.Context(), c, experiments.Options{Dir: dir})).Summary
		var curve []float64
		for _, row := range must(experiments.ReadLog(dir)) {
			if value, ok := row.Values["validation_nll"]; ok {
				curve = append(curve, value)
			}
		}
		want := map[string]float64{"best": slices.Min(curve), "last": curve[len(curve)-1]}[c.Validate.Keep]
		if best := 2 * (floats.MinIdx(curve) + 1); !s.StoppedEarly || s.BestStep != best || s.Steps != best+6 || s.Metrics["validation_nll"] != want {
			t.Errorf("keep %s: summary %+v after the curve %v", c.Validate.Keep, s, curve)
		}
	}
}

func TestAStoredRunMovesAndWorksWithoutItsData(t *testing.T) {
	root := t.TempDir()
	c, first, moved := small(gmm.Default()), filepath.Join(root, "first"), filepath.Join(root, "moved")
	trained := must(experiments.Train(t.Context(), c, experiments.Options{Dir: first}))
	if err := os.Rename(first, moved); err != nil {
		t.Fatal(err)
	}
	opened := must(experiments.Open(moved, builtin.Registry()))
	if !slices.Equal(must(opened.Score(c.Data.Tensor)).LogDensity, must(trained.Score(c.Data.Tensor)).LogDensity) ||
		!must(opened.Sample(5, rand.New(rand.NewPCG(1, 1)))).Eq(must(trained.Sample(5, rand.New(rand.NewPCG(1, 1))))) ||
		fmt.Sprint(opened.Summary) != fmt.Sprint(trained.Summary) {
		t.Errorf("the opened run differs: %+v, want %+v", opened.Summary, trained.Summary)
	}

	// On other rows, a run that starts from it keeps its space and, before any step, its density.
	next := small(gmm.Default())
	next.Data.Tensor, next.Train.From, next.Train.Steps, next.Train.Epochs = data.Waveform(99, rand.New(rand.NewPCG(3, 4))), moved, 0, 0
	if got := must(experiments.Train(t.Context(), next, experiments.Options{})); !slices.Equal(must(got.Score(c.Data.Tensor)).LogDensity, must(trained.Score(c.Data.Tensor)).LogDensity) {
		t.Error("train.from does not give the stored model")
	}
	fewer := gmm.Default()
	fewer.Components = 3
	next.Model = fewer
	if _, err := experiments.Prepare(next); err == nil || !strings.Contains(err.Error(), "train.from") || !strings.Contains(err.Error(), "not (3, 21") {
		t.Errorf("another model gives %v", err)
	}
}

func TestLoadedWeightsMustLieOnTheirManifoldUnlessTheyAreProjected(t *testing.T) {
	c := small(orthogonal())
	params := must(experiments.Prepare(c)).Model.Params()
	axes := params[slices.IndexFunc(params, func(p *graph.Param) bool { return p.Manifold != nil && p.Manifold.Name() == "rotations" })]
	dense.Scale(axes.Value, axes.Value, 2)
	c.Train.From = filepath.Join(t.TempDir(), "stretched.safetensors")
	if err := layers.Save(c.Train.From, params); err != nil {
		t.Fatal(err)
	}
	c.Constraint.Params = []string{"*logits"}
	if _, err := experiments.Prepare(c); err == nil || !strings.Contains(err.Error(), axes.Name+" does not lie on rotations") {
		t.Errorf("with a constraint on another parameter: %v", err)
	}
	c.Constraint.Params, c.Constraint.Manifold = []string{axes.Name}, riemann.Rotations{}
	if _, err := experiments.Prepare(c); err != nil {
		t.Errorf("with a constraint on the axes: %v", err)
	}
}

func TestCancellingCheckpointsAtThatStep(t *testing.T) {
	c, dir := small(orthogonal()), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	run, err := experiments.Train(ctx, c, experiments.Options{Dir: dir, Progress: func(p experiments.Progress) {
		if _, err := experiments.Resume(ctx, builtin.Registry(), experiments.Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "in use") {
			t.Errorf("a second writer gets %v", err)
		}
		if p.Step == 5 {
			cancel()
		}
	}})
	cancel()
	if !errors.Is(err, context.Canceled) || run.Summary.Status != experiments.Interrupted || *run.Summary.CheckpointStep != 5 {
		t.Fatalf("got %+v, %v", run.Summary, err)
	}
	var steps []int
	resumed := must(experiments.Resume(t.Context(), builtin.Registry(), experiments.Options{
		Dir: dir, Tensor: c.Data.Tensor, Progress: func(p experiments.Progress) { steps = append(steps, p.Step) },
	}))
	if steps[0] != 6 || !slices.Equal(flat(resumed), flat(must(experiments.Train(t.Context(), c, experiments.Options{})))) {
		t.Errorf("resumed with steps %v, or to another result", steps)
	}
}

func TestDivergenceKeepsAFiniteCheckpoint(t *testing.T) {
	c, dir := small(gmm.Default()), t.TempDir()
	c.Train.Method, c.Train.Rate, c.Train.Steps, c.Train.CheckpointSeconds = riemann.SGD{}, 50, 200, 0
	_, err := experiments.Train(t.Context(), c, experiments.Options{Dir: dir})
	run := must(experiments.Open(dir, builtin.Registry()))
	s := run.Summary
	if !errors.Is(err, riemann.ErrNonFinite) || s.Status != experiments.Diverged || !strings.HasPrefix(s.Error, fmt.Sprintf("step %d: ", s.Steps+1)) ||
		!strings.Contains(s.Error, "lower train.rate") || *s.CheckpointStep < 1 || math.IsNaN(floats.Sum(flat(run))) {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestRefusalsComeBeforeAnyFileIsWritten(t *testing.T) {
	for want, change := range map[string]func(c *experiments.Config){
		"selection.mixed_gradient": func(c *experiments.Config) {
			m := experiments.DefaultMatching()
			m.MixedGradient = true
			c.Selection = experiments.Greedy{Matching: m}
		},
		"class_distance needs labels": func(c *experiments.Config) {
			c.Data.Name, c.Data.Tensor, c.Evaluate.Metrics = "", data.Waveform(50, rand.New(rand.NewPCG(1, 2))), []string{"class_distance"}
		},
		"selection.pool":                func(c *experiments.Config) { c.Selection = experiments.Balanced{Pool: 3} },
		`no metric "bpd"; it has: aic`:  func(c *experiments.Config) { c.Evaluate.Metrics = []string{"bpd"} },
		"no validation rows":            func(c *experiments.Config) { c.Data.Split, c.Validate.Patience = nil, 1 },
		"model.kind: nothing is chosen": func(c *experiments.Config) { c.Model = nil },
		"model.components: 0":           func(c *experiments.Config) { c.Model = gmm.Config{} },
		"row 0, column 3":               func(c *experiments.Config) { c.Data.Tensor.Float64s()[3] = math.NaN() },
		"needs 2 held-out rows": func(c *experiments.Config) {
			c.Data.Split, c.Evaluate.Metrics = []float64{0.996, 0.004}, []string{"mmd2"}
		},
		`"w*" matches no parameter; they are u, means`: func(c *experiments.Config) { c.Train.Freeze = []string{"w*"} },
		"every parameter of fit is frozen":             func(c *experiments.Config) { c.Train.Freeze = []string{"*"} },
		"logits cannot lie on stiefel": func(c *experiments.Config) {
			c.Constraint = experiments.ConstraintConfig{Manifold: riemann.Stiefel{}, Params: []string{"logits"}}
		},
		"is not a run folder": func(c *experiments.Config) { c.Train.From = "nowhere" },
	} {
		c, dir := small(flexible(mixture.Free)), filepath.Join(t.TempDir(), "run")
		change(&c)
		_, err := experiments.Train(t.Context(), c, experiments.Options{Dir: dir})
		if _, absent := os.Stat(dir); err == nil || !strings.Contains(err.Error(), want) || absent == nil {
			t.Errorf("got %v, want %q and no folder", err, want)
		}
	}
}

func TestAWarmStartKeepsWhatTheKindFoundInTheFirstData(t *testing.T) {
	c, dir := small(gmmn.Default()), t.TempDir()
	first := must(experiments.Train(t.Context(), c, experiments.Options{Dir: dir})).Config.Model.(gmmn.Config)
	dense.Scale(c.Data.Tensor, c.Data.Tensor, 3) // now past the range that the sigmoid was chosen for
	c.Train.From = dir
	if next := must(experiments.Prepare(c)).Config.Model.(gmmn.Config); next.Output != "sigmoid" || !slices.Equal(next.Bandwidths, first.Bandwidths) {
		t.Errorf("got %+v, want %+v", next, first)
	}
}

func TestFrozenParametersStayAndConstrainedOnesKeepToTheirManifold(t *testing.T) {
	c := small(gmmn.Default())
	c.Train.Freeze, c.Constraint = []string{"generator.0.*"}, experiments.ConstraintConfig{Manifold: riemann.Stiefel{}, Params: []string{"*.1.weight"}}
	before, run := must(experiments.Prepare(c)).Model.Params(), must(experiments.Train(t.Context(), c, experiments.Options{}))
	for i, p := range run.Model.Params() {
		if stayed := p.Value.Eq(before[i].Value); stayed != strings.HasPrefix(p.Name, "generator.0.") {
			t.Errorf("%s stayed: %v", p.Name, stayed)
		}
	}
	if off, ok := run.Summary.Metrics["orthogonality_error"]; !ok || off > 1e-5 {
		t.Errorf("the metrics are %v", run.Summary.Metrics)
	}
}

func TestAColumnOfHugeValuesWithLittleSpreadIsStillDrawn(t *testing.T) {
	c, rng, dir := small(flexible(mixture.Free)), rand.New(rand.NewPCG(1, 2)), t.TempDir()
	var values []float64
	for range 250 {
		values = append(values, 1.7e18+5000*rng.NormFloat64(), rng.NormFloat64()) // fewer distinct values than the plot has cells
	}
	c.Data.Tensor = dense.Wrap(values, 250, 2)
	must(experiments.Train(t.Context(), c, experiments.Options{Dir: dir}))
	must(os.Stat(filepath.Join(dir, "plots", "density.svg")))
}

func TestAParameterThatWouldNotBeSavedIsRefused(t *testing.T) {
	e := must(experiments.Prepare(small(flexible(mixture.Free))))
	stray := &graph.Param{Name: "stray", Value: dense.Wrap([]float64{1})}
	if _, err := e.Descent("fit", []*graph.Param{stray}, nil); err == nil || !strings.Contains(err.Error(), "stray, which the model's Params does not list") {
		t.Errorf("got %v", err)
	}
}
