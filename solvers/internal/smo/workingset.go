package smo

import (
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
)

// workingSet chooses the variables of a divided problem's rounds, as a CPU backend does for
// a whole one. Its size does not depend on the number of ranks, and it is the same on all of them.
type workingSet struct {
	size int
	kept []int // the last round's free variables, up to half a set, oldest first. They stop the rounds from zigzagging.
	// place is where each variable is in kept, from 1, or 0.
	place []int32
}

func newWorkingSet(variables int) workingSet {
	return workingSet{size: compute.FirstWorkingSet, place: make([]int32, variables)}
}

// candidate is a variable that its rank offers for the working set.
type candidate struct {
	variable int
	gradient float64
}

func (c candidate) overflowed() bool { return !(math.Abs(c.gradient) <= math.MaxFloat64) }

// standing returns c's optimality indicator, the equality constraint that binds it, and whether it is in I_up and in I_low.
func (c candidate) standing(p *compute.Problem) (indicator float64, constraint int, inUp, inLow bool) {
	canRise, canFall := p.Alpha[c.variable] < p.Upper[c.variable], p.Alpha[c.variable] > 0
	switch {
	case p.Sign[c.variable] > 0:
		return -c.gradient, 0, canRise, canFall
	case p.PerSign:
		constraint = 1
	}
	return c.gradient, constraint, canFall, canRise
}

func extremesOf(p *compute.Problem, candidates []candidate) compute.Extremes {
	e := compute.NoExtremes()
	for _, c := range candidates {
		indicator, constraint, inUp, inLow := c.standing(p)
		if inUp {
			e.MaxUp[constraint] = max(e.MaxUp[constraint], indicator)
		}
		if inLow {
			e.MinLow[constraint] = min(e.MinLow[constraint], indicator)
		}
	}
	return e
}

// violators counts the candidates that are in a violating pair.
func violators(p *compute.Problem, candidates []candidate, e compute.Extremes) (count int) {
	for _, c := range candidates {
		if indicator, constraint, inUp, inLow := c.standing(p); inUp && indicator >= e.MinLow[constraint] || inLow && indicator <= e.MaxUp[constraint] {
			count++
		}
	}
	return count
}

// choose returns the candidates that are kept, and then at most this many of the worst
// violators among the rest, equally from I_up and I_low of each constraint.
func (w *workingSet) choose(p *compute.Problem, candidates []candidate, most int) []candidate {
	type violator struct {
		candidate
		score float64
	}
	members, fresh, sides := make([]candidate, 0, w.size), make([]candidate, 0, w.size), make([][]violator, 2, 4)
	if p.PerSign {
		sides = sides[:4]
	}
	for k := range sides {
		sides[k] = make([]violator, 0, len(candidates))
	}
	for _, c := range candidates {
		if w.place[c.variable] > 0 {
			members = append(members, c)
			continue
		}
		indicator, constraint, inUp, inLow := c.standing(p)
		if inUp {
			sides[2*constraint] = append(sides[2*constraint], violator{c, indicator})
		}
		if inLow {
			sides[2*constraint+1] = append(sides[2*constraint+1], violator{c, -indicator})
		}
	}
	each := min(most, w.size-len(members)) / len(sides)
	for _, side := range sides {
		if len(side) > each {
			slices.SortFunc(side, func(a, b violator) int { // faster than cmp.Compare, which looks for NaN
				if a.score == b.score {
					return a.variable - b.variable
				}
				return int(math.Copysign(1, b.score-a.score))
			})
		}
		for _, v := range side[:min(each, len(side))] {
			fresh = append(fresh, v.candidate)
		}
	}
	slices.SortFunc(members, func(a, b candidate) int { return int(w.place[a.variable] - w.place[b.variable]) })
	slices.SortFunc(fresh, func(a, b candidate) int { return a.variable - b.variable })
	return append(members, slices.Compact(fresh)...)
}

// follow prepares for the round after one that took this many steps on the members.
func (w *workingSet) follow(p *compute.Problem, members []candidate, steps int) {
	for _, v := range w.kept {
		w.place[v] = 0
	}
	var free []int
	for _, m := range members {
		if _, _, inUp, inLow := m.standing(p); inUp && inLow {
			free = append(free, m.variable)
		}
	}
	w.size = compute.NextWorkingSet(w.size, len(free), steps)
	w.kept = free[max(0, len(free)-w.size/2):]
	for k, v := range w.kept {
		w.place[v] = int32(k + 1)
	}
}
