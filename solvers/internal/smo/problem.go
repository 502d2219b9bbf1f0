// Package smo states the dual problem of each kind of support vector machine,
// has a backend solve it, and turns the solution into a decision function
//
//	f(x) = Σᵢ Coefficientᵢ·k(xᵢ, x) + Bias.
//
// The problems are those of Chang and Lin (2011, §2), with a weight sᵢ ≥ 0 for
// each point. A point of weight 0 takes no part but still gets its decision
// value, which is how a point is held out. Some weight must be positive, and in
// a classifier some weight of each sign.
package smo

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
)

// Problem is one machine to be trained. It keeps the slices it was made from.
type Problem struct {
	dual    compute.Problem
	points  int // variable v belongs to point v mod points
	kind    kind
	c       float64   // dual.Upper is c·weight
	weight  []float64 // per variable
	rounded bool      // whether dual.Gradient comes from float32 kernel values
	spent   int       // the iterations that an earlier run took to reach its start
	journal Journal   // or nil
}

// kind says how a solution becomes a decision function.
type kind int

const (
	direct kind = iota
	// oneClass is direct too, but its f is only as large as ρ, which can be far below 1.
	oneClass
	// The next two find the margin r along with w, and divide f by it.
	nuMargin
	hardMargin
)

func (k kind) findsMargin() bool { return k == nuMargin || k == hardMargin }

// Classification is C-SVC on the given rows of a point set, with labels y = ±1:
//
//	minimise ½ αᵀQα − Σα, with 0 ≤ αᵢ ≤ c·sᵢ and yᵀα = 0.
//
// With c = +Inf that has no minimum unless the classes can be separated, so the
// problem solved is the nearest points of their convex hulls, which always has one:
//
//	minimise ½ αᵀQα, with α ≥ 0 and Σα = 1 in each class.
func Classification(rows []int, y []int8, s []float64, c float64) Problem {
	if !math.IsInf(c, 1) {
		return newProblem(rows, y, slices.Repeat([]float64{-1}, len(rows)), s, c)
	}
	p := newProblem(rows, y, make([]float64, len(rows)), s, c)
	p.kind = hardMargin
	p.spreadPerSign(1)
	return p
}

// NuClassification is ν-SVC, for a ν of at most [MaxNu]:
//
//	minimise ½ αᵀQα, with 0 ≤ αᵢ ≤ sᵢ and Σα = ν·Σs/2 in each class.
func NuClassification(rows []int, y []int8, s []float64, nu float64) Problem {
	p := newProblem(rows, y, make([]float64, len(rows)), s, 1)
	p.kind = nuMargin
	p.spreadPerSign(nu * floats.Sum(s) / 2)
	return p
}

// MaxNu returns the largest ν at which the lighter class can hold its share of Σα.
func MaxNu(y []int8, s []float64) float64 {
	var positive, negative float64
	for i, weight := range s {
		if y[i] > 0 {
			positive += weight
		} else {
			negative += weight
		}
	}
	return 2 * min(positive, negative) / (positive + negative)
}

// OneClass is the one-class SVM:
//
//	minimise ½ αᵀKα, with 0 ≤ αᵢ ≤ sᵢ and Σα = ν·Σs.
func OneClass(rows []int, s []float64, nu float64) Problem {
	p := newProblem(rows, slices.Repeat([]int8{1}, len(rows)), make([]float64, len(rows)), s, 1)
	p.kind, p.dual.Alpha = oneClass, make([]float64, len(rows))
	p.spread(1, nu*floats.Sum(s))
	return p
}

// Regression is ε-SVR on targets z, with β = α − α*:
//
//	minimise ½ βᵀKβ + ε·Σ(α + α*) − zᵀβ, with 0 ≤ αᵢ, α*ᵢ ≤ c·sᵢ and Σβ = 0.
func Regression(rows []int, z, s []float64, c, epsilon float64) Problem {
	n := len(rows)
	sign, linear := make([]int8, 2*n), make([]float64, 2*n)
	for i, target := range z {
		sign[i], linear[i] = 1, epsilon-target
		sign[n+i], linear[n+i] = -1, epsilon+target
	}
	p := newProblem(slices.Concat(rows, rows), sign, linear, slices.Concat(s, s), c)
	p.points = n
	return p
}

// NuRegression is ν-SVR: Regression with ε = 0 and Σα = Σα* = c·ν·Σs/2.
func NuRegression(rows []int, z, s []float64, c, nu float64) Problem {
	p := Regression(rows, z, s, c, 0)
	p.spreadPerSign(c * nu * floats.Sum(s) / 2)
	p.dual.Gradient = p.dual.Linear // α and α* start equal, so β = 0
	return p
}

func newProblem(rows []int, sign []int8, linear, weight []float64, c float64) Problem {
	return Problem{
		dual:   compute.Problem{Rows: rows, Sign: sign, Linear: linear, Upper: bounds(weight, c)},
		points: len(rows),
		c:      c,
		weight: weight,
	}
}

func bounds(weight []float64, c float64) []float64 {
	upper := make([]float64, len(weight))
	for v, s := range weight {
		if s > 0 { // 0·Inf is NaN
			upper[v] = c * s
		}
	}
	return upper
}

// spreadPerSign fixes Σα at total within each sign.
func (p *Problem) spreadPerSign(total float64) {
	p.dual.PerSign = true
	p.dual.Alpha = make([]float64, len(p.dual.Rows))
	p.spread(1, total)
	p.spread(-1, total)
}

// spread fills the first variables of a sign until they sum to total.
func (p *Problem) spread(sign int8, total float64) {
	for v, y := range p.dual.Sign {
		if y == sign {
			p.dual.Alpha[v] = min(total, p.dual.Upper[v])
			total -= p.dual.Alpha[v]
		}
	}
}

// WithC returns the problem that m solved with another C, started from m.
// Scaling α by t keeps it feasible, and its gradient t·(G − Linear) + Linear needs
// no kernel values. ok is false for the problems that have no C to scale.
func (m *Machine) WithC(c float64) (p Problem, ok bool) {
	if m.problem.kind != direct || math.IsInf(c, 1) {
		return Problem{}, false
	}
	p, old := m.problem, m.problem.dual
	t := c / p.c
	p.c, p.dual.Upper = c, bounds(p.weight, c)
	if t > 1 && !old.PerSign && m.mostlyFree() {
		return p, true
	}
	p.dual.Alpha, p.dual.Gradient = make([]float64, len(old.Rows)), make([]float64, len(old.Rows))
	for v, alpha := range old.Alpha {
		p.dual.Alpha[v] = min(t*alpha, p.dual.Upper[v])
		if alpha == old.Upper[v] {
			p.dual.Alpha[v] = p.dual.Upper[v]
		}
		p.dual.Gradient[v] = t*(old.Gradient[v]-old.Linear[v]) + old.Linear[v]
	}
	return p, true
}

// mostlyFree reports whether so few variables are at their upper bound that the
// solution for a larger C lies nearer to α than to a multiple of it.
func (m *Machine) mostlyFree() bool {
	var free, bounded int
	for v, alpha := range m.problem.dual.Alpha {
		switch alpha {
		case 0:
		case m.problem.dual.Upper[v]:
			bounded++
		default:
			free++
		}
	}
	return bounded*freePerBounded <= free
}

const freePerBounded = 4
