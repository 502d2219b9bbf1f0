package cpu

import (
	"math"
	"slices"
)

// A working set starts with a block that fits the second-level cache, and grows while most
// of its variables are free. On w8a and ijcnn1 that halves the pair steps; past this size the block costs more than it saves.
const firstWorkingSet, largestWorkingSet = 384, 1024

// shrinkShare is the least part of the active variables worth shrinking, since the points of the rest are packed anew.
const shrinkShare = 0.2

// workingSet is the variables of a round.
type workingSet struct {
	size    int
	members []int
	chosen  []bool   // by variable
	surveys []survey // by part of the active variables
}

// survey is what a pass over some variables finds.
type survey struct {
	extremes
	violators int
	worst     [2][2]topK // by constraint, and then for I_up and I_low
}

// extremes holds m(α) and M(α) for each constraint: the largest indicator in I_up, and the smallest in I_low.
type extremes struct {
	maxUp, minLow [2]float64
	overflowed    bool
}

var noExtremes = extremes{maxUp: [2]float64{math.Inf(-1), math.Inf(-1)}, minLow: [2]float64{math.Inf(1), math.Inf(1)}}

func (e extremes) gap() float64 {
	if e.overflowed {
		return math.NaN()
	}
	return max(e.maxUp[0]-e.minLow[0], e.maxUp[1]-e.minLow[1], 0)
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
		for c := range all.maxUp {
			all.maxUp[c], all.minLow[c] = max(all.maxUp[c], part.maxUp[c]), min(all.minLow[c], part.minLow[c])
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
		if up := v.ifUp(); up > e.maxUp[c] {
			e.maxUp[c] = up
		}
		if low := v.ifLow(); low < e.minLow[c] {
			e.minLow[c] = low
		}
	}
	return e
}

// violates returns 1 if variable i is in a violating pair, and otherwise 0.
func (d *dual[T]) violates(i int) int {
	v, c := &d.vars[i], d.constraint(i)
	return count(v.ifUp() >= d.state.minLow[c]) | count(v.ifLow() <= d.state.maxUp[c])
}

// choose keeps the last round's free variables, up to half a set, which stops
// the rounds from zigzagging, and adds the worst violators of each constraint:
// the largest indicators in I_up and the smallest in I_low.
func (d *dual[T]) choose() {
	w := &d.set
	if w.chosen == nil {
		w.size, w.chosen = firstWorkingSet, make([]bool, len(d.vars))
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
		var violators int
		worst, violators = d.worstViolators((w.size - len(members)) / (2 + 2*count(d.PerSign)))
		if idle := len(d.active.members) - violators; !d.Partial && float64(idle) >= shrinkShare*float64(len(d.active.members)) {
			d.shrink(violators)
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
			violators += count(up >= d.state.minLow[c]) | count(low <= d.state.maxUp[c])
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

// shrink sets aside the variables that are in no violating pair.
func (d *dual[T]) shrink(violators int) {
	members := d.active.members
	groups := [2][]int{make([]int, 0, len(members)-violators), make([]int, 0, violators)}
	for _, i := range members {
		g := &groups[d.violates(i)]
		*g = append(*g, i)
	}
	beta := make([]float64, len(d.vars))
	for i := range beta {
		beta[i] = d.vars[i].beta
	}
	d.shrunk, d.active = append(d.shrunk, shrunken{groups[0], beta}), &subset{members: groups[1]}
}

// grow enlarges the set if its round took many steps and left most of it free.
func (w *workingSet) grow(vars []variable, steps int) {
	free := 0
	for _, i := range w.members {
		free += count(vars[i].inUp() && vars[i].inLow())
	}
	if 2*free > w.size && steps > w.size {
		w.size = min(w.size*3/2, largestWorkingSet)
	}
}
