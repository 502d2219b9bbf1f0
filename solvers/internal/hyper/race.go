package hyper

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/solvers/internal/lbfgs"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

const (
	// A climb ends at this slope of the log likelihood by a logarithm, or at this relative gain.
	finalSlope, finalGain = 1e-4, 1e-9
	// longestStep is the furthest that a logarithm moves in one iteration.
	longestStep = 2
	// A runner drops out when this many times its pace would not catch the leader, when all its
	// variables come this near to a better runner's, or after this many iterations.
	patience, near, longestRace = 10, 0.4, 60
)

// start is a point to climb from.
type start struct {
	point []float64
	value float64 // the log posterior, once ranked
	// from is the climb that ended here, if any, on data that has since grown by this factor.
	from   *lbfgs.Descent
	growth float64
}

// rank scores some starts, each at its best amplitude, and returns those that have a value, best first.
func (r *searcher) rank(ctx context.Context, starts []start) ([]start, error) {
	err := r.stage.Team.Try(ctx, len(starts), float64(len(starts))*r.stage.Flops, func(i int) error {
		s := &starts[i]
		s.point = slices.Clone(s.point)
		score, err := r.score(ctx, s.point)
		s.value = r.Box.amplify(s.point, score) + r.Box.logPrior(nil, s.point)
		return err
	})
	starts = slices.DeleteFunc(starts, func(s start) bool { return math.IsNaN(s.value) || math.IsInf(s.value, 0) })
	slices.SortStableFunc(starts, func(a, b start) int { return cmp.Compare(b.value, a.value) })
	return starts, err
}

// score evaluates the stage at a point. The value is −Inf where it has none.
func (r *searcher) score(ctx context.Context, point []float64) (Score, error) {
	k, noise := r.Box.At(point)
	if k == nil {
		return Score{Value: math.Inf(-1)}, nil
	}
	end := r.tick(r.stage.Flops / 3)
	score, err := r.stage.Evidence.Score(ctx, k, noise)
	if err != nil {
		return Score{Value: math.Inf(-1)}, unlessUnusable(err)
	}
	end()
	return score, nil
}

// unlessUnusable drops an error that only says that the evidence has no value at a point.
func unlessUnusable(err error) error {
	if ridge.Indefinite(err) || errors.Is(err, compute.ErrOverflow) {
		return nil
	}
	return err
}

// diverse returns the first n starts that are not close to an earlier one.
// Variances count for little, since it is lengths and periods that set one peak apart from another.
func (b *Box) diverse(starts []start, n int) (chosen []start) {
	const apart, variancesApart = 0.7, 7.0
	for _, s := range starts {
		isClose := func(earlier start) bool {
			for j, v := range b.free {
				distance := math.Abs(s.point[j] - earlier.point[j])
				if distance >= variancesApart || distance >= apart && v.Kind != param.Variance && v.Kind != param.Noise {
					return false
				}
			}
			return true
		}
		if len(chosen) < n && !slices.ContainsFunc(chosen, isClose) {
			chosen = append(chosen, s)
		}
	}
	return chosen
}

// race climbs from each start in step, while it may still beat the others and the earlier peaks. It returns all of both, best first.
func (r *searcher) race(ctx context.Context, starts []start, peaks []*lbfgs.Descent) ([]*lbfgs.Descent, error) {
	running, err := r.begin(ctx, starts)
	all, enough := slices.Concat(peaks, running), raceGain
	if r.Rough {
		enough = roughGain
	}
	for len(running) > 0 && err == nil {
		err = r.run(ctx, running, 1, enough)
		sortClimbs(all)
		running = slices.DeleteFunc(running, func(c *lbfgs.Descent) bool {
			follows := func(better *lbfgs.Descent) bool { return floats.Distance(better.X(), c.X(), math.Inf(1)) < near }
			return c.Converged || c.Iterations >= longestRace || c.Pace < enough ||
				patience*c.Pace < c.Value()-all[0].Value() || slices.ContainsFunc(all[:slices.Index(all, c)], follows)
		})
	}
	return all, err
}

// begin starts a climb at each point where the evidence has a value.
func (r *searcher) begin(ctx context.Context, starts []start) ([]*lbfgs.Descent, error) {
	climbs := make([]*lbfgs.Descent, len(starts))
	err := r.stage.Team.Try(ctx, len(starts), float64(len(starts))*r.stage.Flops, func(i int) (err error) {
		if climbs[i], err = lbfgs.Start(r.problem(ctx), starts[i].point); errors.Is(err, lbfgs.ErrStart) {
			return nil
		}
		if err == nil && starts[i].from != nil {
			climbs[i].Inherit(starts[i].from, starts[i].growth)
		}
		return err
	})
	climbs = slices.DeleteFunc(climbs, func(c *lbfgs.Descent) bool { return c == nil })
	r.climbs = append(r.climbs, climbs...)
	return climbs, err
}

// run takes each climb further, and sorts them with the best first.
func (r *searcher) run(ctx context.Context, climbs []*lbfgs.Descent, iterations int, enough float64) error {
	err := r.stage.Team.Try(ctx, len(climbs), float64(len(climbs)*iterations)*r.stage.Flops, func(i int) error { return climbs[i].Run(iterations, enough) })
	sortClimbs(climbs)
	return err
}

// problem returns the negated log posterior of the current stage.
func (r *searcher) problem(ctx context.Context) lbfgs.Problem {
	box, evaluate := r.Box, r.stage.Evidence.Path()
	return lbfgs.Problem{
		Lower: box.Lower, Upper: box.Upper, MaxStep: longestStep, Slope: finalSlope, Gain: finalGain,
		Evaluate: func(at, gradient []float64) (float64, error) {
			k, noise := box.At(at)
			if k == nil {
				return math.Inf(1), nil
			}
			end := r.tick(r.stage.Flops)
			value, byParams, err := evaluate(ctx, k, noise)
			if err != nil {
				return math.Inf(1), unlessUnusable(err)
			}
			end()
			box.chain(gradient, at, byParams)
			value += box.logPrior(gradient, at)
			floats.Scale(-1, gradient)
			return -value, nil
		},
	}
}
