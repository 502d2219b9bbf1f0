package checks

import (
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/reference"
	"github.com/mercer-go/mercer/internal/points"
)

// checkPartial shares out the variables of a problem as among the ranks of a cluster, each with
// a batch of its own. One share is larger than a working set, one is small and one is empty.
// The small one takes every α* that starts above 0, so that no rank alone can improve that sign.
func checkPartial(t *trial, k kernel, n int) {
	x, all := t.draw(k, n, dense(2)), points.Range(0, 2*n)
	defer x.Free()
	shares := [][]int{slices.Concat(all[7*n/5:], all[:n]), all[n : 7*n/5], nil}
	for _, p := range points.Take(t.problems(x), []int{3, 6}) { // ε-SVR and ν-SVR, which have 2n variables
		t.on("%d points, with PerSign %t", n, p.PerSign)
		var join func(ranks []compute.Duals) error // makes the next share resident while the others stay so
		join = func(ranks []compute.Duals) error {
			if len(ranks) == len(shares) {
				t.audit(x, p, t.exchange(p, shares, ranks))
				return nil
			}
			batch := t.batch(x, ampleCache)
			defer batch.Free()
			own := restrict(p, shares[len(ranks)])
			own.Partial, own.Gradient = true, own.Linear
			return batch.Each(t.ctx, []compute.Problem{own}, func(_ int, d compute.Duals) error { return join(append(ranks, d)) })
		}
		t.must(join(nil))
	}
}

// restrict returns p on some of its variables.
func restrict(p compute.Problem, variables []int) compute.Problem {
	p.Rows, p.Sign, p.Linear = points.Take(p.Rows, variables), points.Take(p.Sign, variables), points.Take(p.Linear, variables)
	p.Upper, p.Alpha = points.Take(p.Upper, variables), points.Take(p.Alpha, variables)
	return p
}

// exchange solves p, whose shares the ranks hold. In each round they pool their working sets,
// one of them in turn optimises the union, and every rank applies the result and shrinks.
func (t *trial) exchange(p compute.Problem, shares [][]int, ranks []compute.Duals) compute.Solution {
	s := compute.Solution{Alpha: make([]float64, len(p.Rows)), Gradient: make([]float64, len(p.Rows))}
	moves, sets := movesOf(p, s.Alpha, p.Alpha), make([][]compute.Member, len(ranks))
	for round, shrunk := 0, false; ; round++ {
		var union []int
		for r, d := range ranks {
			d.Update(moves)
			d.Select()
			_, members, err := d.WorkingSets()
			t.must(err)
			sets[r] = members
			for _, m := range members {
				v := shares[r][m.Variable]
				union, s.Alpha[v], s.Gradient[v] = append(union, v), m.Alpha, m.Gradient
			}
		}
		block := restrict(p, union)
		block.Alpha, block.Gradient = points.Take(s.Alpha, union), points.Take(s.Gradient, union)
		if s.Gap = reference.Gap(block, block.Alpha, block.Gradient); s.Gap <= p.Tolerance {
			if !shrunk {
				break
			}
			for _, d := range ranks {
				d.Unshrink()
			}
			moves, shrunk = nil, false
			continue
		}
		t.require(round < 500, "the gap is still %v after %d rounds", s.Gap, round)
		block.Tolerance = s.Gap / 10
		alpha, steps, err := ranks[round%len(ranks)].OptimizeBlock(block)
		t.must(err)
		t.require(len(alpha) == len(union) && steps > 0, "a block of %d variables took %d steps to %d α", len(union), steps, len(alpha))
		moves, shrunk = movesOf(block, block.Alpha, alpha), true
		scatter(s, union, compute.Solution{Alpha: alpha, Gradient: block.Gradient})
		for r, d := range ranks {
			for k, m := range sets[r] {
				sets[r][k].Alpha = s.Alpha[shares[r][m.Variable]]
			}
			// Only those that are free or have moved, or a CPU would have none to set aside.
			d.Assign(slices.DeleteFunc(sets[r], func(m compute.Member) bool {
				v := shares[r][m.Variable]
				return m.Alpha == block.Alpha[slices.Index(union, v)] && (m.Alpha == 0 || m.Alpha == p.Upper[v])
			}))
			d.Shrink([]compute.Extremes{extremesOf(block)})
		}
	}
	for r, d := range ranks {
		own, err := d.Solutions()
		t.must(err)
		scatter(s, shares[r], own[0])
	}
	return s
}

// extremesOf returns those at p's start.
func extremesOf(p compute.Problem) compute.Extremes {
	e := compute.NoExtremes()
	for v, alpha := range p.Alpha {
		c, indicator, up, low := 0, -float64(p.Sign[v])*p.Gradient[v], alpha < p.Upper[v], alpha > 0
		if p.Sign[v] < 0 {
			if up, low = low, up; p.PerSign {
				c = 1
			}
		}
		if up {
			e.MaxUp[c] = max(e.MaxUp[c], indicator)
		}
		if low {
			e.MinLow[c] = min(e.MinLow[c], indicator)
		}
	}
	return e
}

// scatter copies a solution on some variables into the one on all.
func scatter(all compute.Solution, variables []int, part compute.Solution) {
	for i, v := range variables {
		all.Alpha[v], all.Gradient[v] = part.Alpha[i], part.Gradient[i]
	}
}

// movesOf returns the moves that take p's variables from one α to another.
func movesOf(p compute.Problem, from, to []float64) (moves []compute.Move) {
	for i, alpha := range to {
		moves = append(moves, compute.Move{Point: p.Rows[i], Change: float64(p.Sign[i]) * (alpha - from[i])})
	}
	return moves
}
