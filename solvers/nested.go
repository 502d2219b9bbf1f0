package solvers

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/points"
)

// Nested scores a search on rows that had no part in it. For each outer fold it runs the
// whole search within the training rows, fits the best settings to them, and predicts
// the test rows. With one outer fold, such as a [DistinctHoldout], that is a holdout score.
// The ranks of a cluster share each of those searches and fits in turn, and every rank calls Inner, Grid and Adjust for each.
type Nested[Y Target] struct {
	// Search's Folds are the outer ones. Its Prepare is given rows of the whole data.
	Search Search[Y]
	// Inner splits the training rows of an outer fold. Its folds number them from 0, by their
	// places in train. If it is nil, they are five [DistinctFolds] from the solver's seed.
	Inner func(train []int) ([]Fold, error)
	// Grid, if not nil, takes the place of the search's for an outer fold. It is for
	// values that follow the data, which must then be the training rows alone.
	Grid func(train []int) (Grid, error)
	// Adjust, if not nil, gives the predictions to score for an outer fold. It is for a
	// last step that learns from that fold's search, such as [TuneThreshold].
	Adjust func(inner *SearchResult[Y], held Predictions[Y]) (Predictions[Y], error)
}

// NestedResult is how a search did on rows that it never saw.
type NestedResult[Y Target] struct {
	// Validation is that of the outer folds.
	Validation Validation[Y]
	// Searches has one for each outer fold, whose Model is fitted to that fold's
	// training rows. Their Rows are those of the whole data.
	Searches []*SearchResult[Y]
}

// Run runs a search for each outer fold, and its Progress counts the combinations of them all.
// If the chosen settings of any did not converge, the result comes with [ErrNotConverged].
func (n Nested[Y]) Run(ctx context.Context, x dataset.Points, y []Y) (*NestedResult[Y], error) {
	return enterSearch(ctx, n.Search, true, x, y, func(ctx context.Context, s Search[Y], at site, x dataset.Points, y []Y) (*NestedResult[Y], error) {
		n.Search = s
		return n.run(ctx, at, x, y)
	})
}

func (n Nested[Y]) run(ctx context.Context, at site, x dataset.Points, y []Y) (*NestedResult[Y], error) {
	var options Options
	n.Search.Solver.edit(func(s settings) { options = *s.options })
	e, err := newExperiment(ctx, x, y, n.Search.Folds, options.Seed)
	if err != nil {
		return nil, err
	}
	var (
		result      NestedResult[Y]
		outer       outcome[Y]
		unconverged error
	)
	for f, fold := range e.folds {
		search := n.Search
		search.Solver = countingOn(search.Solver, f, len(e.folds))
		if search.Folds, err = n.innerFolds(ctx, e, fold.Train, options.Seed); err != nil {
			return nil, fmt.Errorf("splitting the %d rows that are not held out: %w", len(fold.Train), err)
		}
		if n.Grid != nil {
			if search.Grid, err = n.Grid(fold.Train); err != nil {
				return nil, err
			}
		}
		// The digest keeps out what was saved under another Inner or Grid, which are not known when the folder is opened.
		at := at.step("outer%d-%x", f, digestFolds(search.Folds).Text(fmt.Sprint(search.Grid)))
		inner, best, err := search.run(ctx, at, e.data, y)
		if failed(err) {
			return nil, err
		}
		unconverged = cmp.Or(unconverged, err)
		held, err := n.test(ctx, at, e, fold, inner, best)
		if err != nil {
			return nil, err
		}
		result.Searches, outer.folds = append(result.Searches, inner), append(outer.folds, held)
	}
	result.Validation = e.validation(outer)
	return &result, cmp.Or(unconverged, outer.unconverged())
}

// innerFolds returns folds within train, by the rows' numbers in the whole data.
func (n Nested[Y]) innerFolds(ctx context.Context, e *experiment[Y], train []int, seed uint64) ([]Fold, error) {
	inner := n.Inner
	if inner == nil {
		inner = func(train []int) ([]Fold, error) {
			return distinctFoldsWithin(ctx, e.data.Set, e.y, train, defaultFolds, seed)
		}
	}
	places, err := inner(train)
	if err != nil {
		return nil, err
	}
	if err := checkFolds(places, len(train)); err != nil {
		return nil, err
	}
	folds := make([]Fold, len(places))
	for f, fold := range places {
		folds[f] = Fold{Train: points.Take(train, fold.Train), Test: points.Take(train, fold.Test)}
	}
	return folds, nil
}

// test sets inner.Model to the best candidate's fit to an outer fold, and returns its predictions.
func (n Nested[Y]) test(ctx context.Context, at site, e *experiment[Y], fold Fold, inner *SearchResult[Y], best candidate) (held heldOut[Y], err error) {
	prepared, e, err := n.Search.preparedFold(ctx, e, fold)
	if err != nil {
		return held, err
	}
	ctx, solver, err := finalFit(ctx, at, prepared.Solver.edit(func(s settings) { s.options.Progress = nil }), best)
	if err != nil {
		return held, err
	}
	inner.Model, held = e.fitFold(ctx, solver, fold)
	if err := e.outcome([]heldOut[Y]{held}).err; err != nil {
		return held, err
	}
	if held.Predictions, err = cluster.First(at.ranks, held.Predictions); err != nil { // since backends round differently
		return held, err
	}
	if prepared.Restore != nil {
		prepared.Restore(&held.Predictions)
	}
	if err := n.Search.decide(&held); err != nil || n.Adjust == nil {
		return held, err
	}
	if held.Predictions, err = n.Adjust(inner, held.Predictions); err != nil {
		return held, err
	}
	return held, held.check(len(fold.Test))
}

// countingOn returns s with the progress of its search told as that of the i-th of n equal ones.
func countingOn[Y Target](s Solver[Y], i, n int) Solver[Y] {
	return s.edit(func(s settings) {
		caller := *s.options
		s.options.Progress = func(p Progress) {
			if p.Stage == "search" {
				p.Done, p.Total = i*p.Total+p.Done, n*p.Total
			}
			caller.tell(p)
		}
	})
}
