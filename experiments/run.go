package experiments

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/site"
	"github.com/reef/reef/internal/stream"
	"github.com/reef/reef/layers"
)

// A Run is a model with all that it needs to be used: no training data.
// Many goroutines may score and sample with it at once, each with a random source of its own, while none changes its parameters.
type Run struct {
	Config  Config
	Model   Model
	Space   data.Space
	Summary Summary
	Dir     string // empty for a run that is kept only in memory

	setup    Setup
	preview  *tensor.Dense // some training rows, in the model's space
	digests  digests
	views    map[*graph.Param]*graph.Function // see valueOf
	compiled *compiled

	// Open notes whether its overrides name other data, for Evaluate.
	otherData, otherTest bool
}

func newRun(c Config, space data.Space, preview *tensor.Dense) (*Run, error) {
	setup := Setup{Init: layers.Init{Dtype: c.dtype(), Rand: stream.Named(c.Seed, "parameters")}, Width: space.Transform.Width(), Space: space, Engine: c.Engine, usesClasses: new(bool)}
	if !space.Transform.Rotated() {
		setup.Image = space.Image
	}
	model, err := c.Model.Build(setup)
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, p := range model.Params() {
		if _, err := dense.Plain(p.Value); err != nil {
			return nil, fmt.Errorf("parameter %s of the %s model: %w", p.Name, c.Model.Name(), err)
		}
		if named[p.Name] {
			return nil, fmt.Errorf("the %s model lists two parameters named %q; give each its own name, and list a shared one once", c.Model.Name(), p.Name)
		}
		named[p.Name] = true
	}
	return &Run{Config: c, Model: model, Space: space, setup: setup, compiled: compile(setup, model), views: map[*graph.Param]*graph.Function{}, preview: dense.As(c.dtype(), preview)}, c.constrain(model.Params())
}

// checkClasses refuses rows without a known class, if the model needs one.
func (r *Run) checkClasses(set *data.Set) error {
	if !*r.setup.usesClasses {
		return nil
	}
	return set.CheckClasses()
}

// tensors returns the parameters' own tensors, by name.
func (r *Run) tensors() map[string]*tensor.Dense {
	tensors := map[string]*tensor.Dense{}
	for _, p := range r.Model.Params() {
		tensors[p.Name] = p.Value
	}
	return tensors
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// Scores has one item for each scored row.
type Scores struct {
	// LogDensity is in the data's own units or, after PCA, in the model's space.
	LogDensity []float64
	// Component is the likeliest component, and Probability its posterior. Both are nil unless the model is a Clustering.
	Component   []int
	Probability []float64
	// Posteriors is the probability of every component, N×K in float64, likewise.
	Posteriors *tensor.Dense
}

// Score evaluates the density at rows in the data's own units.
func (r *Run) Score(x *tensor.Dense) (Scores, error) { return r.score(x, 0) }

// score counts its rows, in a message, after the given number.
func (r *Run) score(x *tensor.Dense, before int) (s Scores, err error) {
	defer site.Recover(&err)
	if _, err := r.density(); err != nil {
		return s, err
	}
	z, err := r.Space.Transform.Apply(x, r.Config.dtype())
	if err != nil {
		return s, err
	}
	formulas := r.formulas()
	logDensities, err := scoreRows(formulas.logDensity, z)
	if err != nil {
		return s, err
	}
	s.LogDensity = dense.Float64s(logDensities)
	floats.AddConst(r.Space.Transform.LogJacobian(), s.LogDensity)
	far := slices.IndexFunc(s.LogDensity, func(v float64) bool { return !dense.Finite(v) })
	if far >= 0 {
		return s, fmt.Errorf("row %d lies too far from the training data to score in %s; mend or remove it", before+far+1, r.Config.Dtype)
	}
	if formulas.posteriors == nil {
		return s, nil
	}
	posteriors, err := scoreRows(formulas.posteriors, z)
	if err != nil {
		return s, err
	}
	s.Posteriors = dense.As(tensor.Float64, posteriors)
	for row := range slices.Chunk(s.Posteriors.Float64s(), dense.Width(posteriors)) {
		s.Component, s.Probability = append(s.Component, floats.MaxIdx(row)), append(s.Probability, floats.Max(row))
	}
	return s, nil
}

// ScoreFile is Score on a file of any size, or for "-" on the standard input, a block of rows at
// a time. It is read as the training file was, and its label column may be absent. From a pipe, rows are scored as they arrive.
func (r *Run) ScoreFile(path string, visit func(Scores) error) error {
	if _, err := r.density(); err != nil {
		return err
	}
	done := 0
	return r.Space.Scan(r.Config.Data, path, func(rows *tensor.Dense) error {
		scores, err := r.score(rows, done)
		if err != nil {
			return err
		}
		done += dense.Rows(rows)
		return visit(scores)
	})
}

func (r *Run) density() (Density, error) {
	if density, ok := r.Model.(Density); ok {
		return density, nil
	}
	return nil, fmt.Errorf("a %s model has no density to score with; \"reef eval RUN data.test_path=FILE\" compares its samples with a file", r.Config.Model.Name())
}

// Export returns the model as named arrays: its parameters, unless it is an Exporter.
func (r *Run) Export() (_ map[string]*tensor.Dense, err error) {
	defer site.Recover(&err)
	if e, ok := r.Model.(Exporter); ok {
		return e.Export(r.Space.Transform)
	}
	arrays := map[string]*tensor.Dense{}
	for _, p := range r.Model.Params() {
		if arrays[p.Name], err = r.valueOf(p); err != nil {
			return nil, err
		}
	}
	return cloneAll(arrays), nil
}

func cloneAll(tensors map[string]*tensor.Dense) map[string]*tensor.Dense {
	clones := map[string]*tensor.Dense{}
	for name, t := range tensors {
		clones[name] = dense.Clone(t)
	}
	return clones
}
