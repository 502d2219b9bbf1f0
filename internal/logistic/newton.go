// Package logistic fits functions f_t in a Hilbert space, with intercepts b_t, to minimise
//
//	Σᵢ wᵢ·(−log softmax(f(xᵢ) + b)[classᵢ]) + ½λ·Σ_t ‖f_t‖².
//
// It takes Newton steps, each found by conjugate gradients in the space's own
// inner product. Wherever that iteration is cut short, its step goes downhill.
package logistic

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/cg"
	"github.com/mercer-go/mercer/internal/points"
)

// Problem is a set of labelled points and a space of functions on them.
type Problem struct {
	Classes int
	Class   []int     // of each point, from 0
	Weight  []float64 // of each point; every class has some

	// Size is the number of coefficients of a function.
	Size int
	// Values sets each row of dst to the values at the points of the function
	// whose coefficients are that row of src.
	Values cg.Map
	// Adjoint is the transpose of Values, whose basis is then orthonormal. If it is
	// nil, the basis is k(xᵢ,·) and Values multiplies by the Gram matrix.
	Adjoint cg.Map
	// Scale bounds k(x,x). It tells rounding from a kernel that is indefinite.
	Scale float64
	// Preconditioner returns an approximate inverse of λ + Σᵢ h[t,i]·φ(xᵢ)φ(xᵢ)ᵀ for
	// each function t, or nil for none. It is asked whenever steps become costly.
	Preconditioner func(ctx context.Context, h *points.Dense, lambda float64) (cg.Map, error)

	Tolerance     float64 // on Result.Gap
	MaxIterations int     // of conjugate gradients, in all
	Progress      func(iteration int, gap float64)
}

// Result is where a fit stopped. It has one function for two classes, and
// otherwise one for each class.
type Result struct {
	Coefficients *points.Dense
	Intercepts   []float64
	Objective    float64
	// Gap is ‖gradient‖²/2λ, which bounds what other functions could gain, plus what
	// a Newton step in the intercepts would, relative to Objective.
	Gap        float64
	Iterations int
}

// Errors from Solve.
var (
	ErrIndefinite = errors.New("the kernel is not positive semi-definite on these points, so the loss has no minimum")
	ErrOverflow   = errors.New("the objective overflowed")
)

// Workspace returns the numbers that a Solver holds for each function.
func Workspace(points, size int) float64 { return 8*float64(points) + 5*float64(size) }

const (
	// costlyStep is the number of iterations in a step after which a new
	// preconditioner is worth making.
	costlyStep = 12
	// maxStepIterations ends a step before its quadratic model has gone stale.
	maxStepIterations = 300
	// maxIdle is the number of successive steps that gain nothing before rounding is blamed.
	maxIdle = 4
)

// function is a point of the search, or a direction.
type function struct {
	coef, values *points.Dense // values leave out the intercepts
	intercepts   []float64
}

// add sets f to a·f + b·g.
func (f function) add(a, b float64, g function) {
	for _, pair := range [][2][]float64{{f.coef.Data, g.coef.Data}, {f.values.Data, g.values.Data}, {f.intercepts, g.intercepts}} {
		for i, v := range pair[1] {
			pair[0][i] = a*pair[0][i] + b*v
		}
	}
}

// Solver solves a Problem for one λ after another, each from the last one's answer.
type Solver struct {
	Problem
	loss         loss
	lambda       float64
	precondition cg.Map
	iterations   int

	at, step, direction, trial function
	gradient                   function // without values; during a step, that of the quadratic model
	scratch                    [2]*points.Dense
}

// NewSolver starts from the constant that predicts each class's share.
func NewSolver(p Problem) *Solver {
	t, n := p.Classes, len(p.Class)
	if t == 2 {
		t = 1
	}
	s := &Solver{Problem: p, scratch: [2]*points.Dense{points.NewDense(t, n), points.NewDense(t, n)}}
	s.loss = loss{class: p.Class, weight: p.Weight, p: make([]float64, p.Classes), probability: points.NewDense(t, n), slope: points.NewDense(t, n)}
	for _, f := range []*function{&s.at, &s.step, &s.direction, &s.trial} {
		*f = function{points.NewDense(t, p.Size), points.NewDense(t, n), make([]float64, t)}
	}
	s.gradient = function{coef: points.NewDense(t, p.Size), intercepts: make([]float64, t)}

	shares := make([]float64, p.Classes)
	for i, class := range p.Class {
		shares[class] += p.Weight[i]
	}
	for c := range s.at.intercepts {
		s.at.intercepts[c] = math.Log(shares[p.Classes-t+c]) - math.Log(shares[0])
	}
	centre(&points.Dense{Rows: t, Cols: 1, Stride: 1, Data: s.at.intercepts})
	return s
}

