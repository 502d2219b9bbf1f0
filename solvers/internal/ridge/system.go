// Package ridge solves (K + diag(shift))·x = b for a kernel matrix K, by
// whichever exact method should be fastest within a memory budget.
//
// Every method ends by recomputing its residual from kernel values in float64.
package ridge

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/cg"
)

// System is the matrix A = K + diag(Shift) for a job's points, and the terms on which to solve
// with it. It takes one call at a time, and its settings may change between calls.
type System struct {
	Job   *job.Job  // started on its [Methods] or [FactorMethod]
	Shift []float64 // not negative

	Precision compute.Precision // of the answer
	// Tolerance bounds ‖b − A·x‖/‖b‖. At 0 it suits the precision, and gives way
	// where rounding lets no method reach it.
	Tolerance float64
	Seed      uint64
	Progress  func(iteration int, residual float64) // may be nil

	// Ranks share the work of Solve, which is then collective, and Store keeps the state of its iterations. Either may be nil.
	Ranks *cluster.Group
	Store *checkpoint.Store

	loaded, own [2]compute.Points // by precision: all the points, and this rank's
	alike       bool              // whether the ranks have one CPU backend
}

// Solution holds an x for each right-hand side, and says how they were found.
type Solution struct {
	X      *points.Dense
	Method string
	Jitter float64 // added to the whole of Shift
	cg.Result
}

const (
	// refinements bounds the iterations that follow a solve with a factor.
	refinements = 10
	// roundingLimit is the largest residual that rounding may excuse in float64.
	roundingLimit = 1e-4
)

func (s *System) tolerance() float64 {
	switch {
	case s.Tolerance > 0:
		return s.Tolerance
	case s.Precision == compute.Float32:
		return 1e-5
	}
	return 1e-10
}

// excuseRounding accepts a solve that rounding stopped short of the default tolerance.
func (s *System) excuseRounding(r *cg.Result) {
	r.Converged = r.Converged || s.Tolerance == 0 && r.Residual <= roundingLimit
}

// Points returns the points loaded in a precision. They last until Free.
func (s *System) Points(ctx context.Context, p compute.Precision) (compute.Points, error) {
	if s.loaded[p] == nil {
		loaded, err := s.Job.Backend.Load(ctx, s.Job.Binding.Source(), p)
		if err != nil {
			return nil, err
		}
		s.loaded[p] = loaded
	}
	return s.loaded[p], nil
}

// Resident is Points for a caller that takes them over.
func (s *System) Resident(ctx context.Context, p compute.Precision) (job.Resident, error) {
	loaded, err := s.Points(ctx, p)
	return job.Resident{Backend: s.Job.Backend, Precision: p, Binding: s.Job.Binding, Points: loaded}, err
}

// Unloaded returns a copy of the settings that reports no progress, for use
// beside the original and by this rank alone.
func (s *System) Unloaded() System {
	return System{Job: s.Job.Fork(), Shift: s.Shift, Precision: s.Precision, Tolerance: s.Tolerance, Seed: s.Seed}
}

// Free releases the loaded points.
func (s *System) Free() {
	for _, loaded := range slices.Concat(s.loaded[:], s.own[:]) {
		if loaded != nil {
			loaded.Free()
		}
	}
	clear(s.loaded[:])
	clear(s.own[:])
}

// diagonal returns that of K.
func (s *System) diagonal(ctx context.Context, p compute.Precision) ([]float64, error) {
	k, err := s.Points(ctx, p)
	if err != nil {
		return nil, err
	}
	d := make([]float64, len(s.Shift))
	if err := k.Diagonal(ctx, d); err != nil {
		return nil, err
	}
	if points.FirstNonFinite(d) >= 0 {
		return nil, compute.ErrOverflow
	}
	return d, nil
}

// PrecisionFor returns float32 unless its rounding of K's diagonal comes close to the shift, where determinants
// and variances lose their digits. It is a small job of its own, so that the solve is priced as it will run.
func PrecisionFor(ctx context.Context, in job.Input, shift []float64) (compute.Precision, error) {
	j, err := in.Start(job.Task{Methods: []job.Method{{Bytes: in.Data.Bytes()}}})
	if errors.Is(err, compute.ErrMemory) { // and the solve's own start will say how much it needs
		return compute.Float32, nil
	} else if err != nil {
		return 0, err
	}
	s := &System{Job: j, Shift: shift}
	defer s.Free()
	d, err := s.diagonal(ctx, compute.Float64)
	sensitivity := job.Sensitivity{Allowed: 1e-3}
	for i, v := range d {
		if v > 0 {
			sensitivity.Gain = max(sensitivity.Gain, v/shift[i])
		}
	}
	return sensitivity.Precision(), err
}

