package cpu

import (
	"maps"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
)

// These are the steps of a dual whose other variables are on other ranks.

func (d *dual[T]) WorkingSets() ([]compute.Status, []compute.Member, error) {
	members := make([]compute.Member, len(d.set.members))
	for k, i := range d.set.members {
		members[k] = compute.Member{Variable: i, Alpha: d.alpha(i), Gradient: d.gradient(i)}
	}
	return []compute.Status{d.status}, members, d.ctx.Err()
}

func (d *dual[T]) OptimizeBlock(p compute.Problem) ([]float64, int, error) {
	s := newScratch()
	defer s.release()
	whole := newDual(d.ctx, d.engine, d.rows, &p)
	whole.set.members, whole.state = whole.all.members, whole.extremesOf(whole.all.members)
	whole.status.Gap = whole.state.gap()
	block := newBlock(s, whole)
	if !isFinite(block.largestDiagonalValue) {
		return nil, 0, d.ctx.Err()
	}
	block.pairWork = &d.pairWork // so that a Newton pass comes due over many rounds
	steps := block.optimise(p.Tolerance, p.MaxIterations)
	block.commit(s, whole)
	solved, err := whole.Solutions()
	return solved[0].Alpha, steps, err
}

// Assign makes the members the working set that the next Select starts from, and leaves that room for as many again.
func (d *dual[T]) Assign(members []compute.Member) {
	w := &d.set
	for _, i := range w.members {
		w.chosen[i] = false
	}
	w.members, w.size = w.members[:0], max(compute.FirstWorkingSet, 2*len(members))
	for _, m := range members {
		d.vars[m.Variable].beta = float64(d.Sign[m.Variable]) * m.Alpha
		w.members, w.chosen[m.Variable] = append(w.members, m.Variable), true
	}
}

// Shrink keeps the working set, whose β have changed since the extremes were found.
func (d *dual[T]) Shrink(all []compute.Extremes) {
	if len(d.active.members) <= d.set.size || !d.worthShrinking(d.set.violators) { // the other ranks can only add violators
		return
	}
	d.state.Extremes = all[0]
	stays, staying := func(i int) int { return d.violates(i) | count(d.set.chosen[i]) }, 0
	for _, part := range d.survey(func(found *survey, members []int) {
		violators := 0
		for _, i := range members {
			violators += stays(i)
		}
		found.violators = violators
	}) {
		staying += part.violators
	}
	if d.worthShrinking(staying) {
		d.shrink(staying, stays)
	}
}

func (d *dual[T]) Unshrink() {
	since := map[int]float64{}
	for _, old := range slices.Backward(d.shrunk) {
		for point, change := range old.missed {
			since[point] += change
		}
		maps.DeleteFunc(since, func(_ int, change float64) bool { return change == 0 })
		rows, changes := slices.Sorted(maps.Keys(since)), make([]float64, len(since))
		for k, point := range rows {
			changes[k] = since[point]
		}
		d.update(&subset{members: old.members}, rows, changes)
	}
	d.active, d.shrunk = d.all, nil
}
