package losses_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/losses"
)

func TestOrthogonalityPenalties(t *testing.T) {
	// WᵀW − I is [1 2; 2 4], of the eigenvalues 0 and 5, and WWᵀ − I has −1 besides.
	w := []float64{1, 0, 1, 2, 0, 1}
	for name, c := range map[string]struct {
		penalty func(w *graph.Node) *graph.Node
		want    float64
	}{
		"soft": {losses.SoftOrthogonality, 25}, "double soft": {losses.DoubleSoftOrthogonality, 25 + 26}, "coherence": {losses.MutualCoherence, 4},
		"SRIP": {func(w *graph.Node) *graph.Node { return losses.SRIP(w, 200) }, 5},
	} {
		at := func(w *tensor.Dense, wide bool) (float64, []float64) {
			f := graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
				value := c.penalty(in[0])
				if wide {
					value = c.penalty(graph.Reshape(graph.Transpose(in[0]), 2, 1, -1))
				}
				return append(graph.Gradients(value, in[0]), value)
			})
			f.Rand = seeded()
			out, err := f.Run(w)
			if err != nil {
				t.Fatal(err)
			}
			return graph.Item(out[1]), dense.Float64s(out[0])
		}
		for _, wide := range []bool{false, true} {
			if got, _ := at(dense.Wrap(w, 3, 2), wide); math.Abs(got-c.want) > 1e-12 {
				t.Errorf("%s, wide %v: got %v, want %v", name, wide, got, c.want)
			}
		}
		if got, grad := at(dense.Wrap([]float32{0, 1, -1, 0}, 2, 2), false); got != 0 || floats.Norm(grad, 2) != 0 {
			t.Errorf("%s of a rotation is %v, with the gradient %v", name, got, grad)
		}
		if err := graphtest.CheckOperation(func(in ...*graph.Node) *graph.Node { return c.penalty(in[0]) }, []int{4, 3}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
