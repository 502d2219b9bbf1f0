package solvers

import (
	"cmp"
	"context"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
)

const (
	nystromTolerance  = 1e-4
	nystromIterations = 500
)

func (s KRR) trainNystrom(ctx context.Context, at site, x dataset.Points, y *points.Dense) (*KRRModel, error) {
	if err := cmp.Or(checkNonNegative("lambda", s.Lambda), s.Method.check(s.Centers), checkTolerance(s.Tolerance)); err != nil {
		return nil, err
	}
	if len(s.Lambdas) > 0 {
		return nil, errLeaveOneOutMethod
	}
	data, share, err := trainingShare(at.ranks, x, y.Cols)
	if err != nil {
		return nil, err
	}
	if err := checkShareTargets(share, y); err != nil {
		return nil, err
	}
	if s.Kernel, err = lower.ResolveShare(ctx, at.ranks, s.Kernel, data.Set, data.Weights); err != nil {
		return nil, err
	}
	m, err := finishAt(ctx, at, &s.Options, func(ctx context.Context) (*KRRModel, error) { return s.fitNystrom(ctx, at, data, y) })
	if err != nil {
		return nil, explain(err, "lambda")
	}
	return s.diagnosed(ctx, at.ranks, m, data, y)
}

func (s KRR) fitNystrom(ctx context.Context, at site, data points.Annotated, y *points.Dense) (*KRRModel, error) {
	const (
		passes   = 15
		rowLists = 2 // that the diagnosis of the model makes
	)
	random := s.Options.random()
	centers, rows, err := nystrom.Centers(at.ranks, data.Set, cmp.Or(s.Centers, defaultCenters), data.Weights, random)
	if err != nil {
		return nil, err
	}
	j, err := s.Options.startOnCenters(ctx, at.ranks, s.Kernel, centers, func(d job.Data) job.Task {
		return nystrom.Task(d, nystrom.SolveMatrices(d.N, y.Rows), passes*float64(y.Cols), 4*float64(y.Rows)).WithHostVectors(rowLists, y.Cols)
	})
	if err != nil {
		return nil, err
	}
	basis, err := nystrom.NewBasis(ctx, at.ranks, j, nystrom.SlightJitter)
	if err != nil {
		return nil, err
	}
	defer basis.Free()
	fit, err := basis.Solve(ctx, nystrom.Regression{
		X: data.Set, Weights: data.Weights, Lambda: s.Lambda, Intercept: s.Intercept, Random: random, Room: min(j.Spare(), j.HostRoom()),
		Tolerance: cmp.Or(s.Tolerance, nystromTolerance), MaxIterations: nystromIterations, Progress: s.Options.progress("cg"), Store: at.store,
	}, y)
	if err != nil {
		return nil, err
	}
	return &KRRModel{
		fitted:    fitted{solveReport(j, string(Nystrom), fit.Result, basis.Factor.Jitter)},
		expansion: newExpansion(j.Binding.Kernel(), centers, fit.Coefficients, fit.Intercepts, s.Options),
		lambda:    s.Lambda, support: rows,
	}, nil
}
