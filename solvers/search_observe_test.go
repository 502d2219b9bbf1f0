package solvers_test

import (
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// So small a C leaves no vector free. The intercept then has a range, and a warm start must take its middle, as a plain fit does.
func TestSearchShowsWhatPlainFitsPredict(t *testing.T) {
	x, y := dataset.Regression(60, 3, 0.1, 2)
	folds, seen := must(solvers.RandomFolds(len(y), 6, 1))(t), map[int][]solvers.Predictions[float64]{}
	result := must(solvers.Search[float64]{
		Solver:  solvers.SVR{Kernel: kernels.RBF{}, Tolerance: 1e-9},
		Grid:    solvers.Grid{"c": {0.01, 0.1, 0.3, 1}, "gamma": {0.01, 0.05}, "epsilon": {0.1, 0.3}},
		Folds:   folds,
		Observe: func(trial int, held []solvers.Predictions[float64]) { seen[trial] = held },
	}.Run(t.Context(), x, y))(t)
	for i, trial := range result.Trials {
		if !trial.Shared || len(seen[i]) != len(folds) {
			t.Fatalf("trial %d shared: %v, and showed %d folds", i, trial.Shared, len(seen[i]))
		}
		for f, fold := range folds {
			model := must(trial.Solver.(solvers.SVR).Fit(t.Context(), must(dataset.Subset(x, fold.Train))(t), points.Take(y, fold.Train)))(t)
			allNear(t, "a fold's predictions", seen[i][f].Values, must(model.Predict(t.Context(), must(dataset.Subset(x, fold.Test))(t)))(t), 1e-6)
		}
	}
}
