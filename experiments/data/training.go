package data

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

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
