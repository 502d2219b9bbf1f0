// Package lbfgs minimises a smooth function within bounds, by limited-memory
// BFGS on the variables that no bound holds and a line search along the
// projected path. gonum's optimisers take no bounds.
package lbfgs

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Problem is a function to minimise for Lower ≤ x ≤ Upper.
type Problem struct {
	// Evaluate returns f(x) and sets its gradient. A value of +Inf or NaN marks
	// a point to step back from; an error ends the search.
	Evaluate     func(x, gradient []float64) (float64, error)
	Lower, Upper []float64 // may hold infinities

	MaxStep float64 // the furthest that a variable moves in one iteration
	// The search ends when no free variable has a slope above Slope, or when
	// successive iterations each gain less than Gain·max(|f|, 1).
	Slope, Gain float64
}

// ErrStart reports a function that is not finite where the search starts.
var ErrStart = errors.New("the objective is not finite at the starting point")

const (
	memory       = 40   // pairs kept: an evaluation costs far more than using them
	sufficient   = 1e-4 // Wolfe's constant for the decrease
	flattened    = 0.9  // and for the curvature
	maxTrials    = 20   // evaluations in one line search
	idleToFinish = 3    // successive iterations without gain
)

type point struct {
	x, gradient []float64
	value       float64
}

// pair is a step and the change in the gradient over it.
type pair struct{ s, y []float64 }

// Descent is a search under way, which can be paused and taken further.
type Descent struct {
	Iterations int
	Converged  bool
	// Pace is what the last two iterations gained, or +Inf before them.
	Pace float64

	problem Problem
	at      point
	pairs   []pair
	idle    int
	gain    float64 // of the last iteration
}

// Start begins a search at a point, moved inside the bounds.
func Start(p Problem, start []float64) (*Descent, error) {
	at, err := p.evaluate(slices.Clone(start))
	if err != nil {
		return nil, err
	}
	if math.IsInf(at.value, 1) {
		return nil, ErrStart
	}
	return &Descent{Pace: math.Inf(1), problem: p, at: at, gain: math.Inf(1)}, nil
}

// X returns the best point so far, which the caller must not change.
func (d *Descent) X() []float64 { return d.at.x }

// Value returns f at X.
func (d *Descent) Value() float64 { return d.at.value }

// Inherit takes over the curvature that another search has learned, of a function that is about f/ratio.
func (d *Descent) Inherit(from *Descent, ratio float64) {
	for _, p := range from.pairs {
		d.pairs = append(d.pairs, pair{p.s, floats.ScaleTo(make([]float64, len(p.y)), ratio, p.y)})
	}
}

// Run makes at most this many more iterations. It pauses sooner if its Pace falls below enough.
func (d *Descent) Run(iterations int, enough float64) error {
	p := d.problem
	for end := d.Iterations + iterations; ; {
		free := p.free(d.at)
		slope := masked(d.at.gradient, free)
		if d.Converged = d.idle == idleToFinish || floats.Norm(slope, math.Inf(1)) <= p.Slope; d.Converged || d.Iterations == end || d.Pace < enough {
			return nil
		}
		next, blocked, err := p.search(d.at, direction(slope, d.pairs, free))
		if err == nil && blocked && !p.gains(d.at, next) {
			next, err = p.slide(next, slope)
		}
		if err != nil {
			return err
		}
		if next.value == d.at.value {
			// Where even steepest descent gains nothing, rounding has ended the search.
			if d.pairs == nil {
				d.idle = idleToFinish
			}
			d.pairs = nil
			continue
		}
		if d.idle++; p.gains(d.at, next) {
			d.idle = 0
		}
		gain := d.at.value - next.value
		d.pairs = append(d.pairs[max(len(d.pairs)-memory+1, 0):], pair{difference(next.x, d.at.x), difference(next.gradient, d.at.gradient)})
		d.at, d.Pace, d.gain = next, d.gain+gain, gain
		d.Iterations++
	}
}

func (p Problem) gains(from, to point) bool {
	return from.value-to.value > p.Gain*max(math.Abs(to.value), 1)
}

