package pipeline

import (
	"context"
	"fmt"
	"maps"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/solvers"
)

// dealFolds returns the result of work on each fold. The ranks deal out those that the checkpoint
// lacks, and save each result, as gob encodes it. work is given the problem without its cluster or checkpoint.
func dealFolds[T any](ctx context.Context, p *Problem, folds []solvers.Fold, work func(*Problem, context.Context, solvers.Fold) (T, error)) ([]T, error) {
	var (
		ranks, store = cluster.Of(p.recipe.Options.Cluster), checkpoint.From(ctx).Next()
		name         = func(f int) string { return fmt.Sprint("fold", f) }
		alone        = *p
		known        = map[int]T{} // by fold
	)
	alone.recipe.Options.Cluster, alone.recipe.Options.Checkpoint = nil, ""
	var left []int
	for f := 0; f < len(folds) && ranks.Rank() == 0; f++ {
		var saved T
		if found, err := store.Load(name(f), &saved); err != nil {
			return nil, err
		} else if found {
			known[f] = saved
		} else {
			left = append(left, f)
		}
	}
	left, err := cluster.First(ranks, left)
	if err != nil {
		return nil, err
	}
	lo, hi := ranks.Share(len(left))
	for _, f := range left[lo:hi] {
		if known[f], err = work(&alone, ctx, folds[f]); err != nil {
			return nil, err
		}
		if err := store.Save(name(f), known[f]); err != nil {
			return nil, err
		}
	}
	shares, err := cluster.Gather(ranks, known)
	for _, share := range shares {
		maps.Copy(known, share)
	}
	results := make([]T, len(folds))
	for f := range results {
		results[f] = known[f]
	}
	return results, err
}
