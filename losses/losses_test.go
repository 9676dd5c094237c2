package losses_test

import (
	"math"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/losses"
)

type pairLoss = func(prediction, target *graph.Node) *graph.Node

func value(f pairLoss, prediction, target *tensor.Dense) (float64, error) {
	out, err := graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node { return []*graph.Node{f(in[0], in[1])} }).Run(prediction, target)
	if err != nil {
		return 0, err
	}
	return graph.Item(out[0]), nil
}

func crossEntropy(smoothing float64, ignore ...int) pairLoss {
	return func(logits, labels *graph.Node) *graph.Node {
		return losses.CrossEntropyWith(logits, labels, losses.CrossEntropyOptions{Ignore: ignore, Smoothing: smoothing})
	}
}

func TestValuesAndGradients(t *testing.T) {
	grid := func(items ...float64) *tensor.Dense { return dense.Wrap(items, 2, 2) }
	errs, zeros := grid(0.5, -3, 0, 2), grid(0, 0, 0, 0)
	for name, c := range map[string]struct {
		f                  pairLoss
		prediction, target *tensor.Dense
		want               float64
	}{
		"MSE":   {losses.MSE, errs, zeros, 13.25 / 4},
		"MAE":   {losses.MAE, errs, zeros, 5.5 / 4},
		"Huber": {func(p, y *graph.Node) *graph.Node { return losses.Huber(p, y, 1) }, errs, zeros, (0.125 + 2.5 + 1.5) / 4},
		"GaussianNLL": {
			func(p, y *graph.Node) *graph.Node { return losses.GaussianNLL(p, graph.Scalar(p, math.Log(4)), y) },
			errs, zeros, 13.25/32 + math.Log(2*math.Sqrt(2*math.Pi)),
		},
		"Hinge":              {losses.Hinge, errs, grid(1, -1, 1, -1), (0.5 + 1 + 3) / 4},
		"BinaryCrossEntropy": {losses.BinaryCrossEntropy, grid(0, 1000, -1000, math.Log(3)), grid(0.3, 1, 1, 0), (math.Ln2 + 1000 + math.Log(4)) / 4},
		"CrossEntropy":       {losses.CrossEntropy, grid(0, math.Log(3), math.Inf(-1), 1000), dense.Wrap([]float64{0, 1}, 2), math.Log(4) / 2},
		"no options":         {crossEntropy(0), grid(0, math.Log(3), math.Inf(-1), 1000), dense.Wrap([]float64{0, 1}, 2), math.Log(4) / 2},
		"ignored":            {crossEntropy(0, -100, 7), grid(0, math.Log(3), math.NaN(), 1), dense.Wrap([]float64{0, -100}, 2), math.Log(4)},
		"all ignored":        {crossEntropy(0.1, 1), errs, dense.Wrap([]float64{1, 1}, 2), 0},
		"smoothed":           {crossEntropy(0.2, 1), grid(0, math.Log(3), 5, 7), dense.Wrap([]float64{0, 1}, 2), 0.9*math.Log(4) + 0.1*math.Log(4.0/3)},
		"SoftCrossEntropy":   {losses.SoftCrossEntropy, grid(0, math.Log(3), 7, 7), grid(0.5, 0.5, 0.1, 0.9), (math.Log(16.0/3)/2 + math.Ln2) / 2},
	} {
		if got, err := value(c.f, c.prediction, c.target); err != nil || !(math.Abs(got-c.want) < 1e-12) {
			t.Errorf("%s = %v, %v; want %v", name, got, err, c.want)
		}
		err := graphtest.CheckOperation(func(in ...*graph.Node) *graph.Node { return c.f(in[0], graph.Constant(in[0].Graph(), c.target)) }, []int{2, 2})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if _, err := value(c.f, c.prediction, dense.New(tensor.Float64, 2, 1)); err == nil || !strings.Contains(err.Error(), "(2, 2) and the") {
			t.Errorf("%s takes a target of another shape: %v", name, err)
		}
	}
	hard := &graph.Param{Name: "targets", Value: grid(0, 1, 1, 0)}
	if err := graphtest.CheckGradients(func(g *graph.Graph) *graph.Node {
		return losses.SoftCrossEntropy(graph.Constant(g, errs), hard.Node(g))
	}, hard); err != nil {
		t.Error(err)
	}
	if _, err := value(losses.CrossEntropy, zeros, dense.Wrap([]float64{1, 2}, 2)); err == nil || !strings.Contains(err.Error(), "index 1 is 2") {
		t.Errorf("a label out of range gives %v", err)
	}
	if _, err := value(crossEntropy(2), zeros, dense.Wrap([]float64{1, 0}, 2)); err == nil || !strings.Contains(err.Error(), "the smoothing is 2") {
		t.Errorf("a smoothing out of range gives %v", err)
	}
}
