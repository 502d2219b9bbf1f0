package logistic

import (
	"context"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/points"
)

// snapshot is a Solver between two Newton steps, as a checkpoint holds it.
type snapshot struct {
	Coefficients   *points.Dense
	Intercepts     []float64
	Iterations     int
	Preconditioned bool
	// SinceRenewal and LastStep decide when the next preconditioner is made.
	SinceRenewal, LastStep int
}

const snapshotName = "newton"

func (s *Solver) save() error {
	return s.Store.WrittenBy(s.Ranks).Save(snapshotName, snapshot{s.at.coef, s.at.intercepts, s.iterations, s.preconditioned, s.sinceRenewal, s.lastStep})
}

// resume moves to the saved functions, if there are any. A preconditioner is not saved, but made again for the first step.
func (s *Solver) resume(ctx context.Context) error {
	saved, err := checkpoint.Resume[snapshot](s.Ranks, s.Store, snapshotName)
	if saved == nil {
		return err
	}
	s.at.coef, s.at.intercepts, s.iterations = saved.Coefficients, saved.Intercepts, saved.Iterations
	if s.sinceRenewal, s.lastStep = saved.SinceRenewal, saved.LastStep; saved.Preconditioned {
		s.sinceRenewal, s.lastStep = s.MaxIterations, costlyStep
	}
	return s.Space.values(ctx, s.at.values, s.at.coef)
}
