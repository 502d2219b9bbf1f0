package linear

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
)

const (
	// visitsPerVariable bounds the work of a descent. It nears the optimum far sooner than SMO, but crawls at the end.
	visitsPerVariable = 20
	// penaltyShare is the weight of the penalty, beside the mean k(x,x).
	penaltyShare = 0.01
	// shrinkShare is the part of the last pass's steepest slope that sets a variable aside at its bound.
	shrinkShare = 0.25
	// visitsPerPoll is how often a pass looks at its context.
	visitsPerPoll = 1 << 10
)

// descent is dual coordinate descent with shrinking (Hsieh et al. 2008), which has no equality constraint and so
// no free intercept. Here the method of multipliers adds one: with β = Sign·α, a pass minimises
//
//	½‖w‖² + Linearᵀα + intercept·Σβ + ½·penalty·(Σβ)²,
//
// and then moves the intercept by penalty·Σβ, until Σβ is 0.
type descent struct {
	*Points
	w                       []float64
	intercept, penalty, sum float64
	updates                 int
}

// coordinate is a variable. A pass takes them in a random order, so each has all that it needs in one place.
type coordinate struct {
	vector
	beta, lower, upper float64
	linear             float64 // its term of the objective, for each unit of β
	step               float64 // the reciprocal of its curvature
	variable           int
}

// Descend returns a feasible point near the optimum of p, which must start at 0 and have one constraint.
// It stops at p's tolerance, or when SMO would go on faster. diagonal holds each point's Self.
func (x *Points) Descend(ctx context.Context, team parallel.Team, p *compute.Problem, diagonal []float64) (compute.Solution, error) {
	d, all := &descent{Points: x, w: make([]float64, x.features())}, make([]coordinate, 0, len(p.Rows))
	for v, row := range p.Rows {
		if sign := float64(p.Sign[v]); p.Upper[v] > 0 {
			all = append(all, coordinate{x.at(row), 0, min(0, sign*p.Upper[v]), max(0, sign*p.Upper[v]), sign * p.Linear[v], 0, v})
			d.penalty += diagonal[row]
		}
	}
	d.penalty *= penaltyShare / float64(len(all))
	for i := range all {
		all[i].step = 1 / (diagonal[p.Rows[all[i].variable]] + d.penalty)
	}
	rng, active := rand.New(rand.NewPCG(1, 1)), all
	low, high := math.Inf(-1), math.Inf(1)
	for visits := visitsPerVariable * len(all); visits > 0 && d.penalty > 0 && d.updates+len(active) <= p.MaxIterations/2 && ctx.Err() == nil; {
		rng.Shuffle(len(active), func(i, j int) { active[i], active[j] = active[j], active[i] })
		whole := len(active) == len(all)
		visits -= len(active) + 1
		active, low, high = d.pass(ctx, active, low, high)
		d.intercept += d.penalty * d.sum
		if high-low <= p.Tolerance/2 { // half, since the variables moved on after they were measured
			if whole {
				break
			}
			active, low, high = all, math.Inf(-1), math.Inf(1)
		}
	}
	if err := ctx.Err(); err != nil {
		return compute.Solution{}, err
	}
	balance(all)
	return d.solution(team, p, all), nil
}

// pass optimises each active variable in turn, and returns the range of their projected slopes. It moves
// to the end, and leaves out, those that are held at a bound by a steep slope.
func (d *descent) pass(ctx context.Context, active []coordinate, lastLow, lastHigh float64) (kept []coordinate, low, high float64) {
	steepest := max(lastHigh, -lastLow) * shrinkShare
	for i, visits := 0, 1; i < len(active); i, visits = i+1, visits+1 {
		if visits%visitsPerPoll == 0 && ctx.Err() != nil {
			break
		}
		c := &active[i]
		slope := c.dot(d.w) + d.intercept + d.penalty*d.sum + c.linear
		if c.beta == c.lower && slope >= 0 || c.beta == c.upper && slope <= 0 {
			if last := len(active) - 1; math.Abs(slope) > steepest {
				*c, active[last] = active[last], *c
				active, i = active[:last], i-1
			}
			continue
		}
		low, high = min(low, slope), max(high, slope)
		beta := min(max(c.beta-slope*c.step, c.lower), c.upper)
		c.addTo(d.w, d.scale*(beta-c.beta))
		d.sum, d.updates, c.beta = d.sum+beta-c.beta, d.updates+1, beta
	}
	return active, low, high
}

// balance brings Σβ to 0 by scaling down the heavier side: its free variables if they will do, and otherwise all.
func balance(all []coordinate) {
	var excess float64
	for i := range all {
		excess += all[i].beta
	}
	for _, boundedToo := range []bool{false, true} {
		var heavy []*coordinate
		var total float64
		for i := range all {
			if c := &all[i]; c.beta*excess > 0 && (boundedToo || c.lower < c.beta && c.beta < c.upper) {
				heavy, total = append(heavy, c), total+c.beta
			}
		}
		if math.Abs(total) > math.Abs(excess) || boundedToo {
			for _, c := range heavy {
				c.beta *= max(1-excess/total, 0)
			}
			return
		}
	}
}

// solution makes w anew, without the rounding of its many updates, and finds the gradient and the gap from it.
func (d *descent) solution(team parallel.Team, p *compute.Problem, all []coordinate) compute.Solution {
	n := len(p.Rows)
	s := compute.Solution{Alpha: make([]float64, n), Gradient: make([]float64, n), Iterations: d.updates}
	for i := range all {
		s.Alpha[all[i].variable] = math.Abs(all[i].beta)
	}
	clear(d.w)
	for v, alpha := range s.Alpha {
		if alpha != 0 {
			d.at(p.Rows[v]).addTo(d.w, d.scale*float64(p.Sign[v])*alpha)
		}
	}
	team.Ranges(n, 1024, 16*flopsPerValue*float64(n), func(lo, hi int) {
		for v := lo; v < hi; v++ {
			s.Gradient[v] = float64(p.Sign[v])*d.at(p.Rows[v]).dot(d.w) + p.Linear[v]
		}
	})
	maxUp, minLow := math.Inf(-1), math.Inf(1)
	for i := range all {
		c := &all[i]
		indicator := -float64(p.Sign[c.variable]) * s.Gradient[c.variable]
		if c.beta < c.upper {
			maxUp = max(maxUp, indicator)
		}
		if c.beta > c.lower {
			minLow = min(minLow, indicator)
		}
	}
	s.Gap = max(maxUp-minLow, 0)
	return s
}
