// Package bayesopt finds the best settings of something that is costly to try, in few trials.
//
// An [Optimizer] fits a Gaussian process to the results that it has been told, and
// asks for the points where an [Acquisition] expects the most from another trial.
package bayesopt

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer-go/mercer/solvers"
)

// Optimizer searches a box for the least value of an objective, which may be noisy. Only Variables must be set,
// and it must not change once there are trials. An Optimizer takes one call at a time.
//
// What it asks depends only on its settings and its trials, so to resume a search, tell those to a new one.
type Optimizer struct {
	Variables   []Variable
	Maximize    bool        // seek the greatest value instead
	Acquisition Acquisition // LogEI by default
	// Initial is the number of results before which trials are just spread over the box.
	// By default it is twice the number of variables, and at least 5.
	Initial int
	// Options are those of the model of the results, whose fits are too short for a Cluster or a Checkpoint, and ignore them.
	Options solvers.Options

	trials []Trial
}

// Trial is a point with the objective's value there, which is NaN while it has none.
type Trial struct {
	X []float64
	Y float64
}

func (t Trial) pending() bool { return math.IsNaN(t.Y) }

// MaxBatch is the most points that one call of Ask gives.
const MaxBatch = 1000

// Tell records the objective's value y at x, which need not have been asked for, nor lie in the box.
// A y of NaN records a trial that is under way or has failed: Ask keeps away from it, and a later Tell can complete it.
func (o *Optimizer) Tell(x []float64, y float64) error {
	b := box(o.Variables)
	if err := b.validate(); err != nil {
		return err
	}
	if len(x) != len(b) {
		return fmt.Errorf("the point has %d values, and there are %d variables", len(x), len(b))
	}
	for j, v := range x {
		if math.IsNaN(v) || math.IsInf(v, 0) || b[j].Log && v <= 0 {
			return fmt.Errorf("%s is %v: it must be finite and, on a log scale, positive", b.name(j), v)
		}
	}
	if math.IsInf(y, 0) {
		return fmt.Errorf("the result is %v: give a finite one, or none (NaN) for a trial that failed", y)
	}
	if i := slices.IndexFunc(o.trials, func(t Trial) bool { return t.pending() && slices.Equal(t.X, x) }); i >= 0 {
		o.trials[i].Y = y
	} else {
		o.trials = append(o.trials, Trial{slices.Clone(x), y})
	}
	return nil
}

// Best returns the trial with the best value. ok is false if none has one.
func (o *Optimizer) Best() (best Trial, ok bool) {
	done := o.done()
	if len(done) == 0 {
		return Trial{}, false
	}
	best = slices.MinFunc(done, func(a, b Trial) int { return cmp.Compare(o.loss(a), o.loss(b)) })
	return Trial{slices.Clone(best.X), best.Y}, true
}

func (o *Optimizer) done() []Trial { return slices.DeleteFunc(slices.Clone(o.trials), Trial.pending) }

// loss returns a trial's value, with the sign that makes less better.
func (o *Optimizer) loss(t Trial) float64 {
	if o.Maximize {
		return -t.Y
	}
	return t.Y
}

// Ask returns n points to try next, and records them as under way. They differ from each other and from
// every trial, unless the box has no such points left, as a small one of integers may not.
func (o *Optimizer) Ask(ctx context.Context, n int) ([][]float64, error) {
	if n < 1 || n > MaxBatch {
		return nil, fmt.Errorf("the batch has %d points: ask for 1 to %d", n, MaxBatch)
	}
	if err := o.Validate(); err != nil {
		return nil, err
	}
	p := proposer{
		box: o.Variables, acquisition: cmp.Or[Acquisition](o.Acquisition, LogEI{}),
		random: rand.New(rand.NewPCG(o.Options.Seed, uint64(len(o.trials)))),
	}
	var losses []float64
	for _, t := range o.done() {
		p.tried, losses = append(p.tried, p.toUnit(t.X)), append(losses, o.loss(t))
	}
	// While all results are equal they say nothing of where to look.
	if len(losses) >= cmp.Or(o.Initial, max(2*len(o.Variables), 5)) && slices.Min(losses) < slices.Max(losses) {
		if err := p.fit(ctx, losses, o.Options); err != nil {
			return nil, err
		}
	}
	for _, t := range o.trials {
		if t.pending() {
			if err := p.expect(ctx, t.X); err != nil {
				return nil, err
			}
		}
	}
	batch := make([][]float64, n)
	for i := range batch {
		var err error
		if batch[i], err = p.next(ctx); err == nil && i < n-1 {
			err = p.expect(ctx, batch[i])
		}
		if err != nil {
			return nil, err
		}
	}
	for _, x := range batch {
		o.trials = append(o.trials, Trial{slices.Clone(x), math.NaN()})
	}
	return batch, nil
}

// Validate reports the first setting that is not allowed.
func (o *Optimizer) Validate() error {
	_, _, deviations := cmp.Or[Acquisition](o.Acquisition, LogEI{}).At(0, 1, 0) // for a bound, its slope by the deviation
	switch {
	case o.Initial < 0:
		return fmt.Errorf("the number of initial trials is %d: it must be positive, or 0 for the default", o.Initial)
	case !(deviations > 0) || math.IsInf(deviations, 1):
		return fmt.Errorf("the bound lies %v deviations out: that must be positive and finite, or 0 for the default", deviations)
	}
	return box(o.Variables).validate()
}
