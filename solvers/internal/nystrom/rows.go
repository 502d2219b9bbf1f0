package nystrom

import (
	"maps"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/points"
)

// Draw returns m of the n rows, ascending and drawn uniformly from those whose
// weight is not zero, or all of those if they are fewer. weights may be nil.
func Draw(n, m int, weights []float64, random *rand.Rand) []int {
	rows, _ := DrawOwn(nil, n, m, weights, random) // only other ranks can make it fail
	return rows
}

// DrawOwn is Draw from the rows of all the ranks, whose generators are in step. It returns those that are
// among this rank's n, as it numbers them. The same rows are drawn however they are shared out.
func DrawOwn(g *cluster.Group, n, m int, weights []float64, random *rand.Rand) ([]int, error) {
	eligible, err := g.Rows(n - floats.Count(func(w float64) bool { return w == 0 }, weights))
	if err != nil {
		return nil, err
	}
	rows := eligible.Own(choose(eligible.Len, m, random))
	for i, seen, k := 0, 0, 0; weights != nil && k < len(rows); i++ {
		if weights[i] == 0 {
			continue
		}
		if rows[k] == seen {
			rows[k], k = i, k+1
		}
		seen++
	}
	return rows, nil
}

// longestReservoir bounds the rows that are drawn from in a pass over them all. Every rank makes that pass, in a fifth of a second.
const longestReservoir = 1 << 26

// choose returns m of the numbers below n, or all of them, ascending.
func choose(n, m int, random *rand.Rand) []int {
	if m = min(m, n); n > longestReservoir { // Floyd's method, whose time does not grow with n
		chosen := make(map[int]bool, m)
		for last := n - m; last < n; last++ {
			k := random.IntN(last + 1)
			if chosen[k] {
				k = last
			}
			chosen[k] = true
		}
		return slices.Sorted(maps.Keys(chosen))
	}
	chosen := points.Range(0, m)
	for i := m; i < n; i++ {
		if k := random.IntN(i + 1); k < m {
			chosen[k] = i
		}
	}
	slices.Sort(chosen)
	return chosen
}

// Centers returns a copy of m points that [DrawOwn] draws from all the ranks' x, with their numbers among all the rows.
func Centers(g *cluster.Group, x points.Set, m int, weights []float64, random *rand.Rand) (centers points.Set, rows []int, err error) {
	share, err := g.Rows(points.Len(x))
	if err != nil {
		return nil, nil, err
	}
	if rows, err = DrawOwn(g, points.Len(x), m, weights, random); err != nil {
		return nil, nil, err
	}
	if centers, err = cluster.ConcatPoints(g, points.Subset(x, rows)); err != nil {
		return nil, nil, err
	}
	for k := range rows {
		rows[k] += share.Lo
	}
	rows, err = cluster.Concat(g, rows)
	return centers, rows, err
}

// Mean is [stat.Mean] over the values of all the ranks.
func Mean(g *cluster.Group, values, weights []float64) (float64, error) {
	if g == nil {
		return stat.Mean(values, weights), nil
	}
	sums := []float64{floats.Sum(values), float64(len(values))}
	if weights != nil {
		sums = []float64{floats.Dot(weights, values), floats.Sum(weights)}
	}
	err := g.Sum(sums)
	return sums[0] / sums[1], err
}
