package smo

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/linear"
)

// ErrOverflow is the failure of a problem whose numbers do not fit in float64.
var ErrOverflow = errors.New("kernel values, or their products with C and the weights, overflow float64: scale the features, or lower the degree or C")

// Config says where and how closely problems are solved.
type Config struct {
	Job        *job.Job // whose precision is that of the kernel rows
	Source     compute.Source
	CacheBytes int64
	// Ranks share the problems of [Solver.SolveDivided]. All of them call [New].
	Ranks *cluster.Group
	// Tolerance is the largest gap of a converged machine.
	Tolerance float64
	// MaxIterations bounds each problem's pair updates. 0 sets it by the problem's size.
	MaxIterations int
	// Impatient limits a ν classifier's pair updates by its size alone, unless MaxIterations is set.
	// Finding that a small one has no margin can otherwise take millions.
	Impatient bool
	// Progress, if not nil, is told the gap of a problem as it is being solved.
	Progress func(gap float64)
}

// Solver solves problems on one point set, sharing kernel rows between them.
//
// It keeps the rows in float32 while that is seen to be harmless, and from the
// first sign that it is not, in float64. It takes one call at a time.
type Solver struct {
	Config
	points    [2]compute.Points // by precision, loaded when first needed
	precision compute.Precision
	batch     compute.Batch // in that precision
	copies    copies
	linear    *linear.Points // nil for other kernels
	diagonal  []float64      // k(xᵢ, xᵢ)
	magnitude float64        // the largest of those
	reach     float64        // of the points, in length scales
}

// New returns a solver, which must be freed.
func New(ctx context.Context, config Config) (*Solver, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	copies, err := findCopies(ctx, config.Job.Team, config.Source.Vectors)
	if err != nil {
		return nil, err
	}
	s := &Solver{Config: config, precision: config.Job.Precision(), copies: copies, linear: linear.New(config.Source, 1)}
	if err := s.measure(ctx); err != nil {
		s.Free()
		return nil, err
	}
	return s, nil
}

// Free releases the points and the row cache.
func (s *Solver) Free() {
	s.release(compute.Float32)
	s.release(compute.Float64)
}

// Solve returns a machine for each problem. All go to the backend in one call,
// and those whose result does not stand are then continued together.
func (s *Solver) Solve(ctx context.Context, problems []Problem) ([]Machine, error) {
	return s.solve(ctx, nil, problems)
}

// SolveDivided is Solve for one problem, divided among the ranks, which all get the same machine.
// It is collective, and must come before any Solve, after which the ranks may differ in precision.
func (s *Solver) SolveDivided(ctx context.Context, p Problem) ([]Machine, error) {
	return s.solve(ctx, s.Ranks, []Problem{p})
}

func (s *Solver) solve(ctx context.Context, g *cluster.Group, problems []Problem) ([]Machine, error) {
	machines := make([]Machine, len(problems))
	pending := make([]*Machine, len(problems))
	for i, p := range problems {
		p.dual.Tolerance = firstAim * s.Tolerance
		if p.kind == hardMargin {
			p.dual.Tolerance *= s.magnitude
		} else if math.IsInf(floats.Max(p.dual.Upper), 1) {
			return nil, ErrOverflow
		}
		machines[i].problem, machines[i].Iterations = p, p.spent
		pending[i] = &machines[i]
	}
	for len(pending) > 0 {
		if err := s.advance(ctx, g, pending); err != nil {
			return nil, err
		}
		noise, err := s.gapErrors(ctx, pending)
		if err != nil {
			return nil, err
		}
		if err := g.Max(noise); err != nil {
			return nil, err
		}
		verdicts := make([]verdict, len(pending))
		s.each(pending, func(i int, m *Machine) { verdicts[i] = s.judge(m, noise[i]) })
		unfinished, widen := pending[:0], false
		for i, m := range pending {
			if next := verdicts[i]; next != stop {
				unfinished, widen = append(unfinished, m), widen || next == resumeWide
			}
		}
		if widen {
			s.Job.Widen("float32 rows left the gap in doubt")
		}
		pending = unfinished
	}
	return machines, nil
}

// each does a few passes over the variables of each machine, side by side.
func (s *Solver) each(machines []*Machine, pass func(i int, m *Machine)) {
	const together = 16
	flops := VariableFlops * float64(len(machines)) * float64(len(machines[0].problem.dual.Rows))
	s.Job.Team.Ranges(len(machines), min(len(machines)/256+1, together), flops, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			pass(i, machines[i])
		}
	})
}

// VariableFlops is the arithmetic that takes as long as a few passes over one variable.
const VariableFlops = 2000

// advance runs the machines to their problems' tolerances.
func (s *Solver) advance(ctx context.Context, g *cluster.Group, machines []*Machine) error {
	duals := make([]compute.Problem, len(machines))
	solutions, sensitivities := make([]compute.Solution, len(machines)), make([]job.Sensitivity, len(machines))
	s.each(machines, func(i int, m *Machine) {
		sensitivities[i] = s.sensitivity(&m.problem.dual)
		duals[i], m.into = s.copies.merge(m.problem.dual)
		duals[i].MaxIterations = s.iterationsLeft(m)
	})
	solved, err := s.descend(ctx, machines, duals, solutions)
	if err == nil && !solved {
		for _, sensitivity := range sensitivities {
			s.Job.Protect("the gradient", sensitivity)
		}
		solutions, err = s.optimise(ctx, g, machines, duals)
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(solutions, func(s compute.Solution) bool { return math.IsNaN(s.Gap) }) {
		if s.precision == compute.Float64 {
			return ErrOverflow
		}
		s.Job.Widen("float32 overflowed")
		return s.advance(ctx, g, machines)
	}
	s.each(machines, func(i int, m *Machine) {
		solution := share(solutions[i], m.into, m.problem.dual.Upper)
		m.problem.dual.Alpha, m.problem.dual.Gradient = solution.Alpha, solution.Gradient
		m.problem.rounded = !solved && s.precision == compute.Float32
		m.Gap = solution.Gap
		m.Iterations += solution.Iterations
	})
	return nil
}

// descend gives the large problems of a linear kernel a start by coordinate descent, where they have none.
// It reports whether that solved every problem, and the solutions are then set.
func (s *Solver) descend(ctx context.Context, machines []*Machine, duals []compute.Problem, solutions []compute.Solution) (solved bool, err error) {
	const fewestVariables = 512 // SMO takes fewer in a round or two
	const wide = 150            // values in a point, from which a backend keeps kernel rows
	if n := len(s.diagonal); s.linear == nil || points.Stored(s.Source.Vectors) > wide*n && compute.RowsRepay(duals, n) {
		return false, nil
	}
	var ended atomic.Int64
	err = s.Job.Team.Try(ctx, len(duals), math.Inf(1), func(i int) error {
		p := &duals[i]
		if p.Alpha != nil || len(p.Rows) < fewestVariables {
			return nil
		}
		start, cancelled := s.linear.Descend(ctx, s.Job.Team, p, s.diagonal)
		if cancelled != nil || points.FirstNonFinite(start.Gradient) >= 0 {
			return cancelled
		}
		p.Alpha, p.Gradient, p.MaxIterations = start.Alpha, start.Gradient, p.MaxIterations-start.Iterations
		machines[i].Iterations, start.Iterations = machines[i].Iterations+start.Iterations, 0
		if solutions[i] = start; start.Gap <= p.Tolerance {
			ended.Add(1)
		}
		return machines[i].record(start, compute.Float64)
	})
	return int(ended.Load()) == len(duals), err
}

// optimise has the backend solve the machines' duals. With ranks there is one, which they share.
func (s *Solver) optimise(ctx context.Context, g *cluster.Group, machines []*Machine, duals []compute.Problem) ([]compute.Solution, error) {
	if err := s.startBatch(ctx); err != nil {
		return nil, err
	}
	for i, m := range machines {
		if m.problem.rounded && s.precision == compute.Float64 {
			duals[i].Gradient = nil
		}
	}
	if g != nil {
		solution, err := s.optimiseDivided(ctx, g, machines[0], duals[0])
		return []compute.Solution{solution}, err
	}
	if err := reconstruct(ctx, s.batch, duals, duals); err != nil {
		return nil, err
	}
	var progress func(int, float64)
	if s.Progress != nil {
		progress = func(_ int, gap float64) { s.Progress(gap) }
	}
	batch := s.batch
	if machines[0].problem.journal != nil {
		batch = recordedBatch{batch, machines, s.precision}
	}
	return compute.Solve(ctx, batch, duals, progress)
}

// marginPatience multiplies an impatient limit once a margin has shown.
const marginPatience = 5

// The default limit on pair updates, which is LIBSVM's.
const (
	minIterationLimit     = 10_000_000
	iterationsPerVariable = 100
)

func (s *Solver) iterationsLeft(m *Machine) int {
	limit := iterationsPerVariable * len(m.problem.dual.Rows)
	switch {
	case s.MaxIterations != 0:
		limit = s.MaxIterations
	case !s.Impatient || m.problem.kind != nuMargin:
		limit = max(limit, minIterationLimit)
	case m.hasMargin:
		limit *= marginPatience
	}
	return limit - m.Iterations
}
