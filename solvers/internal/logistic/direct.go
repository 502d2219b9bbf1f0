package logistic

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// Direct solves a Problem on explicit [Features], in place of its Space, by Newton
// steps with a factored Hessian. Its iterations are those steps, and its gap is the
// gain that the next one promises, relative to the objective.
//
// Adding one function to all the classes changes no probability, and so would make
// the Hessian singular but for λ. The first class's function is therefore held at 0,
// and the penalty is that of the functions less their mean.
type Direct struct {
	Problem
	backend  compute.Backend
	features *Features
	mean     []float64     // of each feature
	design   *points.Dense // the features less their means, and a row of ones for the intercept
	loss     loss
	lambda   float64
	weights  *points.Dense // on the design's rows, for each class but the first
}

// NewDirect starts from the functions that find all classes equally likely.
func NewDirect(p Problem, backend compute.Backend, f *Features) (*Direct, error) {
	t, r, n := p.Classes-1, f.Phi.Rows, len(p.Class)
	s := &Direct{Problem: p, backend: backend, features: f, design: points.NewDense(r+1, n), weights: points.NewDense(t, r+1)}
	s.loss = newLoss(p, t)
	for j := range r {
		copy(s.design.Row(j), f.Phi.Row(j))
		mean, err := nystrom.Mean(p.Ranks, f.Phi.Row(j), p.Weight)
		if err != nil {
			return nil, err
		}
		s.mean = append(s.mean, mean)
		floats.AddConst(-mean, s.design.Row(j))
	}
	floats.AddConst(1, s.design.Row(r))
	return s, nil
}

// Solve minimises the objective for this λ, from the last one's answer.
func (s *Direct) Solve(ctx context.Context, lambda float64) (Result, error) {
	const maxSteps = 300 // separable classes take about one for each factor of e in k(x,x)/λ
	s.lambda = lambda
	for now := (Result{}); ; now.Iterations++ {
		var err error
		if now.Objective, err = s.objective(s.weights); err != nil {
			return Result{}, err
		}
		step, gain, err := s.newtonStep(ctx)
		if err != nil {
			return Result{}, err
		}
		if now.Gap = gain / now.Objective; s.Progress != nil {
			s.Progress(now.Iterations, now.Gap)
		}
		moved := false
		if done := now.Gap <= s.Tolerance || now.Iterations >= min(maxSteps, s.MaxIterations); !done {
			if moved, err = s.backtrack(step, now.Objective, gain); err != nil {
				return Result{}, err
			}
		}
		if !moved {
			now.Coefficients, now.Intercepts = s.functions()
			return now, cmp.Or(s.Ranks.Broadcast(now.Coefficients.Data), s.Ranks.Broadcast(now.Intercepts))
		}
	}
}

// coupling returns the penalty's second derivative by one weight of functions a and b.
// It is 0 on all ranks but the first, so that their sums count the penalty once.
func (s *Direct) coupling(a, b int) float64 {
	if s.Ranks.Rank() > 0 {
		return 0
	}
	own := 0.0
	if a == b {
		own = s.lambda
	}
	if s.Classes == 2 {
		return own
	}
	return own - s.lambda/float64(s.Classes)
}

// objective returns its value at the weights w, and expands the loss there.
func (s *Direct) objective(w *points.Dense) (float64, error) {
	values, penalty := points.NewDense(w.Rows, s.design.Cols), 0.0
	for a := range w.Rows {
		for j, weight := range w.Row(a) {
			floats.AddScaled(values.Row(a), weight, s.design.Row(j))
		}
		for b := range w.Rows {
			penalty += s.coupling(a, b) * floats.Dot(w.Row(a)[:len(s.mean)], w.Row(b)[:len(s.mean)]) / 2
		}
	}
	s.loss.expand(values)
	return s.Ranks.Total(s.loss.value + penalty)
}

