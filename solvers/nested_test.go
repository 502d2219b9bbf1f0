package solvers_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// wantSeparateSearches compares a nested run with searches on copies of each outer fold's training rows alone.
func wantSeparateSearches[Y solvers.Target](t *testing.T, n solvers.Nested[Y], x dataset.Points, y []Y) {
	t.Helper()
	got := must(n.Run(t.Context(), x, y))(t)
	for f, fold := range n.Search.Folds {
		alone := n.Search
		if alone.Folds = nil; n.Inner != nil {
			alone.Folds = must(n.Inner(fold.Train))(t)
		}
		if n.Grid != nil {
			alone.Grid = must(n.Grid(fold.Train))(t)
		}
		want := must(alone.Fit(t.Context(), must(dataset.Subset(x, fold.Train))(t), points.Take(y, fold.Train)))(t)
		if inner := got.Searches[f]; !maps.Equal(inner.Best.Settings, want.Best.Settings) || !slices.Equal(inner.Validation.Rows, points.Take(fold.Train, want.Validation.Rows)) {
			t.Fatalf("fold %d chose %v on rows %v, want %v", f, inner.Best.Settings, inner.Validation.Rows, want.Best.Settings)
		}
		z := must(dataset.Subset(x, fold.Test))(t)
		values, own := must(want.Model.Predict(t.Context(), z))(t), must(got.Searches[f].Model.Predict(t.Context(), z))(t)
		for k, row := range fold.Test {
			near(t, "a held-out prediction", float64(got.Validation.Predictions.Values[slices.Index(got.Validation.Rows, row)]), float64(values[k]), 1e-9)
			near(t, "the fold's model", float64(own[k]), float64(values[k]), 1e-9)
		}
	}
}

func TestNestedIsASearchWithinEachFold(t *testing.T) {
	x, labels := dataset.Moons(60, 0.4, 1)
	svc := solvers.Search[int]{Solver: solvers.SVC{Kernel: kernels.RBF{}}, Grid: solvers.Grid{"c": {0.1, 10}, "gamma": {0.1, 3}}}
	svc.Folds = must(solvers.StratifiedFolds(labels, 3, 1))(t)
	wantSeparateSearches(t, solvers.Nested[int]{Search: svc}, x, labels)

	u, y := dataset.Regression(60, 3, 0.3, 1)
	weights := floats.Span(make([]float64, 60), 0.5, 2)
	krr := solvers.Search[float64]{Solver: solvers.KRR{Kernel: kernels.RBF{}}, Grid: solvers.Grid{"lambda": {0.001, 0.1, 10}}}
	krr.Folds = must(solvers.TimeFolds(60, 3))(t)
	inTime := func(train []int) ([]solvers.Fold, error) { return solvers.TimeFolds(len(train), 2) }
	bySize := func(train []int) (solvers.Grid, error) {
		return solvers.Grid{"lambda": {1 / float64(len(train)), 10}}, nil
	}
	wantSeparateSearches(t, solvers.Nested[float64]{Search: krr, Inner: inTime, Grid: bySize}, dataset.WithWeights(u, weights), y)

	var gram mat.Dense
	gram.Mul(u, u.T())
	krr.Solver, krr.Folds = solvers.KRR{Kernel: kernels.Precomputed{}}, []solvers.Fold{must(solvers.DistinctHoldout(t.Context(), u, y, 0.25, 1))(t)}
	wantSeparateSearches(t, solvers.Nested[float64]{Search: krr}, dataset.Precomputed(&gram, nil), y)
}

func TestNestedLearnsNothingFromHeldOutRows(t *testing.T) {
	x, y := dataset.Regression(40, 2, 0.1, 1)
	holdout := must(solvers.DistinctHoldout(t.Context(), x, y, 0.25, 1))(t)
	run := func(y []float64) *solvers.NestedResult[float64] {
		return must(solvers.Nested[float64]{
			Search: solvers.Search[float64]{
				Solver: solvers.KRR{Kernel: kernels.RBF{}}, Grid: solvers.Grid{"lambda": {0.01, 100}}, Folds: []solvers.Fold{holdout},
				Prepare: func(train []int) (solvers.Prepared[float64], error) {
					mean, centred := stat.Mean(points.Take(y, train), nil), slices.Clone(y)
					floats.AddConst(-mean, centred)
					return solvers.Prepared[float64]{Y: centred, Restore: func(p *solvers.Predictions[float64]) { floats.AddConst(mean, p.Values) }}, nil
				},
			},
		}.Run(t.Context(), x, y))(t)
	}
	changed := slices.Clone(y)
	floats.AddConst(50, changed)
	for _, i := range holdout.Test {
		changed[i] = 1e6
	}
	want := run(y).Validation.Predictions.Values
	floats.AddConst(50, want)
	allNear(t, "predictions", run(changed).Validation.Predictions.Values, want, 1e-9)
}

func TestNestedAdjustsAndReports(t *testing.T) {
	x, y := dataset.Moons(40, 0.3, 1)
	var told []solvers.Progress
	n := solvers.Nested[int]{
		Search: solvers.Search[int]{
			Solver: solvers.SVC{Kernel: kernels.RBF{Gamma: 1}, Options: solvers.Options{Progress: func(p solvers.Progress) { told = append(told, p) }}},
			Grid:   solvers.Grid{"c": {1, 10}},
		},
		Adjust: func(_ *solvers.SearchResult[int], held solvers.Predictions[int]) (solvers.Predictions[int], error) {
			return solvers.Threshold{Value: -1e9}.Apply(held)
		},
	}
	if s := must(n.Run(t.Context(), x, y))(t).Validation.Scores; s.Recall != 1 || s.Accuracy != 0.5 {
		t.Errorf("always answering the second class scores %+v", s)
	}
	if !slices.IsSortedFunc(told, func(a, b solvers.Progress) int { return a.Done - b.Done }) || told[len(told)-1] != (solvers.Progress{Stage: "search", Done: 10, Total: 10}) {
		t.Errorf("the progress was %v", told)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := n.Run(ctx, x, y); !errors.Is(err, context.Canceled) {
		t.Errorf("once cancelled: %v", err)
	}
	n.Adjust = func(*solvers.SearchResult[int], solvers.Predictions[int]) (p solvers.Predictions[int], _ error) {
		return p, nil
	}
	refused(t, errorOf(n.Run(t.Context(), x, y)), "0 predictions for 8 targets")
	n.Inner = func([]int) ([]solvers.Fold, error) { return solvers.RandomFolds(len(y), 2, 0) }
	refused(t, errorOf(n.Run(t.Context(), x, y)), "rows run from 0 to 31")
	refused(t, errorOf(solvers.Nested[int]{}.Run(t.Context(), x, y)), "the solver is nil")

	short := solvers.Nested[int]{Search: solvers.Search[int]{Solver: solvers.SVC{Kernel: kernels.RBF{Gamma: 1}, C: 100, MaxIterations: 1}}}
	if result, err := short.Run(t.Context(), x, y); result == nil || !errors.Is(err, solvers.ErrNotConverged) {
		t.Errorf("fits that stop short give %v, %v", result, err)
	}
}
