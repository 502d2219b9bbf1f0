// Package logistic fits functions f_t in a Hilbert space, with intercepts b_t, to minimise
//
//	Σᵢ wᵢ·(−log softmax(f(xᵢ) + b)[classᵢ]) + ½λ·Σ_t ‖f_t‖².
//
// It takes Newton steps, each found by conjugate gradients in the space's own
// inner product. Wherever that iteration is cut short, its step goes downhill.
// Where kernel values are too large for that, [Direct] works on explicit features.
//
// Except in an [Exact] space, ranks may share out the points. Each then has the values at its own, and
// all have the same bits in every coefficient, since whatever a backend computes for them passes through a collective call.
package logistic

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// Space is the functions that a fit chooses among: an [*Exact] or a [*Nystrom].
// It holds a function as a row of coefficients.
type Space interface {
	size() int // of such a row
	// values sets each row of dst to the values of a function at the points.
	values(ctx context.Context, dst, coef *points.Dense) error
	// scale is the largest k(x,x) if rounding could make a squared norm negative, and otherwise 0.
	scale() float64
	// expand returns the functions' coefficients on the kernel at the points or centres.
	expand(ctx context.Context, coef *points.Dense) (*points.Dense, error)

	// renew makes a preconditioner from the diagonal h of the loss's Hessian, which
	// it overwrites, at the cost of about renewalCost iterations.
	renew(ctx context.Context, h *points.Dense, lambda float64) error
	renewalCost() float64
	// precondition multiplies by roughly the inverse of the Hessian that renew last saw.
	precondition(ctx context.Context, dst, src *points.Dense) error

	Free()
}

// orthonormal is a Space with an orthonormal basis. Any other has the basis k(xᵢ,·), so
// that its values are a product with the Gram matrix.
type orthonormal interface {
	// adjoint is the transpose of values.
	adjoint(ctx context.Context, dst, r *points.Dense) error
}

// Problem is a set of labelled points and a space of functions on them.
type Problem struct {
	Classes int
	Class   []int     // of each point, from 0
	Weight  []float64 // of each point; every class has some, on some rank
	Space   Space
	Ranks   *cluster.Group // that have the other points
	// Store, if not nil, keeps the state of a [Solver] for one λ, which goes on from what it finds there.
	Store *checkpoint.Store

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

// ErrIndefinite is for a kernel under which a function has a negative squared norm.
var ErrIndefinite = errors.New("the kernel is not positive semi-definite on these points, so the loss has no minimum")

// Bytes returns the memory of a Solver and its Problem for n points and this many
// functions, each of size coefficients.
func Bytes(n, size, functions int) float64 {
	return 8 * (float64(functions)*8*(float64(n)+float64(size)) + 3*float64(n) + float64(size))
}

const (
	// costlyStep is the number of iterations in a step after which a new
	// preconditioner is worth making.
	costlyStep = 12
	// maxStepIterations ends a step before its quadratic model has gone stale.
	maxStepIterations = 300
	// maxIdle is the number of successive steps that gain nothing before rounding is blamed.
	maxIdle = 4
)

// Solver solves a Problem for one λ after another, each from the last one's answer.
type Solver struct {
	Problem
	loss        loss
	lambda      float64
	orthonormal orthonormal // nil if the space is not
	iterations  int
	// interceptCurvature is the loss's mean second derivative by an intercept.
	interceptCurvature float64

	preconditioned bool
	// The iterations since the preconditioner was made, and in the last step.
	sinceRenewal, lastStep int

	at, step, direction, trial function
	gradient                   function // without values; during a step, that of the quadratic model
	scratch                    [2]*points.Dense
	// The gradient uses centred features φ − mean, where mean weighs each point by its share
	// of the curvature. Uncentred ones far from the origin are nearly collinear with the
	// intercepts, which stalls the iteration and hides what is left to gain.
	shares, mean *points.Dense
}

// NewSolver starts from the constant that predicts each class's share.
func NewSolver(p Problem) (*Solver, error) {
	t, n := p.Classes, len(p.Class)
	if t == 2 {
		t = 1
	}
	s := &Solver{Problem: p, scratch: [2]*points.Dense{points.NewDense(t, n), points.NewDense(t, n)}}
	s.loss = newLoss(p, t)
	for _, f := range []*function{&s.at, &s.step, &s.direction, &s.trial} {
		*f = function{points.NewDense(t, p.Space.size()), points.NewDense(t, n), make([]float64, t)}
	}
	s.gradient = function{coef: points.NewDense(t, p.Space.size()), intercepts: make([]float64, t)}
	s.shares = points.NewDense(1, n)
	s.mean = s.shares
	if s.orthonormal, _ = p.Space.(orthonormal); s.orthonormal != nil {
		s.mean = points.NewDense(1, p.Space.size())
	}

	shares := make([]float64, p.Classes)
	for i, class := range p.Class {
		shares[class] += p.Weight[i]
	}
	if err := p.Ranks.Sum(shares); err != nil {
		return nil, err
	}
	for c := range s.at.intercepts {
		s.at.intercepts[c] = math.Log(shares[p.Classes-t+c]) - math.Log(shares[0])
	}
	s.at.centre()
	return s, p.Ranks.Broadcast(s.at.intercepts)
}

// Solve minimises the objective for this λ. It ends at the tolerance, at the
// iteration limit, or when rounding stops all progress.
func (s *Solver) Solve(ctx context.Context, lambda float64) (Result, error) {
	s.lambda, s.iterations = lambda, 0
	if err := s.resume(ctx); err != nil {
		return Result{}, err
	}
	best := Result{Objective: math.Inf(1), Gap: math.Inf(1)}
	idle := 0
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
			if err := s.save(); err != nil {
				return Result{}, err
			}
			now.Intercepts = slices.Clone(s.at.intercepts)
			if now.Coefficients, err = s.Space.expand(ctx, s.at.coef); err != nil {
				return Result{}, err
			}
			return now, s.Ranks.Broadcast(now.Coefficients.Data)
		case done:
			exact, err = true, s.Space.values(ctx, s.at.values, s.at.coef)
		default:
			if exact, err = false, s.advance(ctx, now.Gap); err == nil && s.Store.Due() {
				err = s.save()
			}
		}
		if err != nil {
			return Result{}, err
		}
	}
}

