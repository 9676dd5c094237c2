// Package assign solves the assignment problem by the Hungarian method, with shortest augmenting paths.
package assign

import (
	"math"
	"slices"
)

// Cheapest assigns each of n rows to a different one of n columns so that the total cost is least, in O(n³) steps. The
// costs must be finite.
func Cheapest(n int, cost func(row, column int) float64) (columnOf []int) {
	costs := make([]float64, n*n)
	for i := range costs {
		costs[i] = cost(i/n, i%n)
	}
	return new(Solver).Cheapest(n, costs)
}

// A Solver reuses its memory from one problem to the next. Its zero value is ready to use.
type Solver struct {
	// The prices are the dual variables. They keep cost − rowPrice − columnPrice at 0 or more for every pair, and at 0
	// for the assigned pairs.
	rowPrice, columnPrice []float64
	rowOf, columnOf       []int // −1 until paired

	// These belong to one search.
	distance []float64 // shortest known distance to each column
	before   []int     // for each column, the row that precedes it on that path
	columns  []int     // the open ones first, then those that are settled
}

func filled[T int | float64](s []T, n int, v T) []T {
	s = slices.Grow(s[:0], n)[:n]
	for i := range s {
		s[i] = v
	}
	return s
}

// Cheapest solves the assignment problem for an n×n matrix of costs in row order. The result is valid until the next
// call.
func (s *Solver) Cheapest(n int, costs []float64) (columnOf []int) {
	s.rowPrice, s.columnPrice = filled(s.rowPrice, n, 0), filled(s.columnPrice, n, 0)
	s.rowOf, s.columnOf, s.before = filled(s.rowOf, n, -1), filled(s.columnOf, n, -1), filled(s.before, n, 0)
	for row := range n {
		free, settled := s.search(row, n, costs)
		s.rowPrice[row] += s.distance[free]
		for _, c := range settled {
			gain := s.distance[free] - s.distance[c]
			s.rowPrice[s.rowOf[c]] += gain
			s.columnPrice[c] -= gain
		}
		for free >= 0 { // each row on the path takes the next column
			from := s.before[free]
			s.rowOf[free] = from
			free, s.columnOf[from] = s.columnOf[from], free
		}
	}
	return s.columnOf
}

// search runs Dijkstra's algorithm from an unassigned row to the nearest unassigned column. It also returns the
// assigned columns that it settled on the way.
func (s *Solver) search(row, n int, costs []float64) (free int, settled []int) {
	s.distance, s.columns = filled(s.distance, n, math.Inf(1)), filled(s.columns, n, 0)
	for c := range s.columns {
		s.columns[c] = c
	}
	reached := 0.0
	for open := n; ; open-- {
		base, own := reached-s.rowPrice[row], costs[row*n:][:n]
		nearest, least := 0, math.Inf(1)
		for at, c := range s.columns[:open] {
			through := base + own[c] - s.columnPrice[c]
			if through < s.distance[c] {
				s.distance[c], s.before[c] = through, row
			}
			if s.distance[c] < least {
				nearest, least = at, s.distance[c]
			}
		}
		c := s.columns[nearest]
		if s.rowOf[c] < 0 {
			return c, s.columns[open:]
		}
		s.columns[nearest], s.columns[open-1] = s.columns[open-1], c
		row, reached = s.rowOf[c], least
	}
}
