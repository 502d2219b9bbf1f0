package pipeline_test

import (
	"context"
	"reflect"
	"testing"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

func TestEveryRankKnowsEachFoldsLambda(t *testing.T) {
	recipe, folds := pipeline.Recipe{Solver: pipeline.KRR, Target: "bloom_days", AutoLambda: true}, pipeline.Folds{Count: 3}
	want, folder := must(must(recipe.Read(t.Context(), flowers)).CrossValidate(t.Context(), folds)), t.TempDir()
	for _, run := range []struct{ ranks, choices int }{{4, folds.Count}, {2, 0}} {
		choices := 0
		for _, own := range must(clustertest.Run(t.Context(), run.ranks, func(ctx context.Context, g *cluster.Group) (choices int, err error) {
			r := recipe
			r.Options = solvers.Options{Cluster: g, Checkpoint: folder, Progress: func(p solvers.Progress) {
				if p.Stage == "leave-one-out" && p.Done == 1 {
					choices++
				}
			}}
			ctx = checkpoint.With(ctx, must(checkpoint.Open(g, folder, checkpoint.Job{})))
			got, err := must(r.Read(ctx, flowers)).CrossValidate(ctx, folds)
			if err == nil && (!reflect.DeepEqual(got.Chosen, want.Chosen) || !reflect.DeepEqual(got.Answers, want.Answers)) {
				t.Errorf("rank %d of %d has %v, want %v", g.Rank(), run.ranks, got.Chosen, want.Chosen)
			}
			return choices, err
		})) {
			choices += own
		}
		if choices != run.choices {
			t.Errorf("%d ranks chose λ %d times, want %d", run.ranks, choices, run.choices)
		}
	}
}

func TestFoldsOfSeveralTargetsAreDealtOut(t *testing.T) {
	recipe, folds := pipeline.Recipe{Solver: pipeline.KRR, Target: "bloom_days,stem_cm", Method: solvers.CG}, pipeline.Folds{Count: 3}
	want, folder := must(must(recipe.Read(t.Context(), flowers)).CrossValidate(t.Context(), folds)), t.TempDir()
	for _, run := range []struct {
		ranks int
		fits  []int
	}{{3, []int{1, 1, 1}}, {2, []int{0, 0}}} {
		fits := must(clustertest.Run(t.Context(), run.ranks, func(ctx context.Context, g *cluster.Group) (fits int, err error) {
			r := recipe
			r.Options = solvers.Options{Cluster: g, Checkpoint: folder, Progress: func(p solvers.Progress) {
				if p.Done == 1 {
					fits++
				}
			}}
			got, err := must(r.Read(ctx, flowers)).CrossValidate(ctx, folds)
			if err == nil && !reflect.DeepEqual(got.Answers, want.Answers) {
				t.Errorf("rank %d of %d has other answers than one machine", g.Rank(), run.ranks)
			}
			return fits, err
		}))
		if !reflect.DeepEqual(fits, run.fits) {
			t.Errorf("the ranks made %v fits, want %v", fits, run.fits)
		}
	}
}