// assess expands the loss at the current functions, and sets the gradient.
func (s *Solver) assess(ctx context.Context) (Result, error) {
	s.loss.expand(s.total(s.at))
	if err := s.findMean(ctx); err != nil {
		return Result{}, err
	}
	g := s.gradient
	clear(g.coef.Data)
	clear(g.intercepts)
	if err := s.accumulate(ctx, 1, s.loss.slope, s.at); err != nil {
		return Result{}, err
	}
	if s.orthonormal == nil {
		g.values = s.trial.values
		if err := s.Space.values(ctx, g.values, g.coef); err != nil {
			return Result{}, err
		}
	}
	loss, err := s.measureLoss()
	if err != nil {
		return Result{}, err
	}
	squared := s.inner(g, g)
	objective := loss + s.lambda/2*math.Abs(s.inner(s.at, s.at))
	gap := (math.Abs(squared)/s.lambda + floats.Dot(g.intercepts, g.intercepts)/s.interceptCurvature) / 2 / objective
	switch {
	case math.IsNaN(gap) || math.IsInf(objective, 0):
		return Result{}, compute.ErrOverflow
	case s.indefinite(g, squared):
		return Result{}, ErrIndefinite
	}
	return Result{Objective: objective, Gap: gap, Iterations: s.iterations}, nil
}

// findMean sets the shares and their mean feature from the loss's expansion.
func (s *Solver) findMean(ctx context.Context) error {
	h, shares := s.scratch[1], s.shares.Data
	s.loss.diagonal(h)
	floats.ScaleTo(shares, 0x1p-52, s.Weight) // in case no point has any curvature
	for t := range h.Rows {
		floats.Add(shares, h.Row(t))
	}
	total, err := s.Ranks.Total(floats.Sum(shares))
	if err != nil {
		return err
	}
	floats.Scale(1/total, shares)
	if s.orthonormal == nil {
		return nil
	}
	return s.orthonormal.adjoint(ctx, s.mean, s.shares)
}

// indefinite reports whether f's squared norm is further below 0 than rounding could put it.
func (s *Solver) indefinite(f function, squared float64) bool {
	const rounding = 1e-6
	return squared < -rounding*s.Space.scale()*floats.Dot(f.coef.Data, f.coef.Data)
}

// inner returns the inner product of two functions without their intercepts.
// It does not use f's values.
func (s *Solver) inner(f, g function) float64 {
	if s.orthonormal == nil {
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

// accumulate adds c·(Σᵢ rᵢ·(φ(xᵢ) − mean) + λf) to the gradient, and c·Σᵢ rᵢ to its intercepts.
func (s *Solver) accumulate(ctx context.Context, c float64, r *points.Dense, f function) error {
	sums := make([]float64, r.Rows)
	for t := range sums {
		sums[t] = c * floats.Sum(r.Row(t))
	}
	if err := s.Ranks.Sum(sums); err != nil {
		return err
	}
	for t, sum := range sums {
		s.gradient.intercepts[t] += sum
		floats.AddScaled(s.gradient.coef.Row(t), -sum, s.mean.Data)
	}
	if s.orthonormal != nil {
		if err := s.orthonormal.adjoint(ctx, s.trial.coef, r); err != nil {
			return err
		}
		r = s.trial.coef
	}
	floats.AddScaled(s.gradient.coef.Data, c, r.Data)
	floats.AddScaled(s.gradient.coef.Data, c*s.lambda, f.coef.Data)
	return nil
}

// measureLoss returns the loss over all the ranks' points. It sets interceptCurvature,
// and leaves the Hessian's diagonal in the second scratch matrix.
func (s *Solver) measureLoss() (float64, error) {
	h := s.scratch[1]
	s.loss.diagonal(h)
	sums := []float64{s.loss.value, floats.Sum(h.Data)}
	err := s.Ranks.Sum(sums)
	s.interceptCurvature = max(sums[1]/float64(h.Rows), 0x1p-52*sums[0], math.SmallestNonzeroFloat64)
	return sums[0], err
}
