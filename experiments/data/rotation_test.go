package data

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

func TestWidePCAMatchesTheSVD(t *testing.T) {
	const rows, width, keep = 40, maxNarrow + 1, 5
	c := DefaultConfig()
	c.Tensor, c.PCA = dense.Generate(tensor.Float64, rand.New(rand.NewPCG(1, 2)).NormFloat64, rows, width), PCA{Count: keep}
	set, err := Load(c, 1, tensor.Float64)
	if err != nil {
		t.Fatal(err)
	}
	var pc stat.PC
	var axes mat.Dense
	pc.PrincipalComponents(dense.Mat(c.Tensor), nil)
	pc.VectorsTo(&axes)
	for j := range keep {
		want := mat.Col(nil, j, &axes)
		if slices.Max(want) < -slices.Min(want) {
			floats.Scale(-1, want)
		}
		if !floats.EqualApprox(mat.Col(nil, j, set.Transform.forward), want, 1e-11) {
			t.Errorf("axis %d differs", j)
		}
	}
	c.PCA.Count = rows
	if _, err := Load(c, 1, tensor.Float64); err == nil || !strings.Contains(err.Error(), "vary in 39 directions") {
		t.Errorf("with too low a rank: %v", err)
	}
}

func BenchmarkPCA(b *testing.B) {
	c := DefaultConfig()
	c.Tensor, c.PCA = dense.Generate(tensor.Float64, rand.New(rand.NewPCG(1, 2)).NormFloat64, 2000, 1024), PCA{Count: 60}
	for b.Loop() {
		if _, err := Load(c, 1, tensor.Float64); err != nil {
			b.Fatal(err)
		}
	}
}
