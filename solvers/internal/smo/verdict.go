package smo

import (
	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
)

// verdict says what to do with a machine that the backend has returned.
type verdict int

const (
	stop       verdict = iota
	resume             // towards the lower tolerance that its problem now has
	resumeWide         // the same, with float64 rows
)

const (
	// firstAim is the share of the tolerance that the backend is first asked for.
	// The rest is room for rounding, at the price of a few iterations in a hundred.
	firstAim = 0.9
	// maxNoise is the share of the tolerance that float32 rounding may take up.
	maxNoise = 0.75
	// maxDescent bounds how far one pass lowers the gap while the margin is unknown.
	maxDescent = 1e-3
)

// judge completes m, whose gap may be wrong by noise, and says whether to go on.
func (s *Solver) judge(m *Machine, noise float64) verdict {
	dual := &m.problem.dual
	gap, stalled := m.Gap, m.Gap > dual.Tolerance && s.iterationsLeft(m) > 0
	var unit float64 // the gap is relative to this: the margin r, a one-class ρ, or 1
	if m.problem.kind == oneClass {
		unit = s.encloseFree(m, noise)
	} else {
		unit = m.derive(multipliers(dual))
	}
	goal := s.Tolerance * unit
	// With ‖w‖² lost in rounding, the margin is too.
	collapsed := m.problem.kind.findsMargin() && !(m.SquaredNorm*unit*unit > noise*floats.Sum(dual.Alpha))
	m.hasMargin = !collapsed && gap+noise < unit
	m.Gap = (gap + noise) / unit
	m.Converged = gap+noise <= goal && !collapsed

	aim := max(goal, maxDescent*gap)
	if m.problem.kind == direct {
		aim = goal
	}
	dual.Tolerance = firstAim * (aim - noise)
	hopeless := stalled || collapsed || !(noise < maxNoise*aim)
	switch {
	case m.Converged, s.iterationsLeft(m) <= 0:
	case !hopeless:
		return resume
	case s.precision == compute.Float32:
		dual.Tolerance = firstAim * aim
		return resumeWide
	}
	if m.problem.kind.findsMargin() && !m.hasMargin {
		if m.Err = ErrNoMargin; s.Impatient && s.MaxIterations == 0 && s.iterationsLeft(m) <= 0 {
			m.Err = ErrGaveUp
		}
	}
	return stop
}
