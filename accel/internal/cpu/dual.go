package cpu

import (
	"context"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// dual solves a [compute.Problem] by working-set SMO with shrinking.
//
// It works with βᵢ = Signᵢ·αᵢ and the slopes fᵢ = −Signᵢ·Gradientᵢ, in which
// signs disappear: moving some β from j to i gains fᵢ − fⱼ to first order.
// A round picks the worst violators, optimises them on their own block of the
// kernel matrix, and updates the other slopes from the rows that moved.
type dual[T Float] struct {
	*compute.Problem
	table  *Table[T]
	rows   rowSource[T]
	vars   []variable
	active *slopes // the variables whose slopes are current
	shrunk []shrunken
	set    workingSet
	effort float64 // the entries that pair steps have swept since the last Newton pass
}

type variable struct {
	beta, low, high float64
	slope           float64
}

func (v *variable) canRise() bool { return v.beta < v.high }
func (v *variable) canFall() bool { return v.beta > v.low }

// shrunken is variables set aside, with every β as it was then.
type shrunken struct {
	members []int
	beta    []float64
}

// slopes updates the slopes of some variables.
type slopes struct {
	members []int
	column  []int // of each member's point, which it may share
	combine combiner
	sums    []float64
}

func newDual[T Float](t *Table[T], rows rowSource[T], p *compute.Problem) *dual[T] {
	d := &dual[T]{Problem: p, table: t, rows: rows, vars: make([]variable, len(p.Rows))}
	gradient := p.Gradient
	if gradient == nil {
		gradient = p.Linear
	}
	for i := range d.vars {
		sign := float64(p.Sign[i])
		v := variable{low: min(0, sign*p.Upper[i]), high: max(0, sign*p.Upper[i]), slope: -sign * gradient[i]}
		if p.Alpha != nil {
			v.beta = sign * p.Alpha[i]
		}
		d.vars[i] = v
	}
	return d
}

// class returns which equality constraint holds variable i.
func (d *dual[T]) class(i int) int {
	if d.PerSign && d.Sign[i] < 0 {
		return 1
	}
	return 0
}

func (d *dual[T]) solve(ctx context.Context, s *scratch, report func(gap float64)) (out compute.Solution) {
	everyone := &slopes{members: points.Range(0, len(d.vars))}
	d.active = everyone
	if d.Gradient == nil {
		d.catchUp(ctx, everyone, make([]float64, len(d.vars)))
	}
	for stalled := false; ctx.Err() == nil; s.reset() {
		state := d.survey()
		out.Gap = state.gap()
		if !(out.Gap > d.Tolerance) || stalled || out.Iterations >= d.MaxIterations {
			if d.shrunk == nil {
				break
			}
			for _, group := range d.shrunk {
				d.catchUp(ctx, &slopes{members: group.members}, group.beta)
			}
			d.active, d.shrunk, stalled = everyone, nil, false
			continue
		}
		report(out.Gap)
		d.shrink(state)
		d.choose()
		block := newBlock(ctx, s, d, state)
		if !block.finite() {
			out.Gap = math.NaN()
			break
		}
		steps := block.optimise(max(innerShare*out.Gap, finalShare*d.Tolerance), d.MaxIterations-out.Iterations)
		moved, by := block.commit(d.vars)
		d.update(ctx, d.active, moved, by)
		d.set.grow(d.vars, steps)
		out.Iterations, stalled = out.Iterations+steps, len(moved) == 0
	}
	out.Alpha, out.Gradient = make([]float64, len(d.vars)), make([]float64, len(d.vars))
	for i, v := range d.vars {
		out.Alpha[i], out.Gradient[i] = math.Abs(v.beta), -float64(d.Sign[i])*v.slope
	}
	return out
}

const (
	// innerShare is the part of the gap that a round leaves in its block: solving
	// it further is undone when the other variables move.
	innerShare = 0.1
	// finalShare is how far below the tolerance the last rounds aim.
	finalShare = 0.8
	// shrinkShare is the part of the active variables that repays packing the rest again.
	shrinkShare = 0.2
)

// update lowers g's slopes for the given changes of β.
func (d *dual[T]) update(ctx context.Context, g *slopes, moved []int, by []float64) {
	if len(moved) == 0 {
		return
	}
	if g.combine == nil {
		var cols []int
		cols, g.column = distinct(gather(d.Rows, g.members))
		g.combine, g.sums = d.rows.Onto(cols), make([]float64, len(cols))
	}
	g.combine(ctx, g.sums, gather(d.Rows, moved), by)
	for k, i := range g.members {
		d.vars[i].slope -= g.sums[g.column[k]]
	}
}

// catchUp updates g's slopes, which were right when β was as given.
func (d *dual[T]) catchUp(ctx context.Context, g *slopes, then []float64) {
	var moved []int
	var by []float64
	for i, v := range d.vars {
		if v.beta != then[i] {
			moved, by = append(moved, i), append(by, v.beta-then[i])
		}
	}
	d.update(ctx, g, moved, by)
}

// distinct returns the values of v, each once, and where each of v went.
func distinct(v []int) (values, place []int) {
	place = make([]int, len(v))
	seen := make([]int32, slices.Max(v)+1) // a place plus 1
	for k, value := range v {
		if seen[value] == 0 {
			values = append(values, value)
			seen[value] = int32(len(values))
		}
		place[k] = int(seen[value]) - 1
	}
	return values, place
}

// extremes holds, for each class, the largest slope that can rise and the smallest that can fall.
type extremes struct {
	rise, fall [2]float64
	overflowed bool
}

func (e extremes) gap() float64 {
	if e.overflowed {
		return math.NaN()
	}
	return max(e.rise[0]-e.fall[0], e.rise[1]-e.fall[1], 0)
}

func (d *dual[T]) survey() extremes {
	inf := math.Inf(1)
	e := extremes{rise: [2]float64{-inf, -inf}, fall: [2]float64{inf, inf}}
	var zero float64 // unless a slope is not finite
	for _, i := range d.active.members {
		v, c := &d.vars[i], d.class(i)
		zero += 0 * v.slope
		if up := v.slope + barred(v.canRise()); up > e.rise[c] {
			e.rise[c] = up
		}
		if down := v.slope - barred(v.canFall()); down < e.fall[c] {
			e.fall[c] = down
		}
	}
	e.overflowed = zero != 0
	return e
}

var bars = [2]float64{math.Inf(-1), 0}

// barred returns 0 for a move that is allowed and −∞ for one that is not, without a branch to mispredict.
func barred(allowed bool) float64 { return bars[count(allowed)] }

func count(b bool) (n int) {
	if b {
		n = 1
	}
	return n
}

// shrink sets aside the variables that are in no violating pair, if there are enough of them.
func (d *dual[T]) shrink(e extremes) {
	members := d.active.members
	if len(members) <= firstWorkingSet/2 {
		return
	}
	violates := func(i int) int {
		v, c := &d.vars[i], d.class(i)
		return count(v.slope+barred(v.canRise()) >= e.fall[c]) | count(v.slope-barred(v.canFall()) <= e.rise[c])
	}
	kept := 0
	for _, i := range members {
		kept += violates(i)
	}
	if float64(len(members)-kept) < shrinkShare*float64(len(members)) {
		return
	}
	groups := [2][]int{make([]int, 0, len(members)-kept), make([]int, 0, kept)}
	for _, i := range members {
		g := &groups[violates(i)]
		*g = append(*g, i)
	}
	beta := make([]float64, len(d.vars))
	for i := range beta {
		beta[i] = d.vars[i].beta
	}
	d.shrunk, d.active = append(d.shrunk, shrunken{groups[0], beta}), &slopes{members: groups[1]}
}
