package cpu

import (
	"context"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// dual implements [compute.Duals] for one problem, by working-set SMO with shrinking.
//
// It works with βᵢ = Signᵢ·αᵢ and with the optimality indicators −Signᵢ·Gradientᵢ
// of [compute.Problem], because signs then disappear: moving some β from j to i lowers
// the objective, to first order, by that amount times i's indicator less j's.
type dual[T Float] struct {
	*compute.Problem
	ctx           context.Context
	engine        *engine[T]
	rows          rowSource[T]
	vars          []variable
	points, place []int   // the distinct Rows, and where in them each variable's is
	all, active   *subset // the active variables are not shrunk, and their indicators are current
	shrunk        []shrunken
	set           workingSet
	state         extremes // as Select found them
	status        compute.Status
	stalled       bool           // whether the last round moved nothing
	moves         []compute.Move // the last round's
	applied       bool           // whether the indicators already follow those moves
	pairWork      float64        // the entries that pair steps have visited since the last Newton pass
}

type variable struct {
	beta, lower, upper float64
	indicator          float64
}

// inUp and inLow report whether v is in I_up, where β can rise, and in I_low, where it can fall.
func (v *variable) inUp() bool  { return v.beta < v.upper }
func (v *variable) inLow() bool { return v.beta > v.lower }

// ifUp returns the indicator, or −∞ outside I_up, and ifLow returns it, or +∞ outside I_low.
// They look the infinity up, because a branch on membership is often mispredicted.
func (v *variable) ifUp() float64  { return v.indicator - infUnless[count(v.inUp())] }
func (v *variable) ifLow() float64 { return v.indicator + infUnless[count(v.inLow())] }

var infUnless = [2]float64{math.Inf(1), 0}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// shrunken is variables that shrinking set aside.
type shrunken struct {
	members []int
	beta    []float64 // every β, as it was then
	// missed takes its place in a Partial problem, which lacks the other ranks' β. It
	// adds up the moves by point, from then until the next variables were set aside.
	missed map[int]float64
}

// subset is variables whose indicators are updated together.
type subset struct {
	members []int
	column  []int // of each member's point, which it may share
	combine combiner
}

func newDual[T Float](ctx context.Context, e *engine[T], rows rowSource[T], p *compute.Problem) *dual[T] {
	d := &dual[T]{Problem: p, ctx: ctx, engine: e, rows: rows, vars: make([]variable, len(p.Rows))}
	gradient := p.Gradient
	if gradient == nil {
		gradient = p.Linear
	}
	for i := range d.vars {
		sign := float64(p.Sign[i])
		v := variable{lower: min(0, sign*p.Upper[i]), upper: max(0, sign*p.Upper[i]), indicator: -sign * gradient[i]}
		if p.Alpha != nil {
			v.beta = sign * p.Alpha[i]
		}
		d.vars[i] = v
	}
	d.all = &subset{members: points.Range(0, len(d.vars))}
	d.active = d.all
	if p.Gradient == nil && p.Alpha != nil {
		d.reconstruct(d.all, make([]float64, len(d.vars)))
	}
	return d
}

// constraint returns which equality constraint binds variable i. With PerSign there is one for each sign.
func (d *dual[T]) constraint(i int) int { return count(d.PerSign && d.Sign[i] < 0) }

// Select ends a problem only on the evidence of all its variables, so it first takes back those that are shrunk.
func (d *dual[T]) Select() {
	for !d.status.Ended {
		d.state = d.extremes()
		d.status.Gap = d.state.gap()
		if d.Partial || d.status.Gap > d.Tolerance && !d.stalled && d.status.Iterations < d.MaxIterations {
			d.choose()
			return
		}
		for _, old := range d.shrunk {
			d.reconstruct(&subset{members: old.members}, old.beta)
		}
		d.status.Ended = d.shrunk == nil
		d.active, d.shrunk, d.stalled = d.all, nil, false
	}
}

func (d *dual[T]) Optimize() ([]compute.Status, []compute.Move, error) {
	s := newScratch()
	defer s.release()
	if d.moves = d.moves[:0]; !d.status.Ended && d.ctx.Err() == nil {
		if block := newBlock(s, d); isFinite(block.largestDiagonalValue) {
			share := compute.InnerShare
			if d.applied = len(d.set.members) == len(d.active.members); d.applied {
				share = compute.WholeShare
			}
			steps := block.optimise(max(share*d.status.Gap, compute.FinalShare*d.Tolerance), d.MaxIterations-d.status.Iterations)
			block.commit(s, d)
			d.set.grow(d.vars, steps)
			d.status.Iterations, d.stalled = d.status.Iterations+steps, len(d.moves) == 0
		} else {
			d.status.Gap, d.status.Ended = math.NaN(), true
		}
	}
	return []compute.Status{d.status}, d.moves, d.ctx.Err()
}

func (d *dual[T]) Update(moves []compute.Move) {
	if d.applied {
		return
	}
	rows, changes := make([]int, len(moves)), make([]float64, len(moves))
	for k, m := range moves {
		rows[k], changes[k] = m.Point, m.Change
	}
	if last := len(d.shrunk) - 1; d.Partial && last >= 0 {
		for _, m := range moves {
			d.shrunk[last].missed[m.Point] += m.Change
		}
	}
	d.update(d.active, rows, changes)
}

func (d *dual[T]) Solutions() ([]compute.Solution, error) {
	s := compute.Solution{Alpha: make([]float64, len(d.vars)), Gradient: make([]float64, len(d.vars)), Gap: d.status.Gap, Iterations: d.status.Iterations}
	for i := range d.vars {
		s.Alpha[i], s.Gradient[i] = d.alpha(i), d.gradient(i)
	}
	for _, old := range d.shrunk {
		for _, i := range old.members {
			s.Gradient[i] = math.NaN()
		}
	}
	return []compute.Solution{s}, d.ctx.Err()
}

func (d *dual[T]) alpha(i int) float64    { return math.Abs(d.vars[i].beta) }
func (d *dual[T]) gradient(i int) float64 { return -float64(d.Sign[i]) * d.vars[i].indicator }

// update brings g's indicators up to date with changes of β at the given points.
func (d *dual[T]) update(g *subset, rows []int, changes []float64) {
	if len(rows) == 0 || len(g.members) == 0 {
		return
	}
	d.engine.collect()
	if g.combine == nil {
		if d.place == nil {
			d.points, d.place = distinct(d.Rows)
		}
		var cols []int
		column := make([]int32, len(d.points)) // from 1
		g.column = make([]int, len(g.members))
		for k, i := range g.members {
			if column[d.place[i]] == 0 {
				cols = append(cols, d.Rows[i])
				column[d.place[i]] = int32(len(cols))
			}
			g.column[k] = int(column[d.place[i]]) - 1
		}
		g.combine = d.rows.Onto(cols)
	}
	sums := g.combine(d.ctx, rows, changes)
	d.eachPart(g.members, func(_, lo, hi int) {
		for k := lo; k < hi; k++ {
			d.vars[g.members[k]].indicator -= sums[g.column[k]]
		}
	})
}

// leastPart is the fewest variables that a thread takes in a pass.
const leastPart = 1024

// eachPart makes a pass over some variables, in at most one part for each thread.
func (d *dual[T]) eachPart(members []int, pass func(part, lo, hi int)) (parts int) {
	const flops = 1000 // what a visit to a variable is worth
	size := max(ceilDiv(len(members), d.engine.team.Size()), leastPart)
	d.engine.team.Ranges(len(members), size, volume(len(members), flops, 1), func(lo, hi int) { pass(lo/size, lo, hi) })
	return ceilDiv(len(members), size)
}

// reconstruct updates g's indicators, which were right when β was as given.
// LIBSVM calls this reconstructing the gradient.
func (d *dual[T]) reconstruct(g *subset, then []float64) {
	var rows []int
	var changes []float64
	for i, v := range d.vars {
		if v.beta != then[i] {
			rows, changes = append(rows, d.Rows[i]), append(changes, v.beta-then[i])
		}
	}
	d.update(g, rows, changes)
}

// distinct returns the values of v in ascending order, each once, and where each of v went.
func distinct(v []int) (values, place []int) {
	values, place = slices.Clone(v), make([]int, len(v))
	slices.Sort(values)
	values = slices.Compact(values)
	at := 0
	for k, value := range v {
		if at >= len(values) || values[at] != value { // v is mostly runs of values
			at, _ = slices.BinarySearch(values, value)
		}
		place[k], at = at, at+1
	}
	return values, place
}

func count(b bool) (n int) {
	if b {
		n = 1
	}
	return n
}
