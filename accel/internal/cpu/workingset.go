package cpu

import (
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
)

// shrinkShare is the least part of the active variables worth shrinking, since the points of the rest are packed anew.
const shrinkShare = 0.2

// workingSet is the variables of a round.
type workingSet struct {
	size      int
	violators int // of the active variables, as the last survey counted them
	members   []int
	chosen    []bool   // by variable
	surveys   []survey // by part of the active variables
}

// survey is what a pass over some variables finds.
type survey struct {
	extremes
	violators int
	worst     [2][2]topK // by constraint, and then for I_up and I_low
}

// extremes are those of some variables, with whether an indicator has overflowed.
type extremes struct {
	compute.Extremes
	overflowed bool
}

var noExtremes = extremes{Extremes: compute.NoExtremes()}

func (e extremes) gap() float64 {
	if e.overflowed {
		return math.NaN()
	}
	return e.Gap()
}

// survey passes over the active variables in parts, and returns what it finds in each.
func (d *dual[T]) survey(pass func(found *survey, members []int)) []survey {
	w, active := &d.set, d.active.members
	if w.surveys == nil {
		w.surveys = make([]survey, min(d.engine.team.Size(), ceilDiv(len(d.vars), leastPart)))
	}
	return w.surveys[:d.eachPart(active, func(part, lo, hi int) { pass(&w.surveys[part], active[lo:hi]) })]
}

func (d *dual[T]) extremes() extremes {
	if len(d.active.members) <= leastPart {
		return d.extremesOf(d.active.members)
	}
	all := noExtremes
	for _, part := range d.survey(func(found *survey, members []int) { found.extremes = d.extremesOf(members) }) {
		for c := range all.MaxUp {
			all.MaxUp[c], all.MinLow[c] = max(all.MaxUp[c], part.MaxUp[c]), min(all.MinLow[c], part.MinLow[c])
		}
		all.overflowed = all.overflowed || part.overflowed
	}
	return all
}

func (d *dual[T]) extremesOf(members []int) extremes {
	e := noExtremes
	for _, i := range members {
		v, c := &d.vars[i], d.constraint(i)
		e.overflowed = e.overflowed || !isFinite(v.indicator)
		if up := v.ifUp(); up > e.MaxUp[c] {
			e.MaxUp[c] = up
		}
		if low := v.ifLow(); low < e.MinLow[c] {
			e.MinLow[c] = low
		}
	}
	return e
}

// violates returns 1 if variable i is in a violating pair, and otherwise 0.
func (d *dual[T]) violates(i int) int {
	v, c := &d.vars[i], d.constraint(i)
	return count(v.ifUp() >= d.state.MinLow[c]) | count(v.ifLow() <= d.state.MaxUp[c])
}

// choose keeps the last round's free variables, up to half a set, which stops
// the rounds from zigzagging, and adds the worst violators of each constraint:
// the largest indicators in I_up and the smallest in I_low.
func (d *dual[T]) choose() {
	w := &d.set
	if w.chosen == nil {
		w.size, w.chosen = compute.FirstWorkingSet, make([]bool, len(d.vars))
	}
	members := make([]int, 0, min(w.size, len(d.vars)))
	add := func(i int) {
		if !w.chosen[i] {
			w.chosen[i], members = true, append(members, i)
		}
	}
	for _, i := range slices.Backward(w.members) {
		w.chosen[i] = false
		if v := &d.vars[i]; v.inUp() && v.inLow() && len(members) < w.size/2 { // a free variable is never shrunk
			add(i)
		}
	}
	slices.Reverse(members) // oldest first, so that they are the first to go
	var worst []int
	if len(d.active.members) > w.size {
		worst, w.violators = d.worstViolators((w.size - len(members)) / (2 + 2*count(d.PerSign)))
		if !d.Partial && d.worthShrinking(w.violators) {
			d.shrink(w.violators, d.violates)
			worst = slices.DeleteFunc(worst, func(i int) bool { return d.violates(i) == 0 })
		}
	}
	if len(d.active.members) <= w.size {
		worst = d.active.members
	}
	for _, i := range worst {
		add(i)
	}
	w.members = members
}

// worstViolators returns, in ascending order, k variables not yet chosen from each side
// of each constraint. It also counts the variables that are in a violating pair.
func (d *dual[T]) worstViolators(k int) (worst []int, violators int) {
	parts := d.survey(func(found *survey, members []int) {
		for c := range found.worst {
			found.worst[c][0].reset(k)
			found.worst[c][1].reset(k)
		}
		violators := 0
		for _, i := range members {
			v, c := &d.vars[i], d.constraint(i)
			up, low, sides := v.ifUp(), v.ifLow(), &found.worst[c]
			violators += count(up >= d.state.MinLow[c]) | count(low <= d.state.MaxUp[c])
			if up > sides[0].floor && !d.set.chosen[i] {
				sides[0].add(up, i)
			}
			if -low > sides[1].floor && !d.set.chosen[i] {
				sides[1].add(-low, i)
			}
		}
		found.violators = violators
		for c := range found.worst {
			found.worst[c][0].top()
			found.worst[c][1].top()
		}
	})
	for list := range 4 {
		all := &parts[0].worst[list/2][list%2]
		for p := 1; p < len(parts); p++ {
			all.entries = append(all.entries, parts[p].worst[list/2][list%2].entries...)
		}
		for _, violator := range all.top() {
			worst = append(worst, violator.variable)
		}
	}
	for p := range parts {
		violators += parts[p].violators
	}
	slices.Sort(worst)
	return worst, violators
}

func (d *dual[T]) worthShrinking(staying int) bool {
	return float64(len(d.active.members)-staying) >= shrinkShare*float64(len(d.active.members))
}

// shrink sets aside the active variables for which stays is 0. It is 1 for the given number of them.
func (d *dual[T]) shrink(staying int, stays func(i int) int) {
	members := d.active.members
	groups := [2][]int{make([]int, 0, len(members)-staying), make([]int, 0, staying)}
	for _, i := range members {
		g := &groups[stays(i)]
		*g = append(*g, i)
	}
	aside := shrunken{members: groups[0]}
	if d.Partial {
		aside.missed = map[int]float64{}
	} else {
		aside.beta = make([]float64, len(d.vars))
		for i := range aside.beta {
			aside.beta[i] = d.vars[i].beta
		}
	}
	d.shrunk, d.active = append(d.shrunk, aside), &subset{members: groups[1]}
}

// grow sets the size for the next round, after one of this many steps.
func (w *workingSet) grow(vars []variable, steps int) {
	free := 0
	for _, i := range w.members {
		free += count(vars[i].inUp() && vars[i].inLow())
	}
	w.size = compute.NextWorkingSet(w.size, free, steps)
}
