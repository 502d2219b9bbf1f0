package workload

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/solvers"
)

// checkedLogisticTolerance keeps the slope within its limit for any seed, as the default does for most.
// A slope s leaves about s² of the objective to gain.
const checkedLogisticTolerance = 1e-7

func (w *Workload) logistic(ctx context.Context, tolerance float64, o solvers.Options) (*solvers.LogisticModel, error) {
	return solvers.Logistic{Kernel: w.Kernel, Lambda: w.Lambda, Method: solvers.Nystrom, Centers: w.Centers, Tolerance: tolerance, Options: o}.Fit(ctx, w.X, labels(w.Y))
}

// LogisticCenters returns the rows on which w's logistic regression rests.
func (w *Workload) LogisticCenters(ctx context.Context) ([]int, error) {
	model, err := w.logistic(ctx, 0, solvers.Options{Seed: w.Seed})
	if err != nil {
		return nil, err
	}
	return model.Support(), nil
}

// startLogistic times logistic regression by Nyström's method.
func startLogistic(ctx context.Context, j *Job) (*trial, error) {
	var model *solvers.LogisticModel
	return &trial{
		run: func() (err error) {
			model, err = j.logistic(ctx, j.tolerance, j.options())
			return forCheck(err)
		},
		check: func(metrics map[string]float64) (float64, error) {
			metrics[results.Objective] = model.Objective()
			return j.checkLogistic(ctx, model)
		},
	}, nil
}

// checkLogistic measures the objective's slope Σᵢ k(c,xᵢ)·(pᵢ − yᵢ) + λ·f(c) for the last class
// along some centres c, as a share of ‖k(c,X)‖·‖p − y‖.
func (j *Job) checkLogistic(ctx context.Context, model *solvers.LogisticModel) (worst float64, err error) {
	p, err := model.Probabilities(ctx, j.X)
	if err != nil {
		return 0, err
	}
	last, coefficients := slices.Max(j.Y), model.Coefficients()
	misfit := mat.Col(nil, len(model.Classes())-1, p)
	for i, label := range j.Y {
		if label == last {
			misfit[i]--
		}
	}
	k, centers, alpha := gramOracle(j.binding), model.Support(), mat.Col(nil, coefficients.RawMatrix().Cols-1, coefficients)
	for _, c := range points.Take(centers, j.someRows(len(centers), checkedRows/4)) {
		row := k.row(c)
		slope := floats.Dot(row, misfit) + j.Lambda*floats.Dot(points.Take(row, centers), alpha)
		worst = max(worst, math.Abs(slope)/(floats.Norm(row, 2)*floats.Norm(misfit, 2)))
	}
	return worst, nil
}
