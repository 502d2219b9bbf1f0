package smo

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
)

// ErrNoMargin is the failure of a hard-margin or ν classifier whose classes, or
// what ν leaves of them, overlap in the kernel's feature space.
var ErrNoMargin = errors.New("no margin between the classes was found")

// ErrGaveUp is ErrNoMargin from an impatient solver, where more steps might have found one.
var ErrGaveUp = fmt.Errorf("%w within a search's limit on steps", ErrNoMargin)

// Machine is a solved Problem. Its points are numbered as the problem's rows are.
type Machine struct {
	Bias float64
	// Epsilon is the ε that a ν regression finds, and 0 for any other problem.
	Epsilon float64
	// SquaredNorm is ‖w‖². An indefinite kernel can make it negative.
	SquaredNorm float64
	// Objective is the dual's value, and DualityGap its sum with the primal's.
	Objective, DualityGap float64
	// Gap is the violation of the optimality conditions, with an allowance for rounding.
	Gap        float64
	Iterations int
	Converged  bool
	// Err is ErrNoMargin if there is no decision function.
	Err error

	problem   Problem // with the solution as its start
	into      []int   // where its variables went in the dual that the backend has, as [copies.merge] says
	scale     float64 // of the coefficients
	hasMargin bool    // whether the margin r is known to be above 0
}

// Norm returns ‖w‖, or √|‖w‖²| for an indefinite kernel.
func (m *Machine) Norm() float64 { return math.Sqrt(math.Abs(m.SquaredNorm)) }

// Coefficient returns the weight of point i in the decision function.
func (m *Machine) Coefficient(i int) float64 {
	d := &m.problem.dual
	sum := 0.0
	for v := i; v < len(d.Alpha); v += m.problem.points {
		sum += float64(d.Sign[v]) * d.Alpha[v]
	}
	return m.scale * sum
}

// Decision returns f at point i, which the gradient already holds.
func (m *Machine) Decision(i int) float64 {
	d := &m.problem.dual
	return m.scale*float64(d.Sign[i])*(d.Gradient[i]-d.Linear[i]) + m.Bias
}

// LastDecisions returns f at the last n points.
func (m *Machine) LastDecisions(n int) []float64 {
	f := make([]float64, n)
	for j := range f {
		f[j] = m.Decision(m.problem.points - n + j)
	}
	return f
}

// derive reads the decision function and the objectives off α, the gradient and the multipliers.
// It returns the margin r where f is divided by it, and otherwise 1.
func (m *Machine) derive(positive, negative float64) (unit float64) {
	d := &m.problem.dual
	var norm, linear, total, dualityGap float64
	worst := 0.0 // the furthest that a point lies inside the margin
	for v, alpha := range d.Alpha {
		if d.Upper[v] == 0 {
			continue
		}
		norm += alpha * (d.Gradient[v] - d.Linear[v])
		linear += alpha * d.Linear[v]
		total += alpha
		// The duality gap is the sum of the complementarity terms.
		slack := d.Gradient[v] - positive
		if d.Sign[v] < 0 {
			slack = d.Gradient[v] + negative
		}
		if slack >= 0 {
			dualityGap += alpha * slack
		} else {
			dualityGap += (alpha - d.Upper[v]) * slack
			worst = max(worst, -slack)
		}
	}

	unit = 1
	if m.problem.kind.findsMargin() {
		unit = (positive - negative) / 2
	} else {
		m.Epsilon = (negative - positive) / 2
	}
	m.scale = 1 / unit
	m.Bias = -(positive + negative) / 2 / unit
	m.SquaredNorm = norm / unit / unit
	m.Objective = m.SquaredNorm/2 + linear
	m.DualityGap = dualityGap / unit / unit
	if m.problem.kind == hardMargin {
		// The primal point is w, stretched until every point clears the margin.
		stretch := unit / (unit - worst)
		m.Objective -= total / unit
		m.DualityGap = max(0, m.Objective+stretch*stretch*m.SquaredNorm/2)
	}
	return unit
}

// boundRounding is the share by which rounding may leave a variable short of a bound. If no
// other is free, counting it as free would put the intercept at an end of its range, not in the middle.
const boundRounding = 1e-12

// multipliers returns the Lagrange multiplier of the equality constraint that
// binds each sign. With a single constraint both are ρ.
func multipliers(d *compute.Problem) (positive, negative float64) {
	levels, largest := [2]level{newLevel(), newLevel()}, slices.Max(d.Alpha)
	for v, alpha := range d.Alpha {
		l := &levels[0]
		if d.PerSign && d.Sign[v] < 0 {
			l = &levels[1]
		}
		value := float64(d.Sign[v]) * d.Gradient[v]
		atLower, atUpper := alpha <= boundRounding*min(largest, d.Upper[v]), alpha >= (1-boundRounding)*d.Upper[v]
		switch {
		case d.Upper[v] == 0:
		case !atLower && !atUpper:
			l.sum += value
			l.free++
		case atLower == (d.Sign[v] > 0):
			l.high = min(l.high, value)
		default:
			l.low = max(l.low, value)
		}
	}
	if !d.PerSign {
		levels[1] = levels[0]
	}
	return levels[0].value(), levels[1].value()
}

// level gathers what the variables say of a multiplier: a free one fixes it,
// and one at a bound limits it from one side.
type level struct {
	sum       float64
	free      int
	low, high float64
}

func newLevel() level { return level{low: math.Inf(-1), high: math.Inf(1)} }

func (l level) value() float64 {
	switch {
	case l.free > 0:
		return l.sum / float64(l.free)
	case math.IsInf(l.high, 1):
		return l.low
	case math.IsInf(l.low, -1):
		return l.high
	}
	return (l.low + l.high) / 2
}
