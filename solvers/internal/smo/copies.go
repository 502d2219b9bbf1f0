package smo

import (
	"context"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// Variables of identical points that have one sign and one linear term enter the dual only through
// their sum, so the backend solves for that. Data of categories, such as a9a, has many of them.

// copies says which points of a set are identical.
type copies struct {
	first    []int // the first copy of each point, or nil if none has a copy
	repeated []bool
}

func findCopies(ctx context.Context, team parallel.Team, x points.Set) (c copies, err error) {
	c.first, err = points.Firsts(ctx, team, x)
	c.repeated = make([]bool, len(c.first))
	for i, first := range c.first {
		c.repeated[first] = c.repeated[first] || first != i
	}
	return c, err
}

// merge returns p with one variable for each such sum, and the one that each of p's went to.
// into is nil if p is returned as it is.
func (c copies) merge(p compute.Problem) (merged compute.Problem, into []int) {
	if c.first == nil || !slices.ContainsFunc(p.Rows, func(row int) bool { return c.repeated[c.first[row]] }) {
		return p, nil
	}
	type term struct {
		row    int
		sign   int8
		linear float64
	}
	var leaders []int // the first of p's variables in each sum
	sums, into := map[term]int{}, make([]int, len(p.Rows))
	for v, row := range p.Rows {
		t := term{c.first[row], p.Sign[v], p.Linear[v]}
		if into[v] = len(leaders); c.repeated[t.row] {
			if sum, seen := sums[t]; seen {
				into[v] = sum
				continue
			}
			sums[t] = into[v]
		}
		leaders = append(leaders, v)
	}
	add := func(values []float64) []float64 {
		if values == nil {
			return nil
		}
		totals := make([]float64, len(leaders))
		for v, value := range values {
			totals[into[v]] += value
		}
		return totals
	}
	merged = p
	merged.Rows = points.Take(c.first, points.Take(p.Rows, leaders)) // so that the other copies share kernel values too
	merged.Sign, merged.Linear, merged.Gradient = points.Take(p.Sign, leaders), points.Take(p.Linear, leaders), points.Take(p.Gradient, leaders)
	merged.Upper, merged.Alpha = add(p.Upper), add(p.Alpha)
	return merged, into
}

// share undoes merge for a solution. It fills each variable of a sum in turn, which leaves at most one of them free.
func share(s compute.Solution, into []int, upper []float64) compute.Solution {
	if into == nil {
		return s
	}
	alpha, given := make([]float64, len(into)), make([]float64, len(s.Alpha))
	for v, sum := range into {
		// Bounds are added as merge added them, so that a sum at its bound puts every variable exactly at its own.
		if given[sum]+upper[v] <= s.Alpha[sum] {
			alpha[v], given[sum] = upper[v], given[sum]+upper[v]
		} else {
			alpha[v], given[sum] = min(s.Alpha[sum]-given[sum], upper[v]), s.Alpha[sum]
		}
	}
	s.Alpha, s.Gradient = alpha, points.Take(s.Gradient, into)
	return s
}
