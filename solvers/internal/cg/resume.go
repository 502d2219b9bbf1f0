package cg

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/points"
)

// snapshot is a state between two iterations, as a checkpoint holds it.
type snapshot struct {
	X, R, P, Q         *points.Dense
	Curvature, History []float64
	Checked            float64
	Rough              bool // whether that product was still in use
}

const snapshotName = "cg"

func (s *state) save(history []float64, checked float64) error {
	return s.store.Save(snapshotName, snapshot{s.x, s.r, s.p, s.q, s.curvature, history, checked, s.Rough != nil})
}

// start returns the history so far and the last residual that was checked, and whether that is the present x's.
//
// A snapshot may come from another backend or number of ranks, whose A differs by rounding, or by a change of
// variables. The iteration goes on as if it had never stopped only if its residual still holds. Otherwise it starts anew from its x.
func (s *state) start(ctx context.Context) (history []float64, checked float64, exact bool, err error) {
	const drift = 0.25 // of the residual, which rough products stay well within
	saved, err := checkpoint.Resume[snapshot](s.Ranks, s.Store, snapshotName)
	if err != nil {
		return []float64{0}, 0, true, err
	}
	if saved == nil || saved.X.Rows != s.x.Rows || saved.X.Cols != s.x.Cols {
		checked, err = s.check(ctx)
		return []float64{checked}, checked, true, err
	}
	for i := range s.x.Rows {
		copy(s.x.Row(i), saved.X.Row(i))
	}
	if checked, err = s.check(ctx); err != nil || checked <= s.Tolerance {
		return saved.History, checked, true, err
	}
	if !(floats.Distance(s.r.Data, saved.R.Data, 2) <= drift*floats.Norm(s.r.Data, 2)) {
		return []float64{checked}, checked, true, nil
	}
	if s.r, s.p, s.q, s.curvature = saved.R, saved.P, saved.Q, saved.Curvature; !saved.Rough {
		s.Rough = nil
	}
	return saved.History, saved.Checked, false, nil
}
