package losses_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/losses"
)

type node = *graph.Node

func huber(delta float64) pairLoss {
	return func(p, y node) node { return losses.Huber(p, y, delta) }
}

func gaussian(logVariance float64) pairLoss {
	return func(p, y node) node { return losses.GaussianNLL(p, graph.Scalar(p, logVariance), y) }
}

func firstClass(logits, _ node) node {
	return losses.CrossEntropy(logits, graph.Scalar(logits, 0))
}

func TestLimits(t *testing.T) {
	type v = []float64
	inf, nan, base := math.Inf(1), math.NaN(), math.Log(2*math.Pi)/2
	near := func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a/b-1) < 2e-5 }
	coherence := func(w, _ node) node { return losses.MutualCoherence(graph.Reshape(w, 2, 2)) }
	for dtype, top := range map[tensor.Dtype]float64{tensor.Float32: 3e38, tensor.Float64: 1.7e308} {
		root, log, tail := math.Sqrt(top), math.Log(top), math.Exp(-30)
		for _, c := range []struct {
			name               string
			f                  pairLoss
			prediction, target v
			want               v // the value, then the gradient if it is given
		}{
			{"MSE", losses.MSE, v{2 * root, 0, 0, 0}, make(v, 4), v{top, root, 0, 0, 0}},
			{"MSE", losses.MSE, v{nan}, v{0}, v{nan, nan}},
			{"MAE", losses.MAE, v{top, -top}, v{0, 0}, v{top, 0.5, -0.5}},
			{"MAE", losses.MAE, v{inf, -inf}, v{0, 0}, v{inf, 0.5, -0.5}},
			{"NLL", func(p, _ node) node { return losses.NLL(p) }, v{-top, -top}, v{0}, v{top, -0.5, -0.5}},
			{"Huber", huber(2), v{top, 0}, v{0, 0}, v{top, 1, 0}},
			{"Huber", huber(2), v{inf, -inf}, v{0, 0}, v{inf, 1, -1}},
			{"Huber", huber(inf), v{2 * root, 0}, v{0, 0}, v{top, root, 0}},
			{"Huber", huber(inf), v{inf}, v{0}, v{inf}},
			{"Huber", huber(1), v{nan}, v{0}, v{nan}},
			{"GaussianNLL", gaussian(2 * log), v{top}, v{0}, v{base + log + 0.5}},
			{"GaussianNLL", gaussian(log), v{4 * root}, v{0}, v{base + log/2 + 8, 4 / root}},
			{"GaussianNLL", gaussian(-log - 2), v{1 / root / math.E}, v{0}, v{base - log/2 - 0.5, root * math.E}},
			{"GaussianNLL", gaussian(-1e4), v{1}, v{1}, v{base - 5e3, 0}},
			{"GaussianNLL", gaussian(inf), v{1}, v{0}, v{inf, 0}},
			{"GaussianNLL", gaussian(-inf), v{1}, v{0}, v{inf, inf}},
			{"GaussianNLL", gaussian(nan), v{1}, v{0}, v{nan, nan}},
			{"BinaryCrossEntropy", losses.BinaryCrossEntropy, v{inf, -inf}, v{1, 0}, v{0, 0, 0}},
			{"BinaryCrossEntropy", losses.BinaryCrossEntropy, v{inf, -inf}, v{0, 0.5}, v{inf, 0.5, -0.25}},
			{"BinaryCrossEntropy", losses.BinaryCrossEntropy, v{30, -30}, v{1, 0}, v{tail, -tail / 2, tail / 2}},
			{"BinaryCrossEntropy", losses.BinaryCrossEntropy, v{top, -top}, v{0, 1}, v{top, 0.5, -0.5}},
			{"BinaryCrossEntropy", losses.BinaryCrossEntropy, v{0}, v{1}, v{math.Ln2, -0.5}},
			{"BinaryCrossEntropy", losses.BinaryCrossEntropy, v{nan}, v{0}, v{nan, nan}},
			{"BinaryCrossEntropy", losses.BinaryCrossEntropy, v{1}, v{nan}, v{nan, nan}},
			{"Hinge", losses.Hinge, v{inf, -inf}, v{1, -1}, v{0, 0, 0}},
			{"Hinge", losses.Hinge, v{inf, -inf}, v{-1, 1}, v{inf, 0.5, -0.5}},
			{"Hinge", losses.Hinge, v{nan}, v{1}, v{nan}},
			{"CrossEntropy", firstClass, v{inf, 0, -inf}, v{0}, v{0, 0, 0, 0}},
			{"CrossEntropy", firstClass, v{-inf, 0}, v{0}, v{inf, -1, 1}},
			{"CrossEntropy", firstClass, v{0, inf}, v{0}, v{inf, -1, 1}},
			{"CrossEntropy", firstClass, v{0, nan}, v{0}, v{nan, nan, nan}},
			{"SoftCrossEntropy", losses.SoftCrossEntropy, v{inf, 0, -inf}, v{1, 0, 0}, v{0, 0, 0, 0}},
			{"SoftCrossEntropy", losses.SoftCrossEntropy, v{0, -inf}, v{0.5, 0.5}, v{inf, 0.5, -0.5}},
			{"MutualCoherence with ties", coherence, v{1, 1, 1, -1}, v{0}, v{1, 1, 1, 1, -1}},
			{"MutualCoherence with three ties", coherence, v{1, 1, 0, 1}, v{0}, v{1, 2.0 / 3, 4.0 / 3, 2.0 / 3, 2.0 / 3}},
		} {
			for _, engine := range []graph.Engine{graph.Native, graph.Tape} {
				out, err := graph.NewFunction(graph.Options{Engine: engine}, func(_ *graph.Graph, in []node) []node {
					loss := c.f(in[0], in[1])
					return []node{graph.Concat(0, graph.Reshape(loss, 1), graph.Gradients(loss, in[0])[0])}
				}).Run(dense.From(dtype, c.prediction, len(c.prediction)), dense.From(dtype, c.target, len(c.target)))
				if err != nil {
					t.Fatalf("%s: %v", c.name, err)
				}
				if got := dense.Float64s(out[0])[:len(c.want)]; !slices.EqualFunc(got, c.want, near) {
					t.Errorf("%s of %v and %v, %s, %v: got %v, want %v", c.name, c.prediction, c.target, engine, dtype, got, c.want)
				}
			}
		}
	}
}