// Solve minimises the objective for this λ. It ends at the tolerance, at the
// iteration limit, or when rounding stops all progress.
func (s *Solver) Solve(ctx context.Context, lambda float64) (Result, error) {
	s.lambda, s.iterations = lambda, 0
	best := Result{Objective: math.Inf(1), Gap: math.Inf(1)}
	idle, cost := 0, 0
	exact := true // whether the values come from the coefficients, not from a sum of steps
	for {
		now, err := s.assess(ctx)
		if err != nil {
			return Result{}, err
		}
		if idle++; now.Gap < best.Gap/2 || now.Objective < best.Objective*(1-1e-12) {
			idle = 0
		}
		best.Gap, best.Objective = min(best.Gap, now.Gap), min(best.Objective, now.Objective)
		if s.Progress != nil {
			s.Progress(s.iterations, now.Gap)
		}
		switch done := now.Gap <= s.Tolerance || s.iterations >= s.MaxIterations || idle >= maxIdle; {
		case done && exact:
			now.Coefficients, now.Intercepts = points.Clone(s.at.coef).(*points.Dense), append([]float64(nil), s.at.intercepts...)
			return now, nil
		case done:
			exact, err = true, s.Values(ctx, s.at.values, s.at.coef)
		default:
			before := s.iterations
			exact, err = false, s.advance(ctx, now.Gap, cost >= costlyStep || before == 0 && s.Adjoint != nil)
			cost = s.iterations - before
		}
		if err != nil {
			return Result{}, err
		}
	}
}

// assess expands the loss at the current functions, and sets the gradient.
func (s *Solver) assess(ctx context.Context) (Result, error) {
	s.loss.expand(s.total(s.at))
	g := s.gradient
	clear(g.coef.Data)
	clear(g.intercepts)
	if err := s.accumulate(ctx, 1, s.loss.slope, s.at); err != nil {
		return Result{}, err
	}
	if s.Adjoint == nil {
		g.values = s.trial.values
		if err := s.Values(ctx, g.values, g.coef); err != nil {
			return Result{}, err
		}
	}
	squared := s.inner(g, g)
	objective := s.loss.value + s.lambda/2*math.Abs(s.inner(s.at, s.at))
	gap := (math.Abs(squared)/s.lambda + floats.Dot(g.intercepts, g.intercepts)/s.interceptCurvature()) / 2 / objective
	switch {
	case math.IsNaN(gap) || math.IsInf(objective, 0):
		return Result{}, ErrOverflow
	case s.indefinite(g, squared):
		return Result{}, ErrIndefinite
	}
	return Result{Objective: objective, Gap: gap, Iterations: s.iterations}, nil
}

// indefinite reports whether f's squared norm is further below 0 than rounding
// in float32 could put it.
func (s *Solver) indefinite(f function, squared float64) bool {
	const rounding = 1e-4
	return squared < -rounding*s.Scale*floats.Dot(f.coef.Data, f.coef.Data)
}

// inner returns the inner product of two functions without their intercepts.
// It does not use f's values.
func (s *Solver) inner(f, g function) float64 {
	if s.Adjoint == nil {
		return floats.Dot(f.coef.Data, g.values.Data)
	}
	return floats.Dot(f.coef.Data, g.coef.Data)
}

// total returns f's values with its intercepts, in the first scratch matrix.
func (s *Solver) total(f function) *points.Dense {
	out := s.scratch[0]
	copy(out.Data, f.values.Data)
	for t, b := range f.intercepts {
		floats.AddConst(b, out.Row(t))
	}
	return out
}

// accumulate adds c·(Σᵢ rᵢ·φ(xᵢ) + λf) to the gradient, and c·Σᵢ rᵢ to its intercepts.
func (s *Solver) accumulate(ctx context.Context, c float64, r *points.Dense, f function) error {
	for t := range r.Rows {
		s.gradient.intercepts[t] += c * floats.Sum(r.Row(t))
	}
	if s.Adjoint != nil {
		if err := s.Adjoint(ctx, s.trial.coef, r); err != nil {
			return err
		}
		r = s.trial.coef
	}
	floats.AddScaled(s.gradient.coef.Data, c, r.Data)
	floats.AddScaled(s.gradient.coef.Data, c*s.lambda, f.coef.Data)
	return nil
}

// interceptCurvature returns the loss's mean second derivative by an intercept,
// and leaves the Hessian's diagonal in the second scratch matrix.
func (s *Solver) interceptCurvature() float64 {
	h := s.scratch[1]
	s.loss.diagonal(h)
	return max(floats.Sum(h.Data)/float64(h.Rows), 0x1p-52*s.loss.value, math.SmallestNonzeroFloat64)
}

// centre subtracts the mean row from several rows. Adding one function to those
// of all the classes changes no probability, so their sum is 0 at the minimum.
func centre(m *points.Dense) {
	if m.Rows == 1 {
		return
	}
	mean := make([]float64, m.Cols)
	for t := range m.Rows {
		floats.AddScaled(mean, 1/float64(m.Rows), m.Row(t))
	}
	for t := range m.Rows {
		floats.Sub(m.Row(t), mean)
	}
}
