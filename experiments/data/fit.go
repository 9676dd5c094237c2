package data

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/memory"
	"github.com/reef/reef/internal/moments"
	"github.com/reef/reef/internal/ranks"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/internal/vec"
)

const (
	// flat is the share of the largest variance below which a direction holds only rounding.
	flat = 1e-12
	// coarse is the share of a column's span that rounding to float32 may take. A column far from 0, such as Unix times, would lose more, and is centred first.
	coarse = 1e-4
	// maxRotated bounds the columns of PCA and whitening, which factor a D×D matrix.
	maxRotated = 8192
)

// statistics is what fitting needs of the training rows. It takes them one at a time.
type statistics struct {
	rows      int
	low, high []float64
	rounding  []float64        // the largest that float32 does to each column; nil if that does not matter
	moments   *moments.Moments // nil without PCA and whitening
}

func (c Config) newStatistics(width int, dtype tensor.Dtype) (*statistics, error) {
	s := &statistics{low: slices.Repeat([]float64{math.Inf(1)}, width), high: slices.Repeat([]float64{math.Inf(-1)}, width)}
	if c.PCA != (PCA{}) || c.Whiten {
		if width > maxRotated {
			return nil, settings.Errorf("data.whiten", "%d columns are over the limit of %d for whiten and pca; turn both off, or use fewer columns", width, maxRotated)
		}
		const matrices = 5 // the moments, their covariance, its axes, and the maps to and from those
		if err := memory.Check(matrices*8*float64(width*width), fmt.Sprintf("the covariance of %d columns", width), "turn off data.whiten and data.pca"); err != nil {
			return nil, err
		}
		s.moments = new(moments.Moments)
	} else if !c.Scale && dtype == tensor.Float32 {
		s.rounding = make([]float64, width)
	}
	return s, nil
}

func (s *statistics) add(row []float64) {
	vec.Map(vec.Minimum, s.low, s.low, row)
	vec.Map(vec.Maximum, s.high, s.high, row)
	for j, worst := range s.rounding {
		s.rounding[j] = max(worst, min(math.Abs(float64(float32(row[j]))-row[j]), math.MaxFloat32))
	}
	s.rows++
	if s.moments != nil {
		s.moments.Add(row)
	}
}

// merge adds the statistics of the other ranks.
func (s *statistics) merge(group *ranks.Group) error {
	if group == nil {
		return nil
	}
	type extent struct {
		Rows                int
		Low, High, Rounding []float64
	}
	all, err := ranks.Gather(group, extent{s.rows, s.low, s.high, s.rounding})
	s.rows = 0
	for _, e := range all {
		vec.Map(vec.Minimum, s.low, s.low, e.Low)
		vec.Map(vec.Maximum, s.high, s.high, e.High)
		vec.Map(vec.Maximum, s.rounding, s.rounding, e.Rounding)
		s.rows += e.Rows
	}
	if err != nil || s.moments == nil {
		return err
	}
	return s.moments.Merge(group)
}

// fit finds the model's space.
func (c Config) fit(schema Schema, s *statistics) (space Space, err error) {
	if schema.Image != nil { // pixels share one range
		schema.Range = cmp.Or(schema.Range, [2]float64{slices.Min(s.low), slices.Max(s.high)})
		vec.Fill(s.low, schema.Range[0])
		vec.Fill(s.high, schema.Range[1])
	}
	t := identity(schema.Width)
	if s.moments != nil {
		err = c.fitRotation(t, schema, s)
	} else if c.Scale {
		for j, low := range s.low {
			t.offset[j], t.scale[j] = low, cmp.Or(s.high[j]-low, 1)
		}
	}
	for j, rounding := range s.rounding {
		low, high := s.low[j], s.high[j]
		varies := high-low > flat*math.Abs(high)
		unit := low >= 0 && high <= 1 // where some kinds need it to stay
		if schema.Image == nil && varies && !unit && rounding > coarse*(high-low) {
			t.offset[j] = low + (high-low)/2
		}
	}
	return Space{schema, t}, err
}

// fitRotation projects on principal axes and, to whiten, divides by their deviations.
// Whitening alone standardises the columns first. That changes the result only by a
// rotation, and copes with columns of very different units.
func (c Config) fitRotation(t *Transform, schema Schema, s *statistics) error {
	width, m := schema.Width, s.moments
	t.offset, t.reduced = m.Mean(), c.PCA != PCA{}
	covariance := m.Covariance()
	if !t.reduced {
		if err := standardise(covariance, t, schema, s.rows); err != nil {
			return err
		}
	}
	variances, axes, ok := moments.Eigen(covariance)
	if !ok {
		return errors.New("the data's values are too large to square; rescale them")
	}
	rank := floats.Count(func(v float64) bool { return v > flat*variances[0] }, variances)
	keep, err := c.PCA.count(variances, rank)
	if err != nil {
		return err
	}
	if keep > rank {
		return collinear(schema, mat.Col(nil, width-1, axes), rank)
	}

	deviations := slices.Repeat([]float64{1}, keep)
	if c.Whiten {
		vec.Map(vec.Sqrt, deviations, variances[:keep], nil)
	}
	kept := axes.Slice(0, width, 0, keep)
	t.forward, t.backward = new(mat.Dense), new(mat.Dense)
	t.forward.Apply(func(_, j int, v float64) float64 { return v / deviations[j] }, kept)
	t.backward.Apply(func(i, _ int, v float64) float64 { return v * deviations[i] }, kept.T())
	return nil
}

// standardise turns covariance into correlation, and notes each column's deviation in t.
func standardise(covariance *mat.SymDense, t *Transform, schema Schema, rows int) error {
	scale := t.scale
	if rows <= len(scale) {
		return settings.Errorf("data.whiten", "%d training rows are too few to whiten %d columns; set data.pca below the number of rows, or data.whiten = false", rows, len(scale))
	}
	for j := range scale {
		if scale[j] = math.Sqrt(max(0, covariance.At(j, j))); scale[j] <= 1e-15*math.Abs(t.offset[j]) { // or varies only by rounding
			return settings.Errorf("data.whiten", "%s is constant in the training rows; drop it with data.ignore, or set data.pca = 0.999", schema.column(j))
		}
		for i := range j + 1 {
			covariance.SetSym(i, j, covariance.At(i, j)/scale[i]/scale[j])
		}
	}
	return nil
}

// count returns the number of components to keep: all, without PCA.
func (p PCA) count(variances []float64, rank int) (int, error) {
	switch {
	case p == PCA{}:
		return len(variances), nil
	case rank == 0:
		return 0, settings.Errorf("data.pca", "all training rows are equal, so they have no principal components")
	case p.Count < 0 || p.Count > rank || p.Count == 0 && !(p.Share > 0 && p.Share <= 1):
		return 0, settings.Errorf("data.pca", "the training rows vary in %d directions; keep from 1 to that many, or a share up to 1.0", rank)
	case p.Count > 0:
		return p.Count, nil
	}
	sums := floats.CumSum(make([]float64, rank), variances[:rank])
	return 1 + slices.IndexFunc(sums, func(sum float64) bool { return sum >= p.Share*sums[rank-1] }), nil
}

// collinear names the columns that make up a direction without variance.
func collinear(schema Schema, direction []float64, rank int) error {
	var involved []string
	for j, weight := range direction {
		if math.Abs(weight) > 1e-3 && len(involved) < 6 {
			involved = append(involved, schema.column(j))
		}
	}
	return settings.Errorf("data.whiten", "%s are collinear in the training rows; drop one with data.ignore, or set data.pca = %d", strings.Join(involved, " and "), rank)
}