// slide moves one variable at a time, to get along an edge past which f is undefined.
func (p Problem) slide(at point, slope []float64) (_ point, err error) {
	for i := 0; i < len(slope) && err == nil; i++ {
		if slope[i] != 0 {
			d := make([]float64, len(slope))
			d[i] = -math.Copysign(1, at.gradient[i])
			at, _, err = p.search(at, d)
		}
	}
	return at, err
}

// evaluate projects x onto the bounds. Anything not finite gives the value +Inf.
func (p Problem) evaluate(x []float64) (point, error) {
	for i, v := range x {
		x[i] = min(max(v, p.Lower[i]), p.Upper[i])
	}
	gradient := make([]float64, len(x))
	value, err := p.Evaluate(x, gradient)
	if sum := value + floats.Sum(gradient); math.IsNaN(sum) || math.IsInf(sum, 0) {
		value = math.Inf(1)
	}
	return point{x, gradient, value}, err
}

// free is 0 for a variable that its gradient presses against a bound, else 1.
func (p Problem) free(at point) []float64 {
	free := make([]float64, len(at.x))
	for i, g := range at.gradient {
		if g > 0 && at.x[i] > p.Lower[i] || g <= 0 && at.x[i] < p.Upper[i] {
			free[i] = 1
		}
	}
	return free
}

// direction returns −H·slope by the two-loop recursion on the free variables.
// Without curvature to go by, it has unit length.
func direction(slope []float64, pairs []pair, free []float64) []float64 {
	d := slices.Clone(slope)
	scale := 1 / floats.Norm(slope, 2)
	used, weights := make([]pair, 0, len(pairs)), make([]float64, 0, len(pairs))
	allFree := !slices.Contains(free, 0)
	for _, full := range slices.Backward(pairs) {
		s, y := full.s, full.y
		if !allFree {
			s, y = masked(s, free), masked(y, free)
		}
		sy := floats.Dot(s, y)
		if sy <= 1e-10*floats.Norm(s, 2)*floats.Norm(y, 2) {
			continue
		}
		if len(used) == 0 {
			scale = sy / floats.Dot(y, y)
		}
		weight := floats.Dot(s, d) / sy
		floats.AddScaled(d, -weight, y)
		used, weights = append(used, pair{s, y}), append(weights, weight)
	}
	floats.Scale(scale, d)
	for i, u := range slices.Backward(used) {
		floats.AddScaled(d, weights[i]-floats.Dot(u.y, d)/floats.Dot(u.s, u.y), u.s)
	}
	floats.Scale(-1, d)
	return d
}

// search returns a point along d that meets the weak Wolfe conditions, or
// failing that the best one tried, which may be from itself. blocked says that f was
// undefined on the way.
func (p Problem) search(from point, d []float64) (_ point, blocked bool, _ error) {
	longest := p.MaxStep / floats.Norm(d, math.Inf(1))
	best, length := from, min(1, longest)
	for range maxTrials {
		trial, err := p.evaluate(floats.AddScaledTo(make([]float64, len(d)), from.x, length, d))
		if err != nil {
			return from, false, err
		}
		blocked = blocked || math.IsInf(trial.value, 1)
		step := difference(trial.x, from.x)
		promised := floats.Dot(from.gradient, step)
		if trial.value < best.value && trial.value <= from.value+sufficient*promised {
			best = trial
			if length == longest || floats.Dot(trial.gradient, step) >= flattened*promised {
				break
			}
			length = min(4*length, longest)
			continue
		}
		if best.value < from.value || math.Abs(promised) <= 1e-14*math.Abs(from.value) {
			break
		}
		// Back off to the minimum of a parabola, within limits.
		shrink := 0.1
		if promised < 0 {
			shrink = min(max(promised/(2*(promised+from.value-trial.value)), 0.1), 0.5)
		}
		length *= shrink
		longest = length
	}
	return best, blocked, nil
}

func masked(v, mask []float64) []float64 { return floats.MulTo(make([]float64, len(v)), v, mask) }

func difference(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }
