// Package cg solves symmetric positive definite systems by preconditioned
// conjugate gradients, for several right-hand sides that share each product.
//
// The iteration is the flexible one (Notay 2000), which tolerates a
// preconditioner and a product that are rounded to float32. Whatever those do,
// the residual that ends a solve is recomputed from the exact product.
package cg

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/points"
)

// Map sets each row of dst to a symmetric matrix times that row of src.
type Map func(ctx context.Context, dst, src *points.Dense) error

// Problem is a matrix A and the terms on which A·x = b is to be solved.
type Problem struct {
	Apply Map // A
	// Rough, if not nil, is a cheaper approximation of Apply that takes its
	// place between checks of the residual.
	Rough Map
	// Precondition approximates A⁻¹. It is nil for the identity.
	Precondition Map

	Tolerance     float64 // on ‖b − A·x‖/‖b‖, for every right-hand side
	MaxIterations int
	// Impatient stops the solve as soon as its rate shows that MaxIterations
	// will not be enough, for callers that have another method to turn to.
	Impatient bool
	Progress  func(iteration int, residual float64) // may be nil

	// Store, if not nil, keeps the state of the iteration, and Solve goes on from what it finds there.
	Store *checkpoint.Store
	// Ranks all solve the problem at once, with maps that give each the same bits.
	Ranks *cluster.Group
}

// Result says where a solve stopped.
type Result struct {
	Iterations int
	Residual   float64 // the largest ‖b − A·x‖/‖b‖, from the exact product
	Converged  bool
}

// Workspace is the number of matrices the size of b that Solve allocates.
const Workspace = 5

const (
	// checkDrop is how far the residual may fall on the rough product before it
	// is recomputed: float32 products lose track of it at about 10⁻⁵.
	checkDrop = 1e-4
	// minHistory is the number of iterations before a rate means anything.
	minHistory = 12
)

// Solve improves each row of x towards the solution for that row of b. It ends
// at the tolerance, at the iteration limit, when rounding stops all progress,
// or when A or the preconditioner proves not to be positive definite.
func Solve(ctx context.Context, p Problem, x, b *points.Dense) (Result, error) {
	s := newState(p, x, b)
	defer s.rescale()
	// history is the least residual up to each iteration, and exact says whether checked belongs to the current x.
	history, checked, exact, err := s.start(ctx)
	for err == nil && checked > p.Tolerance && len(history) <= p.MaxIterations && !s.hopeless(history) {
		var moved bool
		if moved, err = s.step(ctx); err != nil || !moved {
			break
		}
		residual := s.residual()
		exact = residual <= p.Tolerance || s.Rough != nil && residual <= checkDrop*checked
		stalled := false
		if exact {
			residual, err = s.check(ctx)
			stalled, checked = !(residual < checked/2), residual
		}
		history = append(history, min(residual, history[len(history)-1]))
		if p.Progress != nil {
			p.Progress(len(history)-1, residual)
		}
		if stalled && s.Rough == nil {
			break
		}
		if stalled {
			s.Rough = nil
		}
		if err == nil && s.store.Due() {
			err = s.save(history, checked)
		}
	}
	if err == nil && !exact {
		checked, err = s.check(ctx)
	}
	if err == nil {
		err = s.save(history, checked)
	}
	return Result{Iterations: len(history) - 1, Residual: checked, Converged: checked <= p.Tolerance}, err
}

// state holds the iteration on right-hand sides scaled to unit length, which
// keeps the vectors within the range of float32.
type state struct {
	Problem
	x, b      *points.Dense
	r, z      *points.Dense // the residual, and the same preconditioned
	p, q      *points.Dense // the direction, and A times it
	curvature []float64     // p·q, or 0 where there is no earlier direction
	scale     []float64     // ‖b‖ as given
	store     *checkpoint.Store
}

func newState(p Problem, x, b *points.Dense) *state {
	like := func() *points.Dense { return points.NewDense(b.Rows, b.Cols) }
	s := &state{
		Problem: p, x: x, b: like(), r: like(), z: like(), p: like(), q: like(),
		curvature: make([]float64, b.Rows), scale: make([]float64, b.Rows), store: p.Store.WrittenBy(p.Ranks),
	}
	for i := range b.Rows {
		s.scale[i] = floats.Norm(b.Row(i), 2)
		if s.scale[i] == 0 {
			clear(x.Row(i))
			continue
		}
		unit, start := s.b.Row(i), x.Row(i)
		for j, v := range b.Row(i) {
			unit[j] = v / s.scale[i]
			start[j] /= s.scale[i]
		}
	}
	return s
}

func (s *state) rescale() {
	for i, scale := range s.scale {
		floats.Scale(scale, s.x.Row(i))
	}
}

// check recomputes r = b − A·x and returns the largest norm.
func (s *state) check(ctx context.Context) (float64, error) {
	clear(s.r.Data)
	if largestNorm(s.x) != 0 {
		if err := s.Apply(ctx, s.r, s.x); err != nil {
			return math.NaN(), err
		}
	}
	floats.SubTo(s.r.Data, s.b.Data, s.r.Data)
	return s.residual(), nil
}

func (s *state) residual() float64 { return largestNorm(s.r) }

func largestNorm(m *points.Dense) float64 {
	largest := 0.0
	for i := range m.Rows {
		largest = max(largest, floats.Norm(m.Row(i), 2))
	}
	return largest
}

// step makes one iteration, and reports whether any row could move.
func (s *state) step(ctx context.Context) (moved bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	if s.Precondition == nil {
		copy(s.z.Data, s.r.Data)
	} else if err := s.Precondition(ctx, s.z, s.r); err != nil {
		return false, err
	}
	for i, curvature := range s.curvature {
		p, z := s.p.Row(i), s.z.Row(i)
		switch {
		case floats.Norm(s.r.Row(i), 2) <= s.Tolerance/8: // finished, with room for drift
			clear(p)
		case curvature == 0:
			copy(p, z)
		default:
			floats.AddScaledTo(p, z, -floats.Dot(z, s.q.Row(i))/curvature, p)
		}
	}
	product := s.Apply
	if s.Rough != nil {
		product = s.Rough
	}
	if err := product(ctx, s.q, s.p); err != nil {
		return false, err
	}
	for i := range s.curvature {
		p, q, r := s.p.Row(i), s.q.Row(i), s.r.Row(i)
		curvature := floats.Dot(p, q)
		length := floats.Dot(p, r) / curvature
		if !(curvature > 0) || math.IsInf(length, 0) || math.IsInf(curvature, 0) {
			s.curvature[i] = 0
			continue
		}
		s.curvature[i], moved = curvature, true
		floats.AddScaled(s.x.Row(i), length, p)
		floats.AddScaled(r, -length, q)
	}
	return moved, nil
}

// hopeless extrapolates the second half of an impatient solve's history.
func (s *state) hopeless(history []float64) bool {
	done := len(history) - 1
	if !s.Impatient || done < max(minHistory, s.MaxIterations/8) {
		return false
	}
	rate := math.Log(history[done/2]/history[done]) / float64(done-done/2)
	return rate*float64(s.MaxIterations-done) < math.Log(history[done]/s.Tolerance)
}
