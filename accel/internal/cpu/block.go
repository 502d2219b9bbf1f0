package cpu

import (
	"context"
	"math"
)

// block is the dual problem on a working set, solved by SMO with the
// second-order pair selection of Fan, Chen and Lin (2005).
//
// Each class has a segment, padded to a multiple of NR with variables that cannot move.
// Slopes are centred and divided by the gap, so that float32 resolves them at every stage.
type block[T Float] struct {
	*Table[T]
	members              []int // or −1 for padding
	vars                 []variable
	ends                 []int // of the segments
	unit                 float64
	kernel               view[T]
	diagonal, slope      []T
	rise, fall           []T
	largestDiagonalValue float64
	effort               *float64 // the problem's
}

func newBlock[T Float](ctx context.Context, s *scratch, d *dual[T], state extremes) *block[T] {
	b := &block[T]{Table: d.table, unit: state.gap(), effort: &d.effort}
	var at []int
	for c := range 1 + count(d.PerSign) {
		start := len(at)
		for _, i := range d.set.members {
			if d.class(i) == c {
				b.members, at = append(b.members, i), append(at, d.Rows[i])
			}
		}
		for len(at)%b.NR != 0 {
			b.members, at = append(b.members, -1), append(at, at[start])
		}
		if len(at) > start {
			b.ends = append(b.ends, len(at))
		}
	}
	n := len(at)
	b.kernel = takePadded[T](s, n, n)
	d.rows.Block(ctx, b.kernel, at)
	b.vars = make([]variable, n)
	b.diagonal, b.slope, b.rise, b.fall = take[T](s, n), takeZeros[T](s, n), take[T](s, n), take[T](s, n)
	for p, i := range b.members {
		if i >= 0 {
			c := d.class(i)
			if centre := state.rise[c]/2 + state.fall[c]/2; centre-centre == 0 { // else the class has no pair
				const farthest = 1e15 // well short of Excluded
				b.vars[p] = d.vars[i]
				b.slope[p] = T(max(-farthest, min(farthest, (d.vars[i].slope-centre)/b.unit)))
			} else {
				b.members[p] = -1
			}
		}
		b.diagonal[p] = *b.kernel.at(p, p)
		b.largestDiagonalValue = max(b.largestDiagonalValue, math.Abs(float64(b.diagonal[p])))
		b.mark(p)
	}
	return b
}

func (b *block[T]) finite() bool { return b.largestDiagonalValue <= math.MaxFloat64 }

func (b *block[T]) mark(p int) {
	v := &b.vars[p]
	b.rise[p], b.fall[p] = Excluded*T(count(!v.canRise())), Excluded*T(count(!v.canFall()))
}

// optimise moves pairs until the gap is under tolerance, and returns how many it moved.
func (b *block[T]) optimise(tolerance float64, limit int) (iterations int) {
	const (
		sweeps        = 16    // a block that needs more has lost the accuracy of its slopes
		flatCurvature = 1e-12 // LIBSVM's τ, which stands in for a curvature that is not positive
	)
	tau := max(flatCurvature*b.largestDiagonalValue, 1e-30)
	// The first pass takes a step of 0, to find the first pair.
	i, j, step := 0, 0, 0.0
	for limit = min(limit, sweeps*len(b.vars)); iterations < limit; iterations++ {
		ki, kj := b.kernel.row(i), b.kernel.row(j)
		if (iterations+1)%newtonInterval == 0 && sizeOf[T]() == 8 {
			b.Step(len(b.vars), T(step/b.unit), ki, kj, b.slope, b.rise)
			step = 0
			b.newtonIfDue()
		}
		var widest T
		start := 0
		for _, end := range b.ends {
			n := end - start
			if up := start + b.Step(n, T(step/b.unit), ki[start:], kj[start:], b.slope[start:], b.rise[start:]); up < end && b.rise[up] == 0 {
				down, gap := b.Partner(n, b.slope[up], b.diagonal[up], T(tau), b.kernel.row(up)[start:], b.diagonal[start:], b.slope[start:], b.fall[start:])
				if gap > widest && down < n {
					widest, i, j = gap, up, start+down
				}
			}
			start = end
		}
		gain := float64(b.slope[i]-b.slope[j]) * b.unit
		if !(float64(widest)*b.unit > tolerance && gain > 0) {
			break
		}
		curvature := float64(b.diagonal[i]) + float64(b.diagonal[j]) - 2*float64(*b.kernel.at(i, j))
		if step = b.move(i, j, gain/max(curvature, tau)); !(step > 0) {
			break
		}
	}
	return iterations
}

// move shifts up to step of β from j to i, and returns how much. It lands on bounds exactly.
func (b *block[T]) move(i, j int, step float64) float64 {
	up, down := &b.vars[i], &b.vars[j]
	above, below := up.high-up.beta, down.beta-down.low
	if step = min(step, above, below); math.IsNaN(step) {
		return 0
	}
	up.beta, down.beta = min(up.beta+step, up.high), max(down.beta-step, down.low)
	if step == above {
		up.beta = up.high
	}
	if step == below {
		down.beta = down.low
	}
	b.mark(i)
	b.mark(j)
	return step
}

// commit writes the new β to vars, and returns which moved and how far.
func (b *block[T]) commit(vars []variable) (moved []int, by []float64) {
	for p, i := range b.members {
		if beta := b.vars[p].beta; i >= 0 && beta != vars[i].beta {
			moved, by = append(moved, i), append(by, beta-vars[i].beta)
			vars[i].beta = beta
		}
	}
	return moved, by
}
