package selection

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/stream"
)

// Samples returns what a model generates at a step, one sample to a row.
type Samples func(step int) (*tensor.Dense, error)

type matching struct {
	data      *tensor.Dense
	samples   Samples
	maximizer Maximizer
	random    *stream.Stream

	order     []int         // its head is the pool
	pool      *tensor.Dense // the data itself, if one pool holds it all
	objective *MMD
	loaded    bool
	picks     []int
}

// NewMatching is the selector of Qi et al. 2017: each step it picks, from a fresh
// pool, the batch that best matches the model's samples, by maximising MMD.
//
// Solved well, this lowers the batch loss and harms the model, which is never
// shown the data that it fails to produce. Prefer NewBalanced.
//
// The default pool is all the data up to 2000 rows; beyond, it is 10·Batch, but
// no more than max(2000, 3·Batch).
func NewMatching(p Pools, m Maximizer, samples Samples, rng *rand.Rand) (Selector, error) {
	if m == nil || samples == nil {
		return nil, errors.New("selection: NewMatching needs a maximiser and the model's samples")
	}
	size := min(10*p.Batch, max(2000, 3*p.Batch))
	if p.Data != nil && p.Data.Dims() > 0 && dense.Rows(p.Data) <= 2000 {
		size = 2000
	}
	p, err := p.checked(size)
	if err != nil {
		return nil, err
	}
	s := &matching{
		data: p.Data, samples: samples, maximizer: m, random: stream.New(rng),
		pool: p.Data, objective: newMMD(p.Kernel, p.Data.Dtype(), p.Size, p.Batch), picks: make([]int, p.Batch),
	}
	if p.Size < dense.Rows(p.Data) {
		s.order, s.pool = make([]int, dense.Rows(p.Data)), dense.New(p.Data.Dtype(), p.Size, dense.Width(p.Data))
	}
	return s, nil
}

func (s *matching) StepsPerEpoch() int { return (dense.Rows(s.data) + len(s.picks) - 1) / len(s.picks) }

func (s *matching) Batch(step int) ([]int, error) {
	samples, err := s.samples(step)
	if err != nil {
		return nil, err
	}
	if samples, err = dense.Table(samples); err != nil {
		return nil, fmt.Errorf("selection: the model's samples: %w", err)
	}
	if dense.Width(samples) != dense.Width(s.data) {
		return nil, fmt.Errorf("selection: the samples have %d columns and the data %d", dense.Width(samples), dense.Width(s.data))
	}
	rng, pooled := s.random.At(step), s.order != nil
	if pooled {
		stream.Permute(s.order, rng)
		dense.Gather(s.pool, s.data, s.order[:dense.Rows(s.pool)])
	}
	s.objective.load(s.pool, dense.As(s.data.Dtype(), samples), pooled || !s.loaded)
	s.loaded = true
	if err := s.maximizer.Maximize(s.objective, s.picks, rng); err != nil {
		return nil, err
	}
	if pooled {
		for i, j := range s.picks {
			s.picks[i] = s.order[j]
		}
	}
	return s.picks, nil
}