// SRIP is left out, since its vector counts as a constant.
func TestSecondDerivatives(t *testing.T) {
	ofWeights := func(f func(node) node) pairLoss { return func(x, y node) node { return f(graph.Mul(x, y)) } }
	cases := map[string]pairLoss{
		"MSE": losses.MSE, "MAE": losses.MAE, "Huber": huber(1), "Hinge": losses.Hinge, "NLL": ofWeights(losses.NLL),
		"BinaryCrossEntropy": losses.BinaryCrossEntropy, "SoftCrossEntropy": losses.SoftCrossEntropy,
		"GaussianNLL":       func(x, y node) node { return losses.GaussianNLL(x, y, graph.Sin(x)) },
		"CrossEntropy":      ofWeights(func(x node) node { return losses.CrossEntropy(graph.Transpose(x), graph.Arange(x, 2)) }),
		"SoftOrthogonality": ofWeights(losses.SoftOrthogonality), "DoubleSoftOrthogonality": ofWeights(losses.DoubleSoftOrthogonality),
		"MutualCoherence": ofWeights(losses.MutualCoherence),
		"SlicedWasserstein": func(x, y node) node {
			data := graph.Normal(graph.Broadcast(graph.Scalar(x, 0), 3, 5))
			return losses.SlicedWasserstein(data, graph.Softmax(graph.Slice(y, 0, 0, 1), 1), x, graph.Shift(graph.Square(y), 0.5))
		},
	}
	for _, k := range families {
		for name, f := range map[string]loss{"MMD": losses.MMD, "MMD2": losses.MMD2, "ComposedMMD2": losses.ComposedMMD2, "MeanKernel": losses.MeanKernel} {
			cases[fmt.Sprint(name, k)] = func(x, y node) node { return f(k, x, y) }
			cases[fmt.Sprint(name, k, " of one node")] = func(x, y node) node {
				both := graph.Add(x, y)
				return f(k, both, both)
			}
		}
	}
	for name, f := range cases {
		err := graphtest.CheckOperation(func(in ...node) node {
			loss := f(in[0], in[1])
			return graph.Concat(0, append(graph.Gradients(loss, in...), graph.Mul(in[0], loss))...)
		}, []int{3, 2}, []int{3, 2})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestMMDIsCurvedWherePointsCoincide(t *testing.T) {
	x := graphtest.Normal("x", seeded(), 3, 2)
	y := &graph.Param{Name: "y", Value: dense.Clone(x.Value)}
	for _, f := range []loss{losses.MMD2, losses.ComposedMMD2} {
		for _, i := range []int{0, 2} { // the smooth families
			err := graphtest.CheckGradients(func(g *graph.Graph) node {
				return graph.Gradients(f(families[i], x.Node(g), y.Node(g)), y.Node(g))[0]
			}, x, y)
			if err != nil {
				t.Errorf("%v: %v", families[i], err)
			}
		}
	}
}
