package losses_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/losses"
)

// Two equal components far apart share the four levels ⅛, ⅜, ⅝ and ⅞: each has its own quartiles.
func TestSlicedWassersteinReferenceValue(t *testing.T) {
	out, err := graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
		return []*graph.Node{losses.SlicedWasserstein(in[0], in[1], in[2], in[3])}
	}).Run(dense.Wrap([]float64{50, -50, 50, -50}, 1, 4), dense.Wrap([]float64{0.5, 0.5}, 1, 2), dense.Wrap([]float64{50, -50}, 1, 2), dense.Wrap([]float64{1, 3}, 1, 2))
	if err != nil {
		t.Fatal(err)
	}
	if want := 5 * math.Pow(distuv.UnitNormal.Quantile(0.75), 2); math.Abs(graph.Item(out[0])-want) > 1e-10 {
		t.Errorf("got %v, want %v", graph.Item(out[0]), want)
	}
}
