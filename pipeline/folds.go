package pipeline

import (
	"cmp"
	"context"
	"errors"

	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// Folds says how to split the rows. By default they are dealt at random, by the
// recipe's seed, with each class spread evenly or else each of its Groups kept whole.
// Without groups, rows with identical features share a fold, as in [solvers.DistinctFolds].
type Folds struct {
	Count int // 5 by default
	// TimeOrdered tests each run of rows on a model of those before it, so that
	// the first run is never tested.
	TimeOrdered bool
}

// splitter splits a problem's rows by time, by group or at random, at every level of a search.
type splitter[Y solvers.Target] struct {
	Folds
	y      []Y
	groups []int
	x      points.Set // unscaled, to tell copies by; nil for time and groups
	seed   uint64
}

func newSplitter[Y solvers.Target](ctx context.Context, p *Problem, f Folds, y []Y) (s splitter[Y], err error) {
	const defaultFolds = 5
	f.Count = cmp.Or(f.Count, defaultFolds)
	s = splitter[Y]{Folds: f, y: y, groups: p.groups, seed: p.recipe.Options.Seed}
	switch {
	case f.TimeOrdered && p.groups != nil:
		err = badSetting("groups", "folds can follow groups (--groups) or time (--time-ordered), not both")
	case !f.TimeOrdered && p.groups == nil:
		s.x, err = p.unscaled(ctx, p.in)
	}
	return s, err
}

// folds returns k folds.
func (s splitter[Y]) folds(ctx context.Context, k int) ([]solvers.Fold, error) {
	switch {
	case s.TimeOrdered:
		return solvers.TimeFolds(len(s.y), k)
	case s.groups != nil:
		return solvers.GroupFolds(s.groups, k, s.seed)
	}
	return solvers.DistinctFolds(ctx, s.x, s.y, k, s.seed)
}

// within returns the folds of some of the rows, which they number from 0.
func (s splitter[Y]) within(ctx context.Context, rows []int) (_ []solvers.Fold, err error) {
	if s.y, s.groups = points.Take(s.y, rows), points.Take(s.groups, rows); s.x != nil {
		if s.x, err = job.Copy(ctx, s.x, rows); err != nil {
			return nil, err
		}
	}
	return s.folds(ctx, s.Count)
}

func (s splitter[Y]) holdout(ctx context.Context, share float64) (solvers.Fold, error) {
	switch {
	case s.TimeOrdered:
		return solvers.TimeHoldout(len(s.y), share)
	case s.groups != nil:
		return solvers.GroupHoldout(s.groups, share, s.seed)
	}
	return solvers.DistinctHoldout(ctx, s.x, s.y, share, s.seed)
}

// outer returns the folds that test a whole search, or nil if it asks for none.
func (s splitter[Y]) outer(ctx context.Context, search Search) ([]solvers.Fold, error) {
	switch {
	case search.Holdout != 0 && search.OuterFolds != 0:
		return nil, badSetting("holdout", "a search is tested by --holdout or by --outer-folds, not both")
	case search.Holdout != 0:
		fold, err := s.holdout(ctx, search.Holdout)
		return []solvers.Fold{fold}, err
	case search.OuterFolds == 0:
		return nil, nil
	}
	folds, err := s.folds(ctx, search.OuterFolds)
	if setting, ok := errors.AsType[*solvers.SettingError](err); ok {
		setting.Name = "outer-folds"
	}
	return folds, err
}

// copies returns how many rows go with an identical, earlier one.
func (s splitter[Y]) copies(ctx context.Context) (int, error) {
	if s.x == nil {
		return 0, nil
	}
	_, different, err := points.Twins(ctx, s.x)
	return len(s.y) - different, err
}
