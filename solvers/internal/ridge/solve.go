package ridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

// Family limits the methods that a solve may use.
type Family int

// The families.
const (
	Any Family = iota
	Factored
	Iterative
)

const (
	// smallSeconds is the cost of a factorisation below which nothing else is tried.
	smallSeconds = 5e-3
	// maxRefinementError bounds a condition number times the roundoff of the factor or the
	// preconditioner. In float32 it allows 2·10⁶, at which each refinement still gains a digit.
	maxRefinementError = 0.12
)

// ErrNoShift reports an iterative solve of a system that may be singular.
var ErrNoShift = errors.New("conjugate gradients need a positive shift")

// Solve solves for each row of b. It tries methods from the one that should be
// fastest, and moves on from any that stalls or breaks down. The job is told why.
func (s *System) Solve(ctx context.Context, family Family, b *points.Dense) (_ Solution, err error) {
	if s.alike, err = s.Job.Agree(s.Ranks); err != nil {
		return Solution{}, err
	}
	attempts, err := s.plan(ctx, family, b)
	if err != nil {
		return Solution{}, err
	}
	for {
		var solution Solution
		err := s.Ranks.Run(ctx, func(ctx context.Context) (err error) {
			solution, err = attempts[0].run(ctx)
			return err
		})
		brokeDown := errors.Is(err, errSlow) || errors.Is(err, compute.ErrOverflow) || Indefinite(err)
		if len(attempts) == 1 || err == nil && solution.Converged || err != nil && !brokeDown {
			return solution, err
		}
		s.Job.Note("%s was given up: %v", attempts[0].name, cmp.Or(err, errors.New("it stalled")))
		attempts = attempts[1:]
	}
}

// attempt is one way to solve.
type attempt struct {
	name string
	run  func(context.Context) (Solution, error)
}

// plan returns the methods to try, in order. The last is the most robust that fits.
func (s *System) plan(ctx context.Context, family Family, b *points.Dense) ([]attempt, error) {
	const wide, narrow = compute.Float64, compute.Float32
	c, shifted := s.costs(b.Rows), slices.Min(s.Shift) > 0
	canFactor := func(p compute.Precision) bool { return family != Iterative && c.fits(c.factorBytes(p)) }
	switch direct := []attempt{s.directAttempt(b)}; {
	case family == Iterative && !shifted:
		return nil, ErrNoShift
	case family != Iterative && needsWideFactor(family, s.Precision, shifted):
		return direct, nil
	case canFactor(wide) && c.direct(wide) < smallSeconds:
		s.Job.Note("a factor, since nothing is faster at this size")
		return direct, nil
	}

	condition, err := s.condition(ctx)
	if err != nil {
		return nil, err
	}
	p := job.Sensitivity{Gain: condition, Allowed: maxRefinementError}.Precision()
	s.Job.Note("a condition number of about %.1g allows work in %v", condition, p)

	// Attempts are added from the last to the first, each if it should beat the one after it.
	var attempts []attempt
	deadline := math.Inf(1)
	onCPU, move := s.Job.Retreat(p)
	if canFactor(wide) {
		attempts, deadline = []attempt{s.directAttempt(b)}, c.direct(wide)
	} else if move != nil {
		attempts, deadline = []attempt{{"the CPU", func(context.Context) (Solution, error) { return Solution{}, move }}}, onCPU
	} else if it := c.planIteration(wide, deadline); it.maxRank > 0 && family != Factored {
		attempts = []attempt{s.lastIteration(it, b)}
	}
	if canFactor(narrow) && (p == narrow && c.direct(narrow) < deadline || len(attempts) == 0) {
		attempts, deadline = append(attempts, s.mixedAttempt(b)), c.direct(narrow)
	}
	if it := c.planIteration(p, deadline); it.maxRank > 0 && family != Factored && (p == narrow || canFactor(wide) || move != nil) {
		attempts = append(attempts, attempt{"cg in " + p.String(), func(ctx context.Context) (Solution, error) { return s.iterate(ctx, it, b) }})
	}
	if len(attempts) == 0 {
		return nil, fmt.Errorf("%w for a solve with %d right-hand sides", compute.ErrMemory, b.Rows)
	}
	slices.Reverse(attempts)
	return attempts, nil
}

func (s *System) directAttempt(b *points.Dense) attempt {
	return s.onFirstRank("a factor in f64", func(ctx context.Context) (Solution, error) {
		solution, f, err := s.Direct(ctx, compute.Float64, b)
		if err == nil {
			f.Free()
		}
		return solution, err
	})
}

// mixedAttempt refines the answer of a float32 factor with float64 residuals.
func (s *System) mixedAttempt(b *points.Dense) attempt {
	return s.onFirstRank("a factor in f32", func(ctx context.Context) (Solution, error) {
		f, err := s.Factor(ctx, compute.Float32, 0)
		if err != nil {
			return Solution{}, err
		}
		defer f.Free()
		solution, err := s.refine(ctx, f, b, 3*refinements)
		solution.Method = "mixed-precision cholesky"
		return solution, err
	})
}

// lastIteration is an iteration that nothing could improve on.
func (s *System) lastIteration(it iteration, b *points.Dense) attempt {
	return attempt{"cg in f64", func(ctx context.Context) (Solution, error) {
		solution, err := s.iterate(ctx, it, b)
		if err == nil && solution.Iterations < maxIterations {
			s.excuseRounding(&solution.Result)
		}
		return solution, err
	}}
}

// condition estimates the condition number of A from the norms of a few rows of
// K, whose Frobenius norm is near its largest eigenvalue.
func (s *System) condition(ctx context.Context) (float64, error) {
	const samples = 16
	n := len(s.Shift)
	k, err := s.Points(ctx, compute.Float64)
	if err != nil {
		return 0, err
	}
	rows := make([]int, min(samples, n))
	for i := range rows {
		rows[i] = n / len(rows) * i
	}
	m, err := s.Job.Backend.NewMatrix(len(rows), n, compute.Float64)
	if err != nil {
		return 0, err
	}
	defer m.Free()
	if err := k.Fill(ctx, m, rows); err != nil {
		return 0, err
	}
	norms := make([]float64, len(rows))
	if err := m.SquaredNorms(norms, compute.NoTrans); err != nil {
		return 0, err
	}
	return cluster.First(s.Ranks, math.Sqrt(floats.Sum(norms)*float64(n)/float64(len(rows)))/slices.Min(s.Shift))
}
