package data

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

const waveLength = 21

// wavePairs holds the peaks, counted from 0, of the two triangles that each class blends.
var wavePairs = [3][2]float64{{10, 14}, {10, 6}, {14, 6}}

func triangle(peak float64, i int) float64 { return max(6-math.Abs(float64(i)-peak), 0) }

// Waveform draws n ≥ 1 rows of the waveform data of Breiman et al. (1984): a uniform
// blend of two of three triangular waves at 21 points, plus standard normal noise.
func Waveform(n int, rng *rand.Rand) *tensor.Dense {
	if n < 1 {
		return nil
	}
	items := make([]float64, 0, n*waveLength)
	for range n {
		pair, u := wavePairs[rng.IntN(3)], rng.Float64()
		for i := range waveLength {
			items = append(items, u*triangle(pair[0], i)+(1-u)*triangle(pair[1], i)+rng.NormFloat64())
		}
	}
	return dense.Wrap(items, n, waveLength)
}

// WaveformLogDensity is the true log-density of Waveform, which no model beats on average.
// Each class is a Gaussian smeared along a segment of length s: at a distance r from
// the segment's line, and t along it, its density is (2π)⁻¹⁰·exp(−r²/2)·(Φ(t) − Φ(t − s))/s.
func WaveformLogDensity(x [21]float64) float64 {
	var terms [3]float64
	for class, pair := range wavePairs {
		var s, t, squared float64
		for i := range x {
			along, offset := triangle(pair[0], i)-triangle(pair[1], i), x[i]-triangle(pair[1], i)
			s, t, squared = s+along*along, t+along*offset, squared+offset*offset
		}
		s = math.Sqrt(s)
		t /= s
		beyond := math.Abs(t-s/2) - s/2 // by symmetry, so that the tails do not cancel
		mass := (math.Erfc(beyond/math.Sqrt2) - math.Erfc((beyond+s)/math.Sqrt2)) / 2
		terms[class] = math.Log(mass/s) - (squared-t*t)/2
	}
	return floats.LogSumExp(terms[:]) - math.Log(3) - 10*math.Log(2*math.Pi)
}
