package solvers

import (
	"context"
	"fmt"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// searchSettings is what the ranks of a search must agree on, and what its checkpoint belongs to.
type searchSettings struct {
	Solver    any
	Grid      Grid
	Kernels   []kernels.Kernel
	Folds     string
	Metric    Metric
	Threshold string
	Prepare   bool
	Nested    bool
}

// enterSearch is [enter] for a search. work gets the search without its Cluster and Checkpoint, and every row.
func enterSearch[Y Target, T any](ctx context.Context, s Search[Y], nested bool, x dataset.Points, y []Y,
	work func(ctx context.Context, s Search[Y], at site, x dataset.Points, y []Y) (T, error),
) (none T, _ error) {
	if isNil(s.Solver) {
		return none, errNoSolver
	}
	var o Options
	s.Solver.edit(func(s settings) { o = *s.options })
	s.Solver = sitedAt(site{}, s.Solver)
	all := searchSettings{Solver: s.Solver, Grid: s.Grid, Kernels: s.Kernels, Metric: s.Metric, Prepare: s.Prepare != nil, Nested: nested}
	if s.Folds != nil {
		all.Folds = fmt.Sprintf("%d with the digest %x", len(s.Folds), digestFolds(s.Folds))
	}
	if s.Threshold != nil {
		all.Threshold = fmt.Sprintf("%+v", *s.Threshold)
	}
	data := examples{x: x}
	switch y := any(y).(type) {
	case []int:
		data.labels = y
	case []float64:
		data.y = points.RowVector(y)
	}
	return enter(ctx, all, &o, byWork, data, func(ctx context.Context, at site, data examples) (T, error) {
		if data.y != nil {
			return work(ctx, s, at, data.x, any(data.y.Row(0)).([]Y))
		}
		return work(ctx, s, at, data.x, any(data.labels).([]Y))
	})
}

func digestFolds(folds []Fold) (h points.Hash) {
	for _, f := range folds {
		h = h.Ints(f.Train...).Ints(f.Test...)
	}
	return h
}

// step returns the site of a part of a search, which has its own part of the checkpoint.
func (at site) step(format string, args ...any) site {
	return site{at.ranks, at.store.Sub(fmt.Sprintf(format, args...))}
}

// sitedAt returns s with the site's ranks and folder in its options. The zero site takes them out.
func sitedAt[Y Target](at site, s Solver[Y]) Solver[Y] {
	return s.edit(func(s settings) {
		if s.options.Cluster, s.options.Checkpoint = nil, at.store.Folder(); at.ranks != nil {
			s.options.Cluster = at.ranks
		}
	})
}

// finalFit returns the context and the solver with which all the ranks fit the best candidate together.
func finalFit[Y Target](ctx context.Context, at site, s Solver[Y], best candidate) (context.Context, Solver[Y], error) {
	at = at.step("fit%d", best.trial) // a resumed search may choose another, where it has more memory
	s, err := configure(sitedAt(at, s), best)
	return checkpoint.With(ctx, at.store), s, err
}
