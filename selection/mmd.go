package selection

import (
	"fmt"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/pairwise"
	"github.com/reef/reef/internal/vec"
	"github.com/reef/reef/selection/kernel"
)

// MMD scores a set A of candidates by how well it matches a target:
//
//	G(A) = (2/C)·Σ mᵢ − (1/C²)·Σ Σ k(xᵢ, xⱼ)    over i, j in A
//
// where mᵢ is the mean kernel between candidate i and the target. For a set of
// the intended size C, this is a constant less the MMD² between the set and the
// target. G is submodular, and usually not monotone. It is equation 5 of Qi et
// al. 2017 with the scale fixed at C, without which it would not be submodular.
type MMD struct {
	gram
	size    float64
	target  []float64 // m
	overlap []float64 // Σ k(xᵢ, ·) over the current set
}

// NewMMD scores sets of the given size among the rows of candidates. It holds their whole kernel matrix.
func NewMMD(k kernel.Gaussian, candidates, target *tensor.Dense, size int) (*MMD, error) {
	err := k.Check()
	if err == nil {
		candidates, target, err = dense.Tables(candidates, target)
	}
	if err == nil {
		err = checkPool(dense.Rows(candidates))
	}
	if err != nil {
		return nil, fmt.Errorf("selection: %w", err)
	}
	if err := checkCount(size, dense.Rows(candidates)); err != nil {
		return nil, err
	}
	f := newMMD(k, candidates.Dtype(), dense.Rows(candidates), size)
	f.load(candidates, target, true)
	return f, nil
}

func newMMD(k kernel.Gaussian, dtype tensor.Dtype, n, size int) *MMD {
	return &MMD{gram: newGram(k, dtype, n), size: float64(size), target: make([]float64, n), overlap: make([]float64, n)}
}

// load sets the points. The kernel matrix is kept unless the candidates are new.
func (f *MMD) load(candidates, target *tensor.Dense, fresh bool) {
	if f.pairs.Load(candidates, target); fresh {
		f.pairs.Gram(f.matrix)
	}
	f.pairs.CrossMeans(f.target)
}

// Len is the number of candidates.
func (f *MMD) Len() int { return len(f.target) }

// Reset empties the current set.
func (f *MMD) Reset() { clear(f.overlap) }

// Gain is 2mⱼ/C − (2·Σ k(xᵢ, xⱼ) + k(xⱼ, xⱼ))/C².
func (f *MMD) Gain(j int) float64 {
	return (2*f.target[j] - (2*f.overlap[j]+f.self)/f.size) / f.size
}

// Add puts candidate j in the set.
func (f *MMD) Add(j int) { vec.Map(vec.Add, f.overlap, f.overlap, f.row(j)) }

// maxPool bounds a kernel matrix: at this size it takes 3.6 GB in float32.
const maxPool = 30_000

func checkPool(n int) error {
	if n > maxPool {
		return fmt.Errorf("a pool of %d rows is over the limit of %d, as its kernel matrix must fit in memory; use a smaller pool or batch", n, maxPool)
	}
	return nil
}

// A gram is the kernel matrix of a pool of points.
type gram struct {
	pairs  pairwise.Pairs
	matrix *tensor.Dense
	self   float64 // k(x, x)
	line   []float64
}

func newGram(k kernel.Gaussian, dtype tensor.Dtype, n int) gram {
	return gram{pairwise.New(dtype, k.Bandwidths), dense.New(dtype, n, n), float64(len(k.Bandwidths)), make([]float64, n)}
}

// row returns row j in float64, valid until the next call.
func (g *gram) row(j int) []float64 {
	dense.Read(g.line, g.matrix, j*len(g.line))
	return g.line
}
