package data

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers/mixture"
)

// A Set is data in a model's space, one example to a row. Validation and Test may be nil.
type Set struct {
	Train, Validation, Test *tensor.Dense
	Labels                  Labels
	Weights                 Weights
	// Stream is set if the training rows stay on disk. Each part above is then a random sample, of up to 50,000 rows.
	Stream *Stream
	// Share is set if several MPI ranks hold the training rows. Train, with its labels and weights, is then this rank's.
	Share *Share
	Space
	// Truth is the mixture that the rows were drawn from, in their own units, if that is known.
	Truth *mixture.Gaussians
	// Hash is a digest of the features as they were read, before the split.
	Hash string
}

// Weights is the weight column of each part of a Set. A part without one is nil.
type Weights struct{ Train, Validation, Test []float64 }

// allWeights are those of the training rows of all ranks, or nil.
func (s *Set) allWeights() []float64 {
	if s.Share != nil {
		return s.Share.Weights
	}
	return s.Weights.Train
}

// Rows counts the rows that train: all of a stream and of every rank, and none of weight 0.
func (s *Set) Rows() int {
	switch {
	case s.Stream != nil:
		return s.Stream.Rows
	case s.allWeights() != nil:
		return floats.Count(func(w float64) bool { return w > 0 }, s.allWeights())
	case s.Share != nil:
		return s.Share.Rows
	}
	return dense.Rows(s.Train)
}

// MeanWeight is that of the rows that train: 1 without weights.
func (s *Set) MeanWeight() float64 {
	if s.allWeights() == nil {
		return 1
	}
	return floats.Sum(s.allWeights()) / float64(s.Rows())
}

// Spread returns up to n evenly spaced training rows, and their weights if they have any. Start a model from these:
// unlike Train, they are the same on every MPI rank.
func (s *Set) Spread(n int) (rows *tensor.Dense, weights []float64, err error) {
	if all := s.allWeights(); all != nil {
		weights = dense.Float64s(dense.Spread(dense.Wrap(all, len(all)), n))
	}
	if s.Share == nil {
		return dense.Spread(s.Train, n), weights, nil
	}
	rows, err = s.Share.Spread(s.Train, n)
	return rows, weights, err
}

// Pass visits all training rows, in memory or on a stream, in blocks of size rows that are the same
// at every pass. The weights are scaled to add up to Rows, and are 1 for data without any.
// Under MPI it visits this rank's rows; add up what it gathers with Share.Sum.
func (s *Set) Pass(size int, visit func(rows *tensor.Dense, weights []float64) error) error {
	ones := slices.Repeat([]float64{1}, min(size, s.Rows()))
	if s.Stream != nil {
		for rows, err := range s.Stream.Epoch(0, size) {
			if err == nil {
				err = visit(rows, ones[:dense.Rows(rows)])
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	scale := 1 / s.MeanWeight()
	for from, n := 0, dense.Rows(s.Train); from < n; from += size {
		rows, weights := dense.Strip(s.Train, from, min(from+size, n)), ones
		if s.Weights.Train != nil {
			weights = floats.ScaleTo(make([]float64, dense.Rows(rows)), scale, s.Weights.Train[from:][:dense.Rows(rows)])
		}
		if err := visit(rows, weights[:dense.Rows(rows)]); err != nil {
			return err
		}
	}
	return nil
}
