package smo

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// Snapshot is where a problem stood, in terms that hold for any backend and number of ranks.
type Snapshot struct {
	Alpha []float64
	// Gradient is NaN where shrinking had left it stale. Reconstructing those parts for every snapshot would cost more than a resumed fit saves.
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
		return drive(first, &recordedDuals{Duals: d, machines: b.machines[first:], precision: b.precision, recorded: time.Now()})
	})
}

type recordedDuals struct {
	compute.Duals
	machines  []*Machine
	precision compute.Precision
	recorded  time.Time
	moved     bool  // whether the last round changed α
	err       error // of a snapshot, for the next step that can return one
}

// oldestSnapshot bounds the age of a group's snapshots. Groups run side by side, and only one of them finds that a save is due.
const oldestSnapshot = time.Second

func (d *recordedDuals) Select() {
	if d.moved && (time.Since(d.recorded) >= oldestSnapshot || d.machines[0].problem.journal.Due()) {
		_, d.err = d.Solutions()
		d.recorded = time.Now()
	}
	d.Duals.Select()
}

func (d *recordedDuals) Optimize() ([]compute.Status, []compute.Move, error) {
	status, moves, err := d.Duals.Optimize()
	d.moved = len(moves) > 0
	return status, moves, cmp.Or(d.err, err)
}

func (d *recordedDuals) Solutions() ([]compute.Solution, error) {
	solutions, err := d.Duals.Solutions()
	for i := 0; i < len(solutions) && err == nil; i++ {
		err = d.machines[i].record(solutions[i], d.precision)
	}
	return solutions, err
}

// reconstruct computes the entries of the duals' gradients that a snapshot lacked. Each dual is all of the whole beside it, or a rank's share.
func reconstruct(ctx context.Context, batch compute.Batch, duals, wholes []compute.Problem) error {
	type lack struct {
		dual      int
		variables []int
	}
	var lacks []lack
	var parts []compute.Problem
	for i, p := range duals {
		if !slices.ContainsFunc(p.Gradient, math.IsNaN) {
			continue
		}
		stale := slices.DeleteFunc(points.Range(0, len(p.Rows)), func(v int) bool { return !math.IsNaN(p.Gradient[v]) })
		part := restrict(p, stale)
		part.Partial, part.Gradient = true, part.Linear
		lacks, parts = append(lacks, lack{i, stale}), append(parts, part)
		duals[i].Gradient = slices.Clone(p.Gradient) // which is the snapshot's
	}
	if parts == nil {
		return nil
	}
	return batch.Each(ctx, parts, func(first int, d compute.Duals) error {
		solutions, err := d.Solutions() // to learn the size of the group
		if err != nil {
			return err
		}
		var moves []compute.Move
		for k := range solutions {
			moves = appendStart(moves, k, &wholes[lacks[first+k].dual])
		}
		d.Update(moves)
		solutions, err = d.Solutions()
		for k, s := range solutions {
			for place, v := range lacks[first+k].variables {
				duals[lacks[first+k].dual].Gradient[v] = s.Gradient[place]
			}
		}
		return err
	})
}
