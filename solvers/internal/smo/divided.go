package smo

import (
	"context"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// divided is one dual whose variables are shared out among ranks.
//
// Every rank knows all of α, but holds the gradient of its own variables only, and so computes
// and caches only their columns of each kernel row. In a round the ranks pool their worst violators,
// rank 0 optimises a working set of those, and each rank applies the moves to its share.
// All that steers the rounds has crossed the network, so ranks may round differently.
type divided struct {
	compute.Problem // with the present α
	solver          *Solver
	machine         *Machine
	ranks           *cluster.Group
	shares          [][]int // the ascending variables of each rank
	duals           compute.Duals
	set             workingSet
	iterations      int
	snapshotDue     bool // as rank 0 last said
}

// ownerOf returns the rank that holds a point's variables. It scatters the points, so that
// the shares stay even whatever their order, and whichever of them shrinking leaves.
func ownerOf(point, ranks int) int {
	return int(uint64(points.Hash(0).Ints(point)) % uint64(ranks))
}

// optimiseDivided is [compute.Solve] for the dual of a machine that all the ranks of g share.
func (s *Solver) optimiseDivided(ctx context.Context, g *cluster.Group, m *Machine, p compute.Problem) (solution compute.Solution, err error) {
	d := &divided{Problem: p, solver: s, machine: m, ranks: g, shares: make([][]int, g.Size()), set: newWorkingSet(len(p.Rows))}
	d.Alpha = make([]float64, len(p.Rows))
	copy(d.Alpha, p.Alpha)
	for v, point := range p.Rows {
		owner := ownerOf(point, g.Size())
		d.shares[owner] = append(d.shares[owner], v)
	}
	own := []compute.Problem{restrict(d.Problem, d.shares[g.Rank()])}
	if err := reconstruct(ctx, s.batch, own, []compute.Problem{p}); err != nil {
		return solution, err
	}
	var start []compute.Move
	if own[0].Partial = true; p.Gradient == nil {
		own[0].Gradient, start = own[0].Linear, appendStart(nil, 0, &p)
	}
	err = s.batch.Each(ctx, own, func(_ int, duals compute.Duals) error {
		d.duals = duals
		duals.Update(start)
		gap, err := d.run()
		if err == nil {
			solution, err = d.record(gap)
		}
		return err
	})
	return solution, err
}

// restrict returns p on some of its variables.
func restrict(p compute.Problem, variables []int) compute.Problem {
	p.Rows, p.Sign, p.Linear = points.Take(p.Rows, variables), points.Take(p.Sign, variables), points.Take(p.Linear, variables)
	p.Upper, p.Alpha, p.Gradient = points.Take(p.Upper, variables), points.Take(p.Alpha, variables), points.Take(p.Gradient, variables)
	return p
}

// appendStart appends the moves from 0 to p's α, for a problem of this number in its group.
func appendStart(moves []compute.Move, problem int, p *compute.Problem) []compute.Move {
	for v, alpha := range p.Alpha {
		if alpha != 0 {
			moves = append(moves, compute.Move{Problem: problem, Point: p.Rows[v], Change: float64(p.Sign[v]) * alpha})
		}
	}
	return moves
}

// run takes rounds until the problem ends, and returns its gap. It ends only on the evidence of all the variables.
func (d *divided) run() (gap float64, err error) {
	for mayHaveShrunk := false; ; {
		candidates, err := d.pool()
		if err != nil || slices.ContainsFunc(candidates, candidate.overflowed) {
			return math.NaN(), err
		}
		extremes := extremesOf(&d.Problem, candidates)
		var moves []compute.Move
		if gap = extremes.Gap(); gap > d.Tolerance && d.iterations < d.MaxIterations {
			members, share := d.set.choose(&d.Problem, candidates, d.set.size), compute.InnerShare
			if violators(&d.Problem, members, extremes) == violators(&d.Problem, candidates, extremes) {
				share = compute.WholeShare
			}
			alpha, steps, err := d.optimise(members, max(share*gap, compute.FinalShare*d.Tolerance))
			if err != nil || alpha == nil {
				return math.NaN(), err
			}
			moves = d.assign(members, alpha)
			d.iterations += steps
			d.set.follow(&d.Problem, members, steps)
		}
		switch {
		case len(moves) > 0:
			d.duals.Shrink([]compute.Extremes{extremes})
			d.duals.Update(moves)
			mayHaveShrunk = true
			if err := d.report(gap); err != nil {
				return gap, err
			}
		case mayHaveShrunk:
			d.duals.Unshrink()
			mayHaveShrunk = false
		default:
			return gap, nil
		}
	}
}

// pool returns every rank's candidates for the working set, which include the variables at m(α) and M(α).
func (d *divided) pool() ([]candidate, error) {
	// The worst violators are scattered, so a rank need offer little more than its even share of them.
	const evenShares, spare = 2, 32
	d.duals.Select()
	status, members, err := d.duals.WorkingSets()
	if err != nil {
		return nil, err
	}
	own := make([]candidate, len(members))
	for k, m := range members {
		own[k] = candidate{d.shares[d.ranks.Rank()][m.Variable], m.Gradient}
	}
	if most := evenShares*d.set.size/d.ranks.Size() + spare; math.IsNaN(status[0].Gap) {
		own = []candidate{{gradient: math.NaN()}}
	} else if len(own) > most {
		own = d.set.choose(&d.Problem, own, most)
	}
	pairs := make([]float64, 0, 2*len(own))
	for _, c := range own {
		pairs = append(pairs, float64(c.variable), c.gradient)
	}
	pairs, err = cluster.Concat(d.ranks, pairs)
	all := make([]candidate, len(pairs)/2)
	for k := range all {
		all[k] = candidate{int(pairs[2*k]), pairs[2*k+1]}
	}
	return all, err
}

// optimise returns the α that rank 0 finds for a working set, or nil after an overflow, and the steps that it took.
func (d *divided) optimise(members []candidate, tolerance float64) (alpha []float64, steps int, err error) {
	const overflowed = -1                     // in place of the steps
	result := make([]float64, 2+len(members)) // the steps, whether a snapshot is due, and α
	if d.ranks.Rank() == 0 {
		variables, gradient := make([]int, len(members)), make([]float64, len(members))
		for k, m := range members {
			variables[k], gradient[k] = m.variable, m.gradient
		}
		block := restrict(d.Problem, variables)
		block.Gradient, block.Tolerance, block.MaxIterations = gradient, tolerance, d.MaxIterations-d.iterations
		if alpha, steps, err = d.duals.OptimizeBlock(block); err != nil {
			return nil, 0, err
		}
		if result[0] = float64(steps); copy(result[2:], alpha) == 0 {
			result[0] = overflowed
		}
		if j := d.machine.problem.journal; j != nil && j.Due() {
			result[1] = 1
		}
	}
	if err := d.ranks.Broadcast(result); err != nil || result[0] == overflowed {
		return nil, 0, err
	}
	d.snapshotDue = result[1] == 1
	return result[2:], int(result[0]), nil
}

// assign gives a working set its new α, and returns the moves that this makes.
func (d *divided) assign(members []candidate, alpha []float64) []compute.Move {
	moves, own := make([]compute.Move, 0, len(members)), make([]compute.Member, 0, len(members))
	for k, m := range members {
		v := m.variable
		if change := alpha[k] - d.Alpha[v]; change != 0 {
			moves = append(moves, compute.Move{Point: d.Rows[v], Change: float64(d.Sign[v]) * change})
		}
		d.Alpha[v] = alpha[k]
		if ownerOf(d.Rows[v], d.ranks.Size()) == d.ranks.Rank() {
			place, _ := slices.BinarySearch(d.shares[d.ranks.Rank()], v)
			own = append(own, compute.Member{Variable: place, Alpha: alpha[k]})
		}
	}
	d.duals.Assign(own)
	return moves
}

// report ends a round.
func (d *divided) report(gap float64) (err error) {
	if d.solver.Progress != nil {
		d.solver.Progress(gap)
	}
	if d.snapshotDue {
		_, err = d.record(gap)
	}
	return err
}

// record gathers where the problem stands, and gives that to the machine's journal too.
func (d *divided) record(gap float64) (compute.Solution, error) {
	s := compute.Solution{Alpha: slices.Clone(d.Alpha), Gradient: make([]float64, len(d.Rows)), Gap: gap, Iterations: d.iterations}
	own, err := d.duals.Solutions()
	if err != nil {
		return s, err
	}
	byRank, err := cluster.Concat(d.ranks, own[0].Gradient)
	if err != nil {
		return s, err
	}
	for k, v := range slices.Concat(d.shares...) {
		s.Gradient[v] = byRank[k]
	}
	return s, d.machine.record(s, d.solver.precision)
}
