package linear

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
)

var (
	// visitsPerVariable bounds the work of a descent. It nears the optimum far sooner than SMO, but crawls at the end.
	visitsPerVariable = int(zzEnv("V", 30))
	// penaltyShare is the weight of the penalty, beside the mean k(x,x).
	penaltyShare = zzEnv("R", 0.1)
)

// descent is dual coordinate descent with shrinking (Hsieh et al. 2008), which has no equality constraint and so
// no free intercept. Here the method of multipliers adds one: with β = Sign·α, a pass minimises
//
//	½‖w‖² + Linearᵀα + intercept·Σβ + ½·penalty·(Σβ)²,
//
// and then moves the intercept by penalty·Σβ, until Σβ is 0.
type descent struct {
	*Points
	*compute.Problem
	w, alpha, curvature     []float64
	intercept, penalty, sum float64
	updates                 int
}

// Descend returns a feasible point near the optimum of p, which must start at 0 and have one constraint.
// It stops at p's tolerance, or when SMO would go on faster. diagonal holds each point's Self.
func (x *Points) Descend(ctx context.Context, team parallel.Team, p *compute.Problem, diagonal []float64) compute.Solution {
	n := len(p.Rows)
	d := &descent{Points: x, Problem: p, w: make([]float64, x.features()), alpha: make([]float64, n), curvature: make([]float64, n)}
	var all []int
	for v, row := range p.Rows {
		if d.curvature[v] = diagonal[row]; p.Upper[v] > 0 {
			all, d.penalty = append(all, v), d.penalty+diagonal[row]
		}
	}
	d.penalty *= penaltyShare / float64(len(all))
	rng, active := rand.New(rand.NewPCG(1, 1)), slices.Clone(all)
	low, high := math.Inf(-1), math.Inf(1)
	for visits := visitsPerVariable * n; visits > 0 && d.penalty > 0 && d.updates+len(active) <= p.MaxIterations/2 && ctx.Err() == nil; {
		rng.Shuffle(len(active), func(i, j int) { active[i], active[j] = active[j], active[i] })
		whole := len(active) == len(all)
		visits -= len(active) + 1
		active, low, high = d.pass(active, low, high)
		d.intercept += d.penalty * d.sum
		if high-low <= p.Tolerance/2 { // half, since the variables moved on after they were measured
			if whole {
				break
			}
			active, low, high = append(active[:0], all...), 0, 0
		}
		if low == 0 {
			low = math.Inf(-1)
		}
		if high == 0 {
			high = math.Inf(1)
		}
	}
	d.balance(all)
	return d.solution(team)
}

// pass optimises each active variable in turn. It drops those that a slope beyond the last pass's range holds at a bound,
// and returns the rest with the range of their projected slopes.
func (d *descent) pass(active []int, lastLow, lastHigh float64) (kept []int, low, high float64) {
	kept = active[:0]
	for _, v := range active {
		sign, alpha, upper := float64(d.Sign[v]), d.alpha[v], d.Upper[v]
		slope := sign*(d.dot(d.w, d.Rows[v])+d.intercept+d.penalty*d.sum) + d.Linear[v]
		if alpha == 0 && slope > lastHigh || alpha == upper && slope < lastLow {
			continue
		}
		if kept = append(kept, v); alpha == 0 && slope >= 0 || alpha == upper && slope <= 0 {
			continue
		}
		low, high = min(low, slope), max(high, slope)
		d.alpha[v] = min(max(alpha-slope/(d.curvature[v]+d.penalty), 0), upper)
		change := sign * (d.alpha[v] - alpha)
		d.add(d.w, d.Rows[v], change)
		d.sum, d.updates = d.sum+change, d.updates+1
	}
	return kept, low, high
}

// balance brings Σβ to 0 by scaling down the heavier side: its free variables if they will do, and otherwise all.
func (d *descent) balance(all []int) {
	var excess float64
	for _, v := range all {
		excess += float64(d.Sign[v]) * d.alpha[v]
	}
	for _, boundedToo := range []bool{false, true} {
		heavy := slices.DeleteFunc(slices.Clone(all), func(v int) bool {
			return float64(d.Sign[v])*excess <= 0 || d.alpha[v] == d.Upper[v] && !boundedToo
		})
		var total float64
		for _, v := range heavy {
			total += d.alpha[v]
		}
		if total > math.Abs(excess) || boundedToo {
			for _, v := range heavy {
				d.alpha[v] *= max(1-math.Abs(excess)/total, 0)
			}
			return
		}
	}
}

// solution makes w anew, without the rounding of its many updates, and finds the gradient and the gap from it.
func (d *descent) solution(team parallel.Team) compute.Solution {
	clear(d.w)
	for v, alpha := range d.alpha {
		if alpha != 0 {
			d.add(d.w, d.Rows[v], float64(d.Sign[v])*alpha)
		}
	}
	s := compute.Solution{Alpha: d.alpha, Gradient: d.curvature, Iterations: d.updates}
	team.Ranges(len(d.alpha), 1024, 16*flopsPerValue*float64(len(d.alpha)), func(lo, hi int) {
		for v := lo; v < hi; v++ {
			s.Gradient[v] = float64(d.Sign[v])*d.dot(d.w, d.Rows[v]) + d.Linear[v]
		}
	})
	maxUp, minLow := math.Inf(-1), math.Inf(1)
	for v, alpha := range d.alpha {
		indicator, canRise, canFall := -float64(d.Sign[v])*s.Gradient[v], alpha < d.Upper[v], alpha > 0
		if d.Sign[v] < 0 {
			canRise, canFall = canFall, canRise
		}
		if canRise {
			maxUp = max(maxUp, indicator)
		}
		if canFall {
			minLow = min(minLow, indicator)
		}
	}
	s.Gap = max(maxUp-minLow, 0)
	return s
}
