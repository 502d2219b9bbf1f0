package solvers

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
	"github.com/mercer-go/mercer/solvers/internal/smo"
)

// round is some lines of a search, whose predictions are held at once. It joins the outcomes of
// their units in any order, whether they come from this rank, from another or from a checkpoint.
type round[Y Target] struct {
	site
	lines    [][]candidate
	outcomes [][]outcome[Y] // of each candidate of each line
	failedAt [][]int        // the fold whose error each of those has
	done     [][]bool       // for each fold of each line
	unsent   []finding[Y]
}

// finding is the outcomes of a unit, as they travel and are saved.
type finding[Y Target] struct {
	Trial    int // the first of the line
	Folds    []int
	Outcomes []packedOutcome[Y]
}

type packedOutcome[Y Target] struct {
	Folds     []Predictions[Y]
	Converged []bool
	Err       *cluster.Error
	Shared    bool
}

func newRound[Y Target](at site, lines [][]candidate, folds int) *round[Y] {
	r := &round[Y]{site: at, lines: lines}
	for _, line := range lines {
		outcomes := make([]outcome[Y], len(line))
		for v := range outcomes {
			outcomes[v] = outcome[Y]{folds: make([]heldOut[Y], folds), shared: true}
		}
		r.outcomes, r.done = append(r.outcomes, outcomes), append(r.done, make([]bool, folds))
		r.failedAt = append(r.failedAt, slices.Repeat([]int{folds}, len(line)))
	}
	return r
}

// add takes a unit's outcome for each candidate of its line. A candidate keeps the error of its earliest fold.
func (r *round[Y]) add(u unit, parts []outcome[Y]) {
	for _, f := range u.folds {
		r.done[u.line][f] = true
	}
	for v, part := range parts {
		o, failedAt := &r.outcomes[u.line][v], &r.failedAt[u.line][v]
		if o.shared = o.shared && part.shared; part.err != nil && u.folds[0] < *failedAt {
			o.err, *failedAt = part.err, u.folds[0]
		}
		for k, held := range part.folds {
			o.folds[u.folds[k]] = held
		}
	}
}

// addOwn is add for a unit that this rank fitted.
func (r *round[Y]) addOwn(u unit, parts []outcome[Y]) {
	if r.add(u, parts); r.ranks != nil {
		r.unsent = append(r.unsent, r.pack(u, parts))
	}
}

// left returns the folds of each line that have no outcomes yet.
func (r *round[Y]) left() [][]int {
	left := make([][]int, len(r.lines))
	for l, done := range r.done {
		left[l] = slices.DeleteFunc(points.Range(0, len(done)), func(f int) bool { return done[f] })
	}
	return left
}

// gather adds the units that the other ranks fitted. It is collective.
func (r *round[Y]) gather() error {
	all, err := cluster.Gather(r.ranks, r.unsent)
	for rank, findings := range all {
		for i := 0; i < len(findings) && rank != r.ranks.Rank(); i++ {
			r.add(r.unpack(findings[i]))
		}
	}
	return err
}

// unitName is that of a unit's file. It holds however the lines are cut into rounds, and their folds into units.
func unitName(trial, firstFold int) string { return fmt.Sprintf("trial%d-fold%d", trial, firstFold) }

// save keeps a unit's outcomes, unless one has an error that another machine might not give. It may be called from any goroutine.
func (r *round[Y]) save(u unit, parts []outcome[Y]) error {
	if r.store == nil || slices.ContainsFunc(parts, func(o outcome[Y]) bool { return !holdsAnywhere(o.err) }) {
		return nil
	}
	found := r.pack(u, parts)
	return r.store.Save(unitName(found.Trial, u.folds[0]), found)
}

// holdsAnywhere reports whether a fit's error, which may be nil, is known to follow from its data and settings alone.
func holdsAnywhere(err error) bool {
	_, isSetting := errors.AsType[*SettingError](err)
	return err == nil || isSetting || errors.Is(err, ErrClass) || errors.Is(err, smo.ErrNoMargin) || ridge.Indefinite(err)
}

// resume adds the units that rank 0 finds in the checkpoint. It is collective.
func (r *round[Y]) resume() error {
	if r.store == nil {
		return nil
	}
	var saved []finding[Y]
	for l := 0; l < len(r.lines) && r.ranks.Rank() == 0; l++ {
		for f := range r.done[l] {
			var one finding[Y]
			if found, err := r.store.Load(unitName(r.lines[l][0].trial, f), &one); err != nil {
				return err
			} else if found {
				saved = append(saved, one)
			}
		}
	}
	saved, err := cluster.First(r.ranks, saved)
	for _, one := range saved {
		r.add(r.unpack(one))
	}
	return err
}

func (r *round[Y]) pack(u unit, parts []outcome[Y]) finding[Y] {
	found := finding[Y]{Trial: r.lines[u.line][0].trial, Folds: u.folds}
	for _, part := range parts {
		packed := packedOutcome[Y]{Err: cluster.Pack(part.err), Shared: part.shared}
		for _, held := range part.folds {
			packed.Folds, packed.Converged = append(packed.Folds, held.Predictions), append(packed.Converged, held.converged)
		}
		found.Outcomes = append(found.Outcomes, packed)
	}
	return found
}

func (r *round[Y]) unpack(found finding[Y]) (unit, []outcome[Y]) {
	parts := make([]outcome[Y], len(found.Outcomes))
	for v, packed := range found.Outcomes {
		parts[v] = outcome[Y]{err: packed.Err.Unpack(), shared: packed.Shared}
		for k, p := range packed.Folds {
			parts[v].folds = append(parts[v].folds, heldOut[Y]{Predictions: p, converged: packed.Converged[k]})
		}
	}
	return unit{(found.Trial - r.lines[0][0].trial) / len(parts), found.Folds}, parts
}
