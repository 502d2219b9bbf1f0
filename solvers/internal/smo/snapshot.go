package smo

import (
	"context"
	"math"
	"time"

	"github.com/mercer-go/mercer/internal/compute"
)

// Snapshot is where a problem stood, in terms that hold for any backend and number of ranks.
type Snapshot struct {
	Alpha []float64
	// Gradient is nil in the midst of the rounds, when shrinking has left parts of it stale.
	Gradient   []float64
	Rounded    bool // whether it comes from float32 kernel values
	Iterations int
}

// Journal takes the snapshots of one problem. Those of different problems are called at once.
type Journal interface {
	// Due reports whether a snapshot would now be saved.
	Due() bool
	// Record may keep the snapshot, but not change it.
	Record(Snapshot) error
}

// Resume has p start from a snapshot of itself.
func (p *Problem) Resume(s Snapshot) {
	p.dual.Alpha, p.dual.Gradient, p.rounded, p.spent = s.Alpha, s.Gradient, s.Rounded, s.Iterations
}

// RecordIn has the solver give j snapshots of p. Of the problems that are solved together, all have a journal or none.
func (p *Problem) RecordIn(j Journal) { p.journal = j }

// record gives m's journal, if it has one, a solution of its merged dual.
func (m *Machine) record(s compute.Solution, p compute.Precision) error {
	if m.problem.journal == nil || math.IsNaN(s.Gap) {
		return nil
	}
	s = share(s, m.into, m.problem.dual.Upper)
	return m.problem.journal.Record(Snapshot{s.Alpha, s.Gradient, p == compute.Float32, m.Iterations + s.Iterations})
}

// recordedBatch is a batch that records the machines whose duals it is given.
type recordedBatch struct {
	compute.Batch
	machines  []*Machine
	precision compute.Precision
}

func (b recordedBatch) Each(ctx context.Context, problems []compute.Problem, drive func(int, compute.Duals) error) error {
	return b.Batch.Each(ctx, problems, func(first int, d compute.Duals) error {
		return drive(first, &recordedDuals{d, b.machines[first:], b.precision, time.Now()})
	})
}

type recordedDuals struct {
	compute.Duals
	machines  []*Machine
	precision compute.Precision
	recorded  time.Time
}

// oldestSnapshot bounds the age of a group's snapshots. Groups run side by side, and only one of them finds that a save is due.
const oldestSnapshot = time.Second

func (d *recordedDuals) Optimize() ([]compute.Status, []compute.Move, error) {
	status, moves, err := d.Duals.Optimize()
	if err != nil || len(moves) == 0 || time.Since(d.recorded) < oldestSnapshot && !d.machines[0].problem.journal.Due() {
		return status, moves, err
	}
	d.recorded = time.Now()
	alphas, err := d.Alphas()
	for i := 0; i < len(alphas) && err == nil; i++ {
		err = d.machines[i].record(compute.Solution{Alpha: alphas[i], Gap: status[i].Gap, Iterations: status[i].Iterations}, d.precision)
	}
	return status, moves, err
}

func (d *recordedDuals) Solutions() ([]compute.Solution, error) {
	solutions, err := d.Duals.Solutions()
	for i := 0; i < len(solutions) && err == nil; i++ {
		err = d.machines[i].record(solutions[i], d.precision)
	}
	return solutions, err
}
