package mixture

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/riemann"
)

// FlexiblyTied is the mixture of Pasande (2022). Component k has the precision
// U·diag(pₖ)·Uᵀ, with one U for all and pₖ = exp(lₖ)·softplus(d̂ₖ). It has D² + 2KD + 2K
// parameters, where full covariances need about KD²/2.
type FlexiblyTied struct {
	U           *graph.Param // D×D; a rotation if its manifold is riemann.Rotations, and otherwise free
	Means       *graph.Param // μ, K×D
	Eigenvalues *graph.Param // d̂, K×D, within ±20
	LogScales   *graph.Param // l, K, within ±8
	Logits      *graph.Param // K; the weights are their softmax
}

const eigenvalueBound, scaleBound = 20, 8

// NewFlexiblyTied returns k equal Gaussians in d dimensions. U takes 0.3 of the
// step size of the other parameters, which trains better than a full step.
func NewFlexiblyTied(dtype tensor.Dtype, k, d int, orthogonal bool) (*FlexiblyTied, error) {
	if k < 1 || d < 1 || !dense.IsFloat(dtype) {
		return nil, fmt.Errorf("mixture: cannot make %d components in %d dimensions of %v; want 1 or more of each, and a float type", k, d, dtype)
	}
	m := &FlexiblyTied{
		U:           &graph.Param{Name: "u", Value: tensor.I(dtype, d, d, 0), RateScale: 0.3},
		Means:       &graph.Param{Name: "means", Value: dense.New(dtype, k, d)},
		Eigenvalues: &graph.Param{Name: "eigenvalues", Value: dense.New(dtype, k, d), Manifold: riemann.Euclidean{Bound: eigenvalueBound}},
		LogScales:   &graph.Param{Name: "log_scales", Value: dense.New(dtype, k), Manifold: riemann.Euclidean{Bound: scaleBound}},
		Logits:      &graph.Param{Name: "logits", Value: dense.New(dtype, k)},
	}
	if orthogonal {
		m.U.Manifold = riemann.Rotations{}
	}
	return m, nil
}

// Params lists the fields in order.
func (m *FlexiblyTied) Params() []*graph.Param {
	return []*graph.Param{m.U, m.Means, m.Eigenvalues, m.LogScales, m.Logits}
}

func (m *FlexiblyTied) size() (k, d int) {
	return dense.Rows(m.Means.Value), dense.Width(m.Means.Value)
}

// precisions returns p, K×D.
func (m *FlexiblyTied) precisions(g *graph.Graph) *graph.Node {
	return graph.Mul(graph.Exp(graph.Reshape(m.LogScales.Node(g), -1, 1)), graph.Softplus(m.Eigenvalues.Node(g)))
}

// LogJoint expands Σⱼ pₖⱼ·(zⱼ − cₖⱼ)², with z = xU and c = μU, into two matrix
// products, so it needs no N×K×D tensor.
func (m *FlexiblyTied) LogJoint(x *graph.Node) *graph.Node {
	g := x.Graph()
	u, means, p := m.U.Node(g), m.Means.Node(g), m.precisions(g)
	origin := graph.StopGradient(graph.Mean(means, 0)) // the expansion cancels badly far from it
	z, c := graph.MatMul(graph.Sub(x, origin), u), graph.MatMul(graph.Sub(means, origin), u)
	pc := graph.Mul(p, c)

	_, d := m.size()
	offsets := graph.Scale(graph.Sum(graph.Sub(graph.Log(p), graph.Mul(pc, c)), 1), 0.5)
	offsets = graph.Add(graph.Reshape(offsets, -1), graph.LogSoftmax(m.Logits.Node(g), 0))
	offsets = graph.Shift(offsets, -0.5*float64(d)*math.Log(2*math.Pi))
	if _, rotation := m.U.Manifold.(riemann.Rotations); !rotation {
		offsets = graph.Add(offsets, graph.LogDet(u))
	}
	linear := graph.MatMul(z, graph.Transpose(pc))
	quadratic := graph.MatMul(graph.Square(z), graph.Transpose(graph.Scale(p, -0.5)))
	return graph.Add(graph.Add(linear, quadratic), graph.Reshape(offsets, 1, -1))
}

// factors returns the weights, the deviations 1/√p (K×D) and U⁻¹. A row of
// component k is μₖ + (ε ⊙ deviationsₖ)·U⁻¹, for standard normal ε.
func (m *FlexiblyTied) factors() (weights []float64, deviations, inverse *mat.Dense, err error) {
	out, err := graph.NewFunction(graph.Options{}, func(g *graph.Graph, _ []*graph.Node) []*graph.Node {
		p := m.precisions(g)
		return []*graph.Node{graph.Softmax(m.Logits.Node(g), 0), graph.Div(graph.Scalar(p, 1), graph.Sqrt(p)), graph.Inverse(m.U.Node(g))}
	}).Run()
	if err != nil {
		return nil, nil, nil, err
	}
	return dense.Float64s(out[0]), dense.Mat(out[1]), dense.Mat(out[2]), nil
}

// Sample draws n rows.
func (m *FlexiblyTied) Sample(n int, rng *rand.Rand) (*tensor.Dense, error) {
	if n < 1 {
		return nil, fmt.Errorf("mixture: cannot draw %d rows; want 1 or more", n)
	}
	weights, deviations, inverse, err := m.factors()
	if err != nil {
		return nil, err
	}
	_, d := m.size()
	components, means := distuv.NewCategorical(weights, rng), dense.Mat(m.Means.Value)
	noise, centres := mat.NewDense(n, d, nil), mat.NewDense(n, d, nil)
	for i := range n {
		k := int(components.Rand())
		centres.SetRow(i, means.RawRowView(k))
		for j := range d {
			noise.Set(i, j, rng.NormFloat64()*deviations.At(k, j))
		}
	}
	var rows mat.Dense
	rows.Mul(noise, inverse)
	rows.Add(&rows, centres)
	return dense.Wrap(rows.RawMatrix().Data, n, d), nil
}

// Gaussians has the covariances U⁻ᵀ·diag(1/pₖ)·U⁻¹.
func (m *FlexiblyTied) Gaussians(basis *tensor.Dense) (Gaussians, error) {
	weights, deviations, inverse, err := m.factors()
	if err != nil {
		return Gaussians{}, err
	}
	k, d := m.size()
	means := dense.Mat(m.Means.Value)
	if basis != nil {
		if basis, err = dense.Table(basis); err != nil || dense.Rows(basis) != d {
			return Gaussians{}, fmt.Errorf("mixture: the basis must be a finite matrix of %d rows", d)
		}
		project := func(x *mat.Dense) *mat.Dense {
			var product mat.Dense
			product.Mul(x, dense.Mat(basis))
			return &product
		}
		means, inverse, d = project(means), project(inverse), dense.Width(basis)
	}
	covariances := make([]float64, k*d*d)
	var root mat.Dense
	for c := range k {
		root.Apply(func(i, _ int, v float64) float64 { return v * deviations.At(c, i) }, inverse)
		mat.NewDense(d, d, covariances[c*d*d:][:d*d]).Mul(root.T(), &root)
	}
	return Gaussians{dense.Wrap(weights, k), dense.FromMat(means), dense.Wrap(covariances, k, d, d)}, nil
}
