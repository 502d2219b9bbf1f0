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

const krrNystromDivision = undivided

const (
	nystromTolerance  = 1e-4
	nystromIterations = 500
)

func (s KRR) trainNystrom(ctx context.Context, at site, x dataset.Points, y *points.Dense) (*KRRModel, error) {
	data, err := s.check(x, y)
	if err != nil {
		return nil, err
	}
	if s.Kernel, err = lower.Resolve(ctx, s.Kernel, data.Set, data.Weights); err != nil {
		return nil, err
	}
	m, err := finishAt(ctx, at, &s.Options, func(ctx context.Context) (*KRRModel, error) { return s.fitNystrom(ctx, data, y) })
	if err != nil {
		return nil, explain(err, "lambda")
	}
	return s.diagnosed(ctx, m, data, y)
}

func (s KRR) fitNystrom(ctx context.Context, data points.Annotated, y *points.Dense) (*KRRModel, error) {
	const (
		passes   = 15
		rowLists = 2 // that the diagnosis of the model makes
	)
	random := s.Options.random()
	rows := nystrom.Draw(y.Cols, cmp.Or(s.Centers, defaultCenters), data.Weights, random)
	centers := points.Subset(data.Set, rows)
	j, err := s.Options.request().StartOn(ctx, s.Kernel, centers, func(d job.Data) job.Task {
		return nystrom.Task(d, nystrom.SolveMatrices(d.N, y.Rows), passes*float64(y.Cols), 4*float64(y.Rows)).WithHostVectors(rowLists, y.Cols)
	})
	if err != nil {
		return nil, err
	}
	basis, err := nystrom.NewBasis(ctx, j, nystrom.SlightJitter)
	if err != nil {
		return nil, err
	}
	defer basis.Free()
	fit, err := basis.Solve(ctx, nystrom.Regression{
		X: data.Set, Weights: data.Weights, Lambda: s.Lambda, Intercept: s.Intercept, Random: random, Room: min(j.Spare(), j.HostRoom()),
		Tolerance: cmp.Or(s.Tolerance, nystromTolerance), MaxIterations: nystromIterations, Progress: s.Options.progress("cg"),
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