// newtonStep returns H⁻¹g at the loss's expansion, and the gain ½·gᵀH⁻¹g of going against it.
func (s *Direct) newtonStep(ctx context.Context) (step []float64, gain float64, err error) {
	gradient, r := points.NewDense(s.weights.Dims()), len(s.mean)
	for a := range gradient.Rows {
		for j := range gradient.Cols {
			gradient.Row(a)[j] = floats.Dot(s.design.Row(j), s.loss.slope.Row(a))
		}
		for b := range gradient.Rows {
			floats.AddScaled(gradient.Row(a)[:r], s.coupling(a, b), s.weights.Row(b)[:r])
		}
	}
	hessian, err := s.hessian(ctx)
	if err != nil {
		return nil, 0, err
	}
	if err := cmp.Or(s.Ranks.Sum(gradient.Data), s.Ranks.Sum(hessian.Data)); err != nil {
		return nil, 0, err
	}
	// On a unit diagonal, a jitter weighs the same on features of any size.
	scales := make([]float64, hessian.Rows)
	for i := range scales {
		scales[i] = 1 / math.Sqrt(max(hessian.Row(i)[i], math.SmallestNonzeroFloat64))
	}
	if points.FirstNonFinite(hessian.Data) >= 0 {
		return nil, 0, compute.ErrOverflow
	}
	factor, err := ridge.Cholesky(ctx, s.backend, compute.Float64, hessian.Rows, ridge.Jitters(compute.Float64, 1), func(a compute.Matrix) error {
		if err := a.Write(hessian); err != nil {
			return err
		}
		return a.Scale(scales, scales)
	})
	if err != nil {
		return nil, 0, err
	}
	defer factor.Free()
	step, scaled := make([]float64, len(scales)), floats.MulTo(make([]float64, len(scales)), scales, gradient.Data)
	if err = factor.Solve(ctx, points.RowVector(step), points.RowVector(scaled)); err == nil {
		err = s.Ranks.Broadcast(step)
	}
	floats.Mul(step, scales)
	return step, floats.Dot(step, gradient.Data) / 2, err
}

// hessian returns this rank's part of the objective's, in its lower triangle. It has a block for each pair of functions.
func (s *Direct) hessian(ctx context.Context) (*points.Dense, error) {
	design, err := s.backend.Upload(s.design, compute.Float64)
	if err != nil {
		return nil, err
	}
	defer design.Free()
	timesDesign := func(out, in compute.Matrix) error {
		return out.Mul(ctx, 1, in, compute.NoTrans, design, compute.Trans, 0)
	}
	size, n := s.design.Dims()
	hessian, weighted, curvature := points.NewDense(s.weights.Rows*size, s.weights.Rows*size), points.NewDense(size, n), make([]float64, n)
	for a := range s.weights.Rows {
		for b := range a + 1 {
			s.loss.mixed(curvature, a, b)
			for j := range size {
				floats.MulTo(weighted.Row(j), s.design.Row(j), curvature)
			}
			block := points.NewDense(size, size)
			if err := compute.Transform(s.backend, compute.Float64, block, weighted, timesDesign); err != nil {
				return nil, err
			}
			for j := range size {
				if j < len(s.mean) {
					block.Row(j)[j] += s.coupling(a, b)
				}
				copy(hessian.Row(a*size + j)[b*size:], block.Row(j))
			}
		}
	}
	return hessian, nil
}

// backtrack moves against the step, halved until it gains a fair part of its promise, and reports whether any did.
func (s *Direct) backtrack(step []float64, objective, gain float64) (bool, error) {
	const fair, shortest = 0.1, 0x1p-30
	trial := points.NewDense(s.weights.Dims())
	for length := 1.0; length > shortest; length /= 2 {
		floats.AddScaledTo(trial.Data, s.weights.Data, -length, step)
		if value, err := s.objective(trial); err != nil || value <= objective-fair*length*gain {
			s.weights = trial
			return true, err
		}
	}
	return false, nil
}

// functions returns the weights in the form of a Result.
func (s *Direct) functions() (coefficients *points.Dense, intercepts []float64) {
	t, r := s.Classes, len(s.mean)
	if t == 2 {
		t = 1
	}
	f := function{coef: points.NewDense(t, r), intercepts: make([]float64, t)}
	for a := range s.weights.Rows {
		w, row := s.weights.Row(a), t-s.weights.Rows+a
		copy(f.coef.Row(row), w)
		f.intercepts[row] = w[r] - floats.Dot(w[:r], s.mean)
	}
	f.centre()
	s.features.expand(f.coef)
	return f.coef, f.intercepts
}