// MeanDiagonal returns the mean of K's diagonal.
func (s *System) MeanDiagonal(ctx context.Context, p compute.Precision) (float64, error) {
	d, err := s.diagonal(ctx, p)
	return stat.Mean(d, nil), err
}

// Jitters returns the jitters that suit K's diagonal.
func (s *System) Jitters(ctx context.Context, p compute.Precision) ([]float64, error) {
	typical, err := s.MeanDiagonal(ctx, p)
	return Jitters(p, typical), err
}

// checkPrice comes before the bulk of a solve is done in precision p.
func (s *System) checkPrice(p compute.Precision) error {
	if p == compute.Float64 {
		return s.Job.CheckFloat64()
	}
	return nil
}

// Factor factors A with the first of the jitters that works: by default, with
// the least that it needs.
func (s *System) Factor(ctx context.Context, p compute.Precision, jitters ...float64) (*Factor, error) {
	if err := s.checkPrice(p); err != nil {
		return nil, err
	}
	k, err := s.Points(ctx, p)
	if err == nil && len(jitters) == 0 {
		jitters, err = s.Jitters(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	return Cholesky(ctx, s.Job.Backend, p, len(s.Shift), jitters, func(a compute.Matrix) error {
		if err := k.Gram(ctx, a); err != nil {
			return err
		}
		return a.AddDiagonal(s.Shift)
	})
}

// Direct solves by a factor of the given precision, with the least jitter that
// gives a sound answer. The caller frees the factor.
func (s *System) Direct(ctx context.Context, p compute.Precision, b *points.Dense) (Solution, *Factor, error) {
	jitters, err := s.Jitters(ctx, p)
	if err != nil {
		return Solution{}, nil, err
	}
	for {
		f, err := s.Factor(ctx, p, jitters...)
		if err != nil {
			return Solution{}, nil, err
		}
		solution, err := s.SolveWith(ctx, f, b)
		jitters = jitters[slices.Index(jitters, f.Jitter)+1:]
		if err == nil && (solution.Converged || solution.Residual <= roundingLimit || len(jitters) == 0) {
			return solution, f, nil
		}
		f.Free()
		if err != nil {
			return Solution{}, nil, err
		}
	}
}

// SolveWith solves by a factor of A, and refines the answer if it falls short.
func (s *System) SolveWith(ctx context.Context, f *Factor, b *points.Dense) (Solution, error) {
	solution, err := s.refine(ctx, f, b, refinements)
	s.excuseRounding(&solution.Result)
	return solution, err
}

// refine runs conjugate gradients with f as the preconditioner.
func (s *System) refine(ctx context.Context, f *Factor, b *points.Dense, iterations int) (Solution, error) {
	solution := Solution{X: points.NewDense(b.Rows, b.Cols), Method: "cholesky", Jitter: f.Jitter}
	exact, err := s.fused(ctx, compute.Float64, f.Jitter)
	if err != nil {
		return solution, err
	}
	// A float32 solve could overflow on b as given, and cg scales it first.
	if f.Precision == compute.Float64 {
		if err := f.Solve(ctx, solution.X, b); err != nil {
			return solution, err
		}
	}
	solution.Result, err = cg.Solve(ctx, cg.Problem{
		Apply: exact, Precondition: f.Solve,
		Tolerance: s.tolerance(), MaxIterations: iterations, Impatient: true, Progress: s.Progress,
	}, solution.X, b)
	if err == nil && points.FirstNonFinite(solution.X.Data) >= 0 {
		err = compute.ErrOverflow
	}
	return solution, err
}

// fused returns the product with A + jitter·I that evaluates K as it goes.
func (s *System) fused(ctx context.Context, p compute.Precision, jitter float64) (cg.Map, error) {
	k, err := s.Points(ctx, p)
	if err != nil {
		return nil, err
	}
	return s.shifted(k.Apply, jitter), nil
}

// shifted turns a product with K into one with A + jitter·I.
func (s *System) shifted(product cg.Map, jitter float64) cg.Map {
	shift := slices.Clone(s.Shift)
	floats.AddConst(jitter, shift)
	return func(ctx context.Context, dst, src *points.Dense) error {
		if err := product(ctx, dst, src); err != nil {
			return err
		}
		for t := range src.Rows {
			out := dst.Row(t)
			for i, v := range src.Row(t) {
				out[i] += shift[i] * v
			}
		}
		return nil
	}
}
