package quality

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

func normal(seed uint64, rows, width int) *tensor.Dense {
	return dense.Generate(tensor.Float64, rand.New(rand.NewPCG(seed, 0)).NormFloat64, rows, width)
}

func TestNearestAndParzenMatchPlainLoops(t *testing.T) {
	const width = 0.05
	x, y := normal(1, 1030, 3), normal(2, 9000, 3) // over a tile one way, and a strip the other
	x.Float64s()[0] = 50                           // its density underflows
	index, squared := Nearest(x, y)
	for i, got := range Parzen(x, y, width) {
		logs := make([]float64, dense.Rows(y))
		for j := range logs {
			d := floats.Distance(x.Float64s()[3*i:][:3], y.Float64s()[3*j:][:3], 2)
			logs[j] = -d * d / (2 * width * width)
		}
		want := floats.LogSumExp(logs) - math.Log(9000) - 1.5*math.Log(2*math.Pi*width*width)
		if math.Abs(got-want) > 1e-8 || index[i] != floats.MaxIdx(logs) || math.Abs(squared[i]+2*width*width*floats.Max(logs)) > 1e-9 {
			t.Fatalf("row %d: log-density %v and nearest %d, want %v and %d", i, got, index[i], want, floats.MaxIdx(logs))
		}
	}
}

func TestParzenWidthBeatsItsNeighbours(t *testing.T) {
	x, y := normal(3, 300, 8), normal(4, 500, 8)
	best := ParzenWidth(x, y)
	for _, other := range []float64{best - 0.01, best + 0.01} {
		if a, b := stat.Mean(Parzen(x, y, best), nil), stat.Mean(Parzen(x, y, other), nil); a <= b {
			t.Errorf("%v gives %v, and %v gives %v", best, a, other, b)
		}
	}
}

// Naeem et al. derive 1 − 2⁻ᵏ for two samples of one distribution.
func TestCoverage(t *testing.T) {
	x, y := normal(5, 2000, 4), normal(6, 2000, 4)
	if got := Coverage(x, y); math.Abs(got-31.0/32) > 0.015 {
		t.Errorf("real rows cover %v", got)
	}
	for i := range 2000 {
		y.Float64s()[4*i] = math.Abs(y.Float64s()[4*i])
	}
	if got := Coverage(x, y); got < 0.5 || got > 0.65 {
		t.Errorf("half of the distribution covers %v", got)
	}
}
