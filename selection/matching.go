package selection

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/stream"
)

// Samples returns what a model generates at a step, one sample to a row.
type Samples func(step int) (*tensor.Dense, error)

// A Reading is one way to understand the objective L + λF of Qi et al. 2017, where L is the
// batch's loss and F its MMD score. Each gives the weights (a, b) of MMD.
type Reading string

// The readings.
const (
	// Frozen holds L constant, as their equation 7 does: (1, 1), whatever λ is.
	Frozen Reading = "frozen"
	// Joint lets L vary, as their equation 6 does: (λ − 1, λ − 1). Below λ = 1 it picks the
	// farthest and most clumped batch, and is supermodular; at 1 it picks at random.
	Joint Reading = "joint"
	// Modular lets only the cross term of L vary: (λ − 1, λ). It picks near rows above λ = 1, and far ones below.
	Modular Reading = "modular"
)

// Matching describes the selector of Qi et al. 2017 (their Algorithm 1): at each step it picks, from
// a fresh pool, the batch that best matches the model's samples.
//
// Solved well, this lowers the batch loss and harms the model, which is never
// shown the data that it fails to produce. Prefer NewBalanced.
type Matching struct {
	// The default pool is all the data up to 2000 rows; beyond, it is 10·Batch, but no more than max(2000, 3·Batch).
	Pools
	Samples   Samples
	Maximizer Maximizer
	Reading   Reading                // empty means Frozen
	Lambda    func(step int) float64 // λ, which Frozen does not need
	Herding   bool                   // see MMD
}

type matching struct {
	Matching
	random    *stream.Stream
	order     []int         // its head is the pool
	pool      *tensor.Dense // the data in its own order, if one pool holds it all
	objective *MMD
	loaded    bool
	picks     []int
}

// NewMatching builds the selector.
func NewMatching(m Matching, rng *rand.Rand) (_ Selector, err error) {
	switch m.Reading = cmp.Or(m.Reading, Frozen); {
	case m.Maximizer == nil || m.Samples == nil:
		return nil, errors.New("selection: NewMatching needs a maximiser and the model's samples")
	case m.Reading != Frozen && (m.Lambda == nil || m.Reading != Joint && m.Reading != Modular):
		return nil, fmt.Errorf("selection: the reading is %q; want frozen, or joint or modular with a Lambda", m.Reading)
	}
	size := min(10*m.Batch, max(2000, 3*m.Batch))
	if m.Fetch != nil && m.Rows <= 2000 || m.Fetch == nil && m.Data != nil && m.Data.Dims() > 0 && dense.Rows(m.Data) <= 2000 {
		size = 2000
	}
	if m.Pools, err = m.checked(size); err != nil {
		return nil, err
	}
	s := &matching{
		Matching: m, random: stream.New(rng), order: make([]int, m.Rows), picks: make([]int, m.Batch),
		pool: dense.New(m.Data.Dtype(), m.Size, dense.Width(m.Data)), objective: newMMD(m.Kernel, m.Data.Dtype(), m.Size, m.Batch),
	}
	s.objective.Herding = m.Herding
	return s, nil
}

func (s *matching) StepsPerEpoch() int { return (len(s.order) + len(s.picks) - 1) / len(s.picks) }

func (s *matching) Batch(step int) ([]int, error) {
	rng, pooled, f := s.random.At(step), s.Size < s.Rows, s.objective
	stream.Permute(s.order, rng)
	if s.Reading != Frozen {
		lambda := s.Lambda(step)
		if f.Attraction, f.Repulsion = lambda-1, lambda; s.Reading == Joint {
			f.Repulsion--
		}
	}
	if f.Attraction == 0 && f.Repulsion == 0 { // every batch scores the same
		return s.order[:len(s.picks)], nil
	}

	samples, err := s.samples(step)
	if err != nil {
		return nil, err
	}
	if pooled {
		err = s.Fetch(s.pool, s.order[:s.Size])
	} else if !s.loaded {
		err = s.Fetch(s.pool, dense.Spaced(s.Rows, s.Rows))
	}
	if err != nil {
		return nil, err
	}
	f.load(s.pool, samples, pooled || !s.loaded)
	s.loaded = true
	if err := s.Maximizer.Maximize(f, s.picks, rng); err != nil {
		return nil, err
	}
	for i := 0; pooled && i < len(s.picks); i++ {
		s.picks[i] = s.order[s.picks[i]]
	}
	return s.picks, nil
}

func (s *matching) samples(step int) (*tensor.Dense, error) {
	samples, err := s.Samples(step)
	if err != nil {
		return nil, err
	}
	if samples, err = dense.Table(samples); err != nil {
		return nil, fmt.Errorf("selection: the model's samples: %w", err)
	}
	if dense.Width(samples) != dense.Width(s.Data) {
		return nil, fmt.Errorf("selection: the samples have %d columns and the data %d", dense.Width(samples), dense.Width(s.Data))
	}
	return dense.As(s.Data.Dtype(), samples), nil
}
