// Package quality judges generated samples by their distances to real rows, without storing all pairs unless a function
// says so.
//
// The two tensors of each function must have passed dense.Tables.
package quality

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/pairwise"
	"github.com/reef/reef/internal/vec"
)

// distances visits the squared distances between row i of x and the rows of y from j on, a piece at a time.
func distances(x, y *tensor.Dense, visit func(i, j int, squared []float64)) {
	const strip = 8192 // rows of y that are copied at once
	pairs := pairwise.New(x.Dtype(), pairwise.Nearness, nil)
	for from := 0; from < dense.Rows(y); from += strip {
		pairs.Load(x, dense.Strip(y, from, min(from+strip, dense.Rows(y))))
		pairs.Cross(func(i, j int, values []float64) {
			vec.Affine(values, values, -1, 0)
			visit(i, from+j, values)
		})
	}
}

// Nearest returns, for each row of x, the first nearest row of y and its squared distance.
func Nearest(x, y *tensor.Dense) (index []int, squared []float64) {
	index, squared = make([]int, dense.Rows(x)), slices.Repeat([]float64{math.Inf(1)}, dense.Rows(x))
	distances(x, y, func(i, j int, d []float64) {
		at := floats.MinIdx(d)
		if d[at] < squared[i] {
			index[i], squared[i] = j+at, d[at]
		}
	})
	return index, squared
}

// Neighbours is how many other rows make up a neighbourhood in Coverage.
const Neighbours = 5

// Coverage (Naeem et al. 2020) is the share of rows with a sample no farther than their fifth nearest row.
func Coverage(rows, samples *tensor.Dense) float64 {
	const kept = Neighbours + 1 // a row is its own nearest
	least := slices.Repeat([]float64{math.Inf(1)}, kept*dense.Rows(rows))
	distances(rows, rows, func(i, _ int, squared []float64) {
		own := least[i*kept:][:kept]
		for _, d := range squared {
			if d < own[Neighbours] {
				own[Neighbours] = d
				slices.Sort(own)
			}
		}
	})
	_, nearest := Nearest(rows, samples)
	covered := 0
	for i, d := range nearest {
		if d <= least[i*kept+Neighbours] {
			covered++
		}
	}
	return float64(covered) / float64(len(nearest))
}

// Parzen returns the log-density of each row under an equal mixture of Gaussians, one centred on each sample, with the
// standard deviation width.
func Parzen(rows, samples *tensor.Dense, width float64) []float64 {
	logSums := slices.Repeat([]float64{math.Inf(-1)}, dense.Rows(rows))
	distances(rows, samples, func(i, _ int, d []float64) {
		top := weigh(d, d, width)
		logSums[i] = floats.LogSumExp([]float64{logSums[i], top + math.Log(vec.Sum(d))})
	})
	floats.AddConst(-math.Log(float64(dense.Rows(samples)))-float64(dense.Width(rows))/2*math.Log(2*math.Pi*width*width), logSums)
	return logSums
}

// weigh sets dst to exp(−squared/(2·width²) − top) and returns top, the largest exponent.
func weigh(dst, squared []float64, width float64) (top float64) {
	vec.Affine(dst, squared, -0.5/(width*width), 0)
	top = vec.Max(dst)
	vec.Affine(dst, dst, 1, -top)
	vec.Map(vec.Exp, dst, dst, nil)
	return top
}

// ParzenWidth returns the width, to two significant digits, that maximises the Parzen likelihood of the rows. It
// returns 0 if every row is also a sample. It stores all distances between rows and samples.
//
// It bisects for the width τ at which the likelihood's derivative is 0. There τ² equals the mean, over rows and
// columns, of the squared distance from a row to a sample drawn from that row's posterior.
func ParzenWidth(rows, samples *tensor.Dense) float64 {
	n, m := dense.Rows(rows), dense.Rows(samples)
	all, weights := vec.NewMatrix(n, m, make([]float64, n*m)), make([]float64, m)
	distances(rows, samples, func(i, j int, d []float64) { copy(all.Row(i)[j:], d) })
	low, high, values := 0.0, 0.0, float64(n*dense.Width(rows)) // bounds on τ²: all weight on the nearest sample, or equal weights
	for i := range n {
		low, high = low+floats.Min(all.Row(i))/values, high+vec.Sum(all.Row(i))/float64(m)/values
	}
	if low == 0 || !dense.Finite(high) {
		return 0
	}
	for high > 1.002*low {
		middle, implied := math.Sqrt(low)*math.Sqrt(high), 0.0
		for i := range n {
			weigh(weights, all.Row(i), math.Sqrt(middle))
			implied += vec.Dot(weights, all.Row(i)) / vec.Sum(weights) / values
		}
		if implied > middle {
			low = middle
		} else {
			high = middle
		}
	}
	width := math.Sqrt(low)
	scale := math.Pow(10, 1-math.Floor(math.Log10(width)))
	return math.Round(width*scale) / scale
}
