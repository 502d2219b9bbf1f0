package cpu

import (
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
)

// block is the dual problem on a working set, solved by SMO with the
// second-order pair selection of Fan, Chen and Lin (2005).
//
// The variables of each constraint form a segment, padded to a multiple of NR with ones
// that cannot move. Near the optimum the indicators differ only in their last digits, which
// float32 would lose. So the block holds them less (m(α) + M(α))/2, in units of the gap.
type block[T Float] struct {
	*Table[T]
	members              []int // or −1 for padding
	vars                 []variable
	ends                 []int // of the segments
	unit                 float64
	kernel               view[T]
	diagonal, indicator  []T
	upMask, lowMask      []T // 0 in I_up and in I_low, and Excluded outside
	largestDiagonalValue float64
	pairWork             *float64 // the problem's
}

func newBlock[T Float](s *scratch, d *dual[T]) block[T] {
	room := len(d.set.members) + 2*d.engine.NR
	b := block[T]{Table: d.engine.Table, members: take[int](s, room)[:0], ends: take[int](s, 2)[:0], unit: d.status.Gap, pairWork: &d.pairWork}
	at := take[int](s, room)[:0]
	for c := range 1 + count(d.PerSign) {
		start := len(at)
		for _, i := range d.set.members {
			if d.constraint(i) == c {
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
	d.rows.Block(d.ctx, b.kernel, at)
	b.vars = takeZeros[variable](s, n)
	b.diagonal, b.indicator, b.upMask, b.lowMask = take[T](s, n), takeZeros[T](s, n), take[T](s, n), take[T](s, n)
	for p, i := range b.members {
		if i >= 0 {
			c := d.constraint(i)
			if centre := d.state.MaxUp[c]/2 + d.state.MinLow[c]/2; isFinite(centre) { // else I_up or I_low is empty, and no pair can move
				const farthest = 1e15 // well short of Excluded
				b.vars[p] = d.vars[i]
				b.indicator[p] = T(max(-farthest, min(farthest, (d.vars[i].indicator-centre)/b.unit)))
			} else {
				b.vars[p] = variable{beta: d.vars[i].beta, lower: d.vars[i].beta, upper: d.vars[i].beta}
			}
		}
		b.diagonal[p] = *b.kernel.at(p, p)
		b.largestDiagonalValue = max(b.largestDiagonalValue, math.Abs(float64(b.diagonal[p])))
		b.mark(p)
	}
	return b
}

// mark records whether member p is in I_up and in I_low.
func (b *block[T]) mark(p int) {
	v := &b.vars[p]
	b.upMask[p], b.lowMask[p] = Excluded*T(count(!v.inUp())), Excluded*T(count(!v.inLow()))
}

// optimise moves pairs until the gap is under tolerance, and returns how many it moved.
func (b *block[T]) optimise(tolerance float64, limit int) (iterations int) {
	const (
		stepsPerMember = 16    // a block that needs more has lost the accuracy of its indicators
		flatCurvature  = 1e-12 // LIBSVM's τ, which stands in for a curvature that is not positive
	)
	tau := max(flatCurvature*b.largestDiagonalValue, 1e-30)
	// Step applies the last pair's step and finds the next i in one pass, so the first step is 0.
	i, j, step := 0, 0, 0.0
	for limit = min(limit, stepsPerMember*len(b.vars)); iterations < limit; iterations++ {
		ki, kj := b.kernel.row(i), b.kernel.row(j)
		if (iterations+1)%newtonInterval == 0 && sizeOf[T]() == 8 {
			b.Step(len(b.vars), T(step/b.unit), ki, kj, b.indicator, b.upMask)
			step = 0
			b.newtonIfDue()
		}
		var widest T
		start := 0
		for _, end := range b.ends {
			n := end - start
			if up := start + b.Step(n, T(step/b.unit), ki[start:], kj[start:], b.indicator[start:], b.upMask[start:]); up < end && b.upMask[up] == 0 {
				low, gap := b.Partner(n, b.indicator[up], b.diagonal[up], T(tau), b.kernel.row(up)[start:], b.diagonal[start:], b.indicator[start:], b.lowMask[start:])
				if gap > widest && low < n {
					widest, i, j = gap, up, start+low
				}
			}
			start = end
		}
		gain := float64(b.indicator[i]-b.indicator[j]) * b.unit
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
	up, low := &b.vars[i], &b.vars[j]
	above, below := up.upper-up.beta, low.beta-low.lower
	if step = min(step, above, below); math.IsNaN(step) {
		return 0
	}
	up.beta, low.beta = min(up.beta+step, up.upper), max(low.beta-step, low.lower)
	if step == above {
		up.beta = up.upper
	}
	if step == below {
		low.beta = low.lower
	}
	b.mark(i)
	b.mark(j)
	return step
}

// commit writes the new β to d, with the moves that they make. If d asks, it updates the indicators too.
func (b *block[T]) commit(s *scratch, d *dual[T]) {
	sums, change := takeZeros[float64](s, len(b.vars)), take[float64](s, 1)
	d.moves = slices.Grow(d.moves, len(d.set.members))
	for p, i := range b.members {
		if beta := b.vars[p].beta; i >= 0 && beta != d.vars[i].beta {
			change[0], d.vars[i].beta = beta-d.vars[i].beta, beta
			d.moves = append(d.moves, compute.Move{Point: d.Rows[i], Change: change[0]})
			if d.applied {
				b.Accumulate(1, len(sums), b.kernel.row(p), 0, change, sums)
			}
		}
	}
	for p, i := range b.members {
		if i >= 0 {
			d.vars[i].indicator -= sums[p]
		}
	}
}
