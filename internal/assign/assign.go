// Package assign solves the assignment problem by the Hungarian method, with shortest augmenting paths.
package assign

import (
	"math"
	"slices"
)

// Cheapest gives each of n rows a column of its own, for the least total of their finite costs, in n³ steps.
func Cheapest(n int, cost func(row, column int) float64) (columnOf []int) {
	// The prices keep every cost − rowPrice − columnPrice at 0 or more, and at 0 for the pairs made. Column n is where a new row waits.
	rowPrice, columnPrice, rowOf := make([]float64, n), make([]float64, n+1), slices.Repeat([]int{-1}, n+1)
	for row := range n {
		slack, before, reached := slices.Repeat([]float64{math.Inf(1)}, n+1), make([]int, n+1), make([]bool, n+1)
		at := n
		for rowOf[n] = row; rowOf[at] >= 0; {
			reached[at] = true
			from, next := rowOf[at], slices.Index(reached, false)
			for c := range n {
				if reached[c] {
					continue
				}
				if reduced := cost(from, c) - rowPrice[from] - columnPrice[c]; reduced < slack[c] {
					slack[c], before[c] = reduced, at
				}
				if slack[c] < slack[next] {
					next = c
				}
			}
			rise := slack[next]
			for c, in := range reached {
				if in {
					rowPrice[rowOf[c]], columnPrice[c] = rowPrice[rowOf[c]]+rise, columnPrice[c]-rise
				} else {
					slack[c] -= rise
				}
			}
			at = next
		}
		for ; at != n; at = before[at] {
			rowOf[at] = rowOf[before[at]]
		}
	}
	columnOf = make([]int, n)
	for column, row := range rowOf[:n] {
		columnOf[row] = column
	}
	return columnOf
}
