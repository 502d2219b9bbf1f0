package svm

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
	"github.com/mercer-go/mercer/solvers/internal/smo"
)

// Cross-validation along a path of C or ν makes no model. A fold's test points join its
// problems with weight 0, so that the gradient holds their decision values. All folds
// share one row cache, and each value of C starts from the solution for the last.

// Fold is the rows that a fit trains on, and those that it predicts.
type Fold struct{ Train, Test []int }

// Path is a set of fits to cross-validate: one for each fold, at each of the ascending values.
type Path struct {
	Settings
	Folds  []Fold
	Values []float64
}

// ErrNoPath is the error of fits that cannot share their work, or of which one
// fails for a cause that lies in the data or the settings. Separate fits tell which one.
var ErrNoPath = errors.New("these fits cannot share their work")

// run has train use a trainer for this many tasks, of which none has more than largest variables.
func (p Path) run(ctx context.Context, count, largest int, train func(*Trainer) error) error {
	t, err := p.Start(ctx, count, largest)
	if err == nil {
		defer t.Free()
		err = train(t)
	}
	for _, expected := range []error{compute.ErrMemory, smo.ErrOverflow, smo.ErrNoMargin} {
		if errors.Is(err, expected) {
			return errors.Join(ErrNoPath, err)
		}
	}
	return err
}

// Regress passes use the predictions for fold f at the v-th value.
func (p Path) Regress(ctx context.Context, r Regression, use func(v, f int, predicted []float64, converged bool)) error {
	tasks := make([]Task, len(p.Folds))
	for f, fold := range p.Folds {
		train, _ := Weighted(fold.Train, r.Weights)
		if len(train) == 0 {
			return ErrNoPath
		}
		tasks[f] = r.Task(train, fold.Test, func(v int, predicted []float64, converged bool) { use(v, f, predicted, converged) })
	}
	return p.run(ctx, len(tasks), 2*len(r.Y), func(t *Trainer) error { return t.Run(ctx, slices.Values(tasks), p.Values...) })
}

// Decisions is what one fold's machines say about its test points, at one value of C or ν.
type Decisions struct {
	Rule      multiclass.Rule
	Values    *points.Dense // as the rule takes them
	Converged bool
	Err       error // why there are none
}

// Classify passes use the decisions for fold f at the v-th value, from any thread. weights may be nil for ones.
func (p Path) Classify(ctx context.Context, c *Classifier, weights []float64, use func(v, f int, d Decisions)) error {
	// Until its last machine is solved, a fold holds every machine's values at every C. They may take a quarter of the budget.
	pending := 8 * float64(c.Machines) * float64(len(p.Values)) * float64(len(c.class))
	if p.Request.Require("", 4*pending, "") != nil {
		return ErrNoPath
	}
	for _, fold := range p.Folds {
		if _, err := c.Sample(fold.Train, weights); err != nil {
			return ErrNoPath // the fold lacks a class, so its model has other machines
		}
	}
	return p.run(ctx, len(p.Folds)*c.Machines, len(c.class), func(t *Trainer) error {
		if !c.Nu {
			return t.Run(ctx, p.classification(c, weights, use), p.Values...)
		}
		// No ν can start from another, so each runs alone and may fail alone. The margin
		// only narrows as ν falls: below one that has none, there is nothing to try.
		var err error
		for v, nu := range slices.Backward(p.Values) {
			if !errors.Is(err, smo.ErrNoMargin) {
				one := Path{p.Settings, p.Folds, []float64{nu}}
				err = t.Run(ctx, one.classification(c, weights, func(_, f int, d Decisions) { use(v, f, d) }), nu)
			}
			if errors.Is(err, smo.ErrNoMargin) || errors.Is(err, ErrInfeasible) {
				use(v, 0, Decisions{Err: err})
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

// classification yields a task for each machine of each fold. The last of a fold's to end at a value calls use.
func (p Path) classification(c *Classifier, weights []float64, use func(v, f int, d Decisions)) iter.Seq[Task] {
	type gathering struct {
		sync.Mutex
		Decisions
		machines int
	}
	return func(yield func(Task) bool) {
		for f, fold := range p.Folds {
			sample, _ := c.Sample(fold.Train, weights) // Classify has checked it
			gathered := make([]gathering, len(p.Values))
			keep := func(m *smo.Machine) Result {
				return Result{Machine: Machine{Norm: m.Norm()}, Decisions: m.LastDecisions(len(fold.Test))}
			}
			for machine, sides := range c.sides() {
				if !yield((&binary{Sample: sample, sides: sides, heldOut: fold.Test}).task(keep, func(v int, r Result) {
					g := &gathered[v]
					g.Lock()
					defer g.Unlock()
					if g.machines == 0 {
						g.Rule = multiclass.Rule{Labels: c.Labels, Scheme: c.Scheme, Norms: make([]float64, c.Machines)}
						g.Values, g.Converged = points.NewDense(c.Machines, len(fold.Test)), true
					}
					copy(g.Values.Row(machine), r.Decisions)
					g.Rule.Norms[machine], g.Converged = r.Machine.Norm, g.Converged && r.Converged
					if g.machines++; g.machines == c.Machines {
						use(v, f, g.Decisions)
						g.Decisions = Decisions{}
					}
				})) {
					return
				}
			}
		}
	}
}
