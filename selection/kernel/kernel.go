// Package kernel measures how alike points, and sets of points, are.
//
// Points are the rows of a float32 or float64 tensor.
package kernel

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/pairwise"
	"github.com/reef/reef/internal/vec"
)

// Gaussian is the kernel k(a, b) = Σ exp(−‖a − b‖²/2σ), summed over the bandwidths σ.
// A bandwidth is a variance: it is not squared.
type Gaussian struct {
	Bandwidths []float64
}

// Check refuses a kernel without bandwidths, or with one that is not a positive number.
func (k Gaussian) Check() error {
	if len(k.Bandwidths) == 0 || slices.ContainsFunc(k.Bandwidths, func(s float64) bool { return s <= 0 || !dense.Finite(s) }) {
		return fmt.Errorf("the bandwidths are %v; want one or more positive numbers", k.Bandwidths)
	}
	return nil
}

// Ladder returns a kernel that suits x: its bandwidths are 0.02, 0.05, 0.1, 0.2, 0.4
// and 0.8 times the median squared distance among up to 1000 evenly spaced rows.
func Ladder(x *tensor.Dense) (Gaussian, error) {
	x, err := dense.Table(x)
	if err != nil {
		return Gaussian{}, fmt.Errorf("kernel: %w", err)
	}
	n, width := min(dense.Rows(x), 1000), dense.Width(x)
	rows, difference := vec.NewMatrix(n, width, make([]float64, n*width)), make([]float64, width)
	var distances []float64
	for i := range n {
		dense.Read(rows.Row(i), x, i*dense.Rows(x)/n*width)
		for j := range i {
			vec.Map(vec.Sub, difference, rows.Row(i), rows.Row(j))
			distances = append(distances, vec.Dot(difference, difference))
		}
	}
	slices.Sort(distances)
	if n < 2 || distances[len(distances)/2] == 0 {
		return Gaussian{}, errors.New("most rows are equal, so their distances suggest no bandwidth; give the bandwidths yourself")
	}
	bandwidths := []float64{0.02, 0.05, 0.1, 0.2, 0.4, 0.8}
	vec.Affine(bandwidths, bandwidths, distances[len(distances)/2], 0)
	return Gaussian{bandwidths}, nil
}

// MMD2 returns the biased estimate of the squared maximum mean discrepancy:
// the mean of k within x, plus that within y, less twice that across.
func (k Gaussian) MMD2(x, y *tensor.Dense) (float64, error) {
	xx, yy, xy, err := k.means(x, y)
	return xx + yy - 2*xy, err
}

// UnbiasedMMD2 leaves each point's kernel with itself out of MMD2. It needs two
// independent rows or more on each side, and may be negative.
func (k Gaussian) UnbiasedMMD2(x, y *tensor.Dense) (float64, error) {
	xx, yy, xy, err := k.means(x, y)
	if err != nil {
		return 0, err
	}
	n, m, self := float64(dense.Rows(x)), float64(dense.Rows(y)), float64(len(k.Bandwidths))
	if n < 2 || m < 2 {
		return 0, fmt.Errorf("kernel: the unbiased MMD² needs 2 rows or more on each side, and has %v and %v", n, m)
	}
	return (n*xx-self)/(n-1) + (m*yy-self)/(m-1) - 2*xy, nil
}

func (k Gaussian) means(x, y *tensor.Dense) (xx, yy, xy float64, err error) {
	if err = k.Check(); err == nil {
		x, y, err = dense.Tables(x, y)
	}
	if err != nil {
		return 0, 0, 0, fmt.Errorf("kernel: %w", err)
	}
	pairs := pairwise.New(x.Dtype(), k.Bandwidths)
	pairs.Load(x, y)
	xx, yy, xy = pairs.Means(nil)
	return xx, yy, xy, nil
}
