package mixture_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distmv"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers/mixture"
	"github.com/reef/reef/losses"
	"github.com/reef/reef/riemann"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(11, 12)) }

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func random(dtype tensor.Dtype, k, d int, orthogonal bool) *mixture.FlexiblyTied {
	m, rng := must(mixture.NewFlexiblyTied(dtype, k, d, orthogonal)), seeded()
	for _, p := range m.Params() {
		dense.Copy(p.Value, dense.Generate(dtype, rng.NormFloat64, p.Value.Shape()...))
	}
	if orthogonal {
		dense.Copy(m.U.Value, riemann.RandomRotation(rng, dtype, d))
	}
	return m
}

func logDensity(m mixture.Mixture, x *tensor.Dense) []float64 {
	return dense.Float64s(must(graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
		return []*graph.Node{mixture.LogDensity(m, in[0])}
	}).Run(x))[0])
}

// byGonum evaluates the exported Gaussians at the rows of x.
func byGonum(g mixture.Gaussians, x *tensor.Dense) []float64 {
	d, densities := dense.Width(x), make([]float64, dense.Rows(x))
	for k, weight := range g.Weights.Float64s() {
		normal, _ := distmv.NewNormal(g.Means.Float64s()[k*d:][:d], mat.NewSymDense(d, g.Covariances.Float64s()[k*d*d:][:d*d]), nil)
		for i := range densities {
			densities[i] += weight * normal.Prob(dense.Mat(x).RawRowView(i))
		}
	}
	for i, p := range densities {
		densities[i] = math.Log(p)
	}
	return densities
}

func TestReferenceValues(t *testing.T) {
	m := must(mixture.NewFlexiblyTied(tensor.Float64, 2, 2, false))
	for i, items := range [][]float64{{1, 0.5, -0.25, 2}, {0, 0, 1, -1}, {0, 1, -1, 2}, {0, 0.5}, {0, 1}} {
		copy(m.Params()[i].Value.Float64s(), items)
	}
	for _, engine := range []graph.Engine{graph.Native, graph.Tape} {
		out := must(graph.NewFunction(graph.Options{Engine: engine}, func(g *graph.Graph, in []*graph.Node) []*graph.Node {
			nll := losses.NLL(mixture.LogDensity(m, in[0]))
			return append(graph.Gradients(nll, graph.Nodes(g, m.Params())...), nll)
		}).Run(dense.Wrap([]float64{0.5, -0.5, 2, 1}, 2, 2)))
		for i, want := range [][]float64{
			{0.36131776, 3.29553898, 0.75231124, 2.02590332},
			{-1.58201932, -3.45741019, -0.33819497, -1.82039051},
			{0.16061589, 1.49413871, -0.11679385, 0.06863645},
			{2.90670728, 0.02970077},
			{-0.39021046, 0.39021046},
			{5.6098890958},
		} {
			if got := dense.Float64s(out[i]); floats.Distance(got, want, math.Inf(1)) > 6e-9 {
				t.Errorf("%s, output %d: got %v, want %v", engine, i, got, want)
			}
		}
	}
}

func TestDensityAndGradients(t *testing.T) {
	for _, orthogonal := range []bool{false, true} {
		for _, size := range [][2]int{{1, 1}, {4, 3}} {
			m, x := random(tensor.Float64, size[0], size[1], orthogonal), graphtest.Normal("x", seeded(), 6, size[1])
			if got, want := logDensity(m, x.Value), byGonum(must(m.Gaussians(nil)), x.Value); !floats.EqualApprox(got, want, 1e-10) {
				t.Errorf("orthogonal %v, K and D %v: got %v, want %v", orthogonal, size, got, want)
			}
			if err := graphtest.CheckGradients(func(g *graph.Graph) *graph.Node { return m.LogJoint(x.Node(g)) }, append(m.Params(), x)...); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestFloat32IsAccurateFarFromTheOrigin(t *testing.T) {
	m, rng := random(tensor.Float32, 3, 2, true), seeded()
	far := func() float64 { return 1e5 + rng.NormFloat64() }
	dense.Copy(m.Means.Value, dense.Generate(tensor.Float32, far, 3, 2))
	x := dense.Generate(tensor.Float32, far, 8, 2)
	if got, want := logDensity(m, x), byGonum(must(m.Gaussians(nil)), x); !floats.EqualApprox(got, want, 1e-5) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSamplesHaveTheMixturesMoments(t *testing.T) {
	m := random(tensor.Float64, 3, 2, false)
	g, samples := must(m.Gaussians(nil)), dense.Mat(must(m.Sample(100_000, seeded())))
	var got mat.Dense
	got.Mul(samples.T(), samples)
	got.Scale(1e-5, &got)
	want := mat.NewDense(2, 2, nil) // E[xxᵀ]
	for k, weight := range g.Weights.Float64s() {
		mean := mat.NewVecDense(2, g.Means.Float64s()[2*k:][:2])
		want.RankOne(want, weight, mean, mean)
		floats.AddScaled(want.RawMatrix().Data, weight, g.Covariances.Float64s()[4*k:][:4])
	}
	if floats.Distance(got.RawMatrix().Data, want.RawMatrix().Data, 2) > 0.02*mat.Norm(want, 2) {
		t.Errorf("second moments %v, want %v", got.RawMatrix().Data, want.RawMatrix().Data)
	}
}

func TestStartWithOneComponentIsTheBestGaussian(t *testing.T) {
	for _, scale := range []float64{0.1, 1, 30} {
		x := must(random(tensor.Float64, 2, 3, true).Sample(500, seeded()))
		dense.Scale(x, x, scale)
		m := must(mixture.NewFlexiblyTied(tensor.Float64, 1, 3, true))
		if err := m.Start(x, make([]int, 500), seeded()); err != nil {
			t.Fatal(err)
		}
		var want mat.SymDense
		stat.CovarianceMatrix(&want, dense.Mat(x), nil)
		want.ScaleSym(499.0/500, &want)
		if got := must(m.Gaussians(nil)); !mat.EqualApprox(mat.NewDense(3, 3, got.Covariances.Float64s()), &want, 1e-9) {
			t.Errorf("scale %v: covariance %v, want %v", scale, got.Covariances.Float64s(), want.RawSymmetric().Data)
		}
	}
}

func TestStartSurvivesMoreComponentsThanRows(t *testing.T) {
	m, rng := must(mixture.NewFlexiblyTied(tensor.Float64, 9, 4, true)), seeded()
	x := dense.Generate(tensor.Float64, rng.NormFloat64, 3, 4)
	if err := m.Start(x, mixture.RandomLabels(3, 9, rng), rng); err != nil {
		t.Fatal(err)
	}
	if _, err := riemann.NewOptimizer(riemann.SGD{}, graph.Variables(m.Params())...); err != nil || !dense.Finite(floats.Sum(logDensity(m, x))) {
		t.Errorf("the start is unusable: %v, %v", err, logDensity(m, x))
	}
	if m.Start(x, []int{0, 1}, rng) == nil || m.Start(x, []int{0, 1, 9}, rng) == nil {
		t.Error("bad labels are accepted")
	}
}
