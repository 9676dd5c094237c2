package experiments

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/site"
)

// Scores has one item for each scored row.
type Scores struct {
	// LogDensity is a density in the data's own units. After PCA or normal scores, it is one in the model's space.
	LogDensity []float64
	// Component is the likeliest component, and Probability its posterior. Both are nil unless the model is a Clustering.
	Component   []int
	Probability []float64
	// Posteriors is the probability of every component, N×K in float64. It too is nil unless the model is a Clustering.
	Posteriors *tensor.Dense
}

// Score evaluates the density at rows in the data's own units.
func (r *Run) Score(x *tensor.Dense) (Scores, error) { return r.score(x, 0) }

// score implements Score. before is the number of rows already scored, so that an error can give a row's number in its file.
func (r *Run) score(x *tensor.Dense, before int) (s Scores, err error) {
	defer site.Recover(&err)
	if _, err := r.density(); err != nil {
		return s, err
	}
	if s.LogDensity, s.Posteriors, err = r.densities(x); err != nil {
		return s, err
	}
	floats.AddConst(r.Space.Transform.LogJacobian(), s.LogDensity)
	far := slices.IndexFunc(s.LogDensity, func(v float64) bool { return !dense.Finite(v) })
	if far >= 0 {
		return s, fmt.Errorf("row %d lies too far from the training data to score in %s; mend or remove it", before+far+1, r.Config.Dtype)
	}
	for i := 0; s.Posteriors != nil && i < len(s.LogDensity); i++ {
		row := dense.Matrix[float64](s.Posteriors).Row(i)
		s.Component, s.Probability = append(s.Component, floats.MaxIdx(row)), append(s.Probability, floats.Max(row))
	}
	return s, nil
}

// densities returns the log-densities of rows, without the transform's log-Jacobian, and the posteriors if the model has any.
func (r *Run) densities(x *tensor.Dense) (_ []float64, posteriors *tensor.Dense, err error) {
	if m, ok := r.Model.(Imputer); ok && r.Space.Transform.KeepsGaps() {
		return r.scoreObserved(m, x)
	}
	z, err := r.Space.Transform.Apply(x, r.Config.dtype())
	if err != nil {
		return nil, nil, err
	}
	formulas := r.formulas()
	logDensities, err := scoreRows(formulas.logDensity, z)
	if err != nil {
		return nil, nil, err
	}
	if formulas.posteriors == nil {
		return dense.Float64s(logDensities), nil, nil
	}
	if posteriors, err = scoreRows(formulas.posteriors, z); err != nil {
		return nil, nil, err
	}
	return dense.Float64s(logDensities), dense.As(tensor.Float64, posteriors), nil
}

// ScoreFile scores a file of any size, or the standard input if path is "-", and calls visit for each block of rows. The
// file is read as the training file was, but its label column may be absent. Rows from a pipe are scored as they arrive.
func (r *Run) ScoreFile(path string, visit func(Scores) error) error {
	return r.ScoreBlocks(path, data.ScanOptions{}, func(_ data.Block, s Scores) error { return visit(s) })
}

// ScoreBlocks is like ScoreFile, but visit also gets the block of rows that was read.
func (r *Run) ScoreBlocks(path string, o data.ScanOptions, visit func(data.Block, Scores) error) error {
	if _, err := r.density(); err != nil {
		return err
	}
	done := 0
	return r.Space.ScanBlocks(r.Config.Data, path, o, func(b data.Block) error {
		scores, err := r.score(b.Rows, done)
		if err != nil {
			return err
		}
		done += dense.Rows(b.Rows)
		return visit(b, scores)
	})
}

func (r *Run) density() (Density, error) {
	if density, ok := r.Model.(Density); ok {
		return density, nil
	}
	return nil, fmt.Errorf("a %s model has no density to score with; a gmm or a glow has one, and \"reef eval RUN data.test_path=FILE evaluate.metrics=[mmd2]\" compares samples with a file", r.Config.Model.Name())
}
