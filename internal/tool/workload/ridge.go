package workload

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/solvers"
)

func startKRR(ctx context.Context, j *Job) (*trial, error) {
	return j.ridge(ctx, solvers.KRR{}, j.checkResidual), nil
}

func startCG(ctx context.Context, j *Job) (*trial, error) {
	return j.ridge(ctx, solvers.KRR{Method: solvers.CG}, j.checkResidual), nil
}

func startNystrom(ctx context.Context, j *Job) (*trial, error) {
	return j.ridge(ctx, solvers.KRR{Method: solvers.Nystrom, Centers: j.Centers}, j.checkNystrom), nil
}

func (j *Job) ridge(ctx context.Context, s solvers.KRR, check func(context.Context, *solvers.KRRModel) (float64, error)) *trial {
	s.Kernel, s.Lambda, s.Options = j.Kernel, j.Lambda, j.options()
	var model *solvers.KRRModel
	return &trial{
		run: func() (err error) {
			model, err = s.Fit(ctx, j.X, j.Y)
			return forCheck(err)
		},
		check: func(metrics map[string]float64) (float64, error) {
			predicted, err := model.Predict(ctx, j.Z)
			if err != nil {
				return 0, err
			}
			metrics[results.RMSE] = j.rmse(predicted)
			return check(ctx, model)
		},
	}
}

// checkResidual estimates ‖y − (K + λI)·α‖/‖y‖ from some rows. Where rounding
// the terms of K·α alone would break the limit, their size takes the place of y's.
func (j *Job) checkResidual(_ context.Context, model *solvers.KRRModel) (float64, error) {
	k, alpha := gramOracle(j.binding), mat.Col(nil, 0, model.Coefficients())
	var residuals, sizes []float64
	for _, i := range j.someRows(j.N, checkedRows) {
		f, size := dot(k.row(i), alpha)
		residuals, sizes = append(residuals, j.Y[i]-f-j.Lambda*alpha[i]), append(sizes, size)
	}
	epsilon := [2]float64{0x1p-52, 0x1p-23}[j.Precision]
	return rms(residuals) / max(rms(j.Y), rms(sizes)*epsilon/j.op.limit[j.Precision], math.SmallestNonzeroFloat64), nil
}

// checkNystrom measures the objective's slope Σᵢ k(c,xᵢ)·(f(xᵢ) − yᵢ) + λ·f(c) along
// some centres c, as a share of ‖k(c,X)‖·‖y‖. The fitted values come from the backend,
// and are themselves checked at those centres.
func (j *Job) checkNystrom(ctx context.Context, model *solvers.KRRModel) (float64, error) {
	fitted, err := model.Predict(ctx, j.X)
	if err != nil {
		return 0, err
	}
	misfit := floats.SubTo(make([]float64, j.N), fitted, j.Y)
	k, centers, alpha := gramOracle(j.binding), model.Support(), mat.Col(nil, 0, model.Coefficients())
	var values deviation
	var worst float64
	for _, c := range points.Take(centers, j.someRows(len(centers), checkedRows/4)) {
		row := k.row(c)
		f, size := dot(points.Take(row, centers), alpha)
		values.add(fitted[c], f, size)
		slope := floats.Dot(row, misfit) + j.Lambda*f
		worst = max(worst, math.Abs(slope)/max(floats.Norm(row, 2)*floats.Norm(j.Y, 2), math.SmallestNonzeroFloat64))
	}
	return max(worst, values.relative()), nil
}

func rms(v []float64) float64 { return floats.Norm(v, 2) / math.Sqrt(float64(len(v))) }

func (j *Job) rmse(predicted []float64) float64 {
	return rms(floats.SubTo(make([]float64, len(predicted)), predicted, j.ZY))
}

// PathLambdas returns the values among which a path chooses.
func PathLambdas() []float64 { return solvers.LogSpace(1e-4, 10, 20) }

// startPath times a KRR fit that chooses λ by its leave-one-out error.
func startPath(ctx context.Context, j *Job) (*trial, error) {
	s := solvers.KRR{Kernel: j.Kernel, Lambdas: PathLambdas(), Options: j.options()}
	var model *solvers.KRRModel
	return &trial{
		run: func() (err error) {
			model, err = s.Fit(ctx, j.X, j.Y)
			return forCheck(err)
		},
		check: func(metrics map[string]float64) (float64, error) {
			metrics[results.RMSE], j.Lambda = math.Sqrt(floats.Min(model.LeaveOneOutErrors())), model.Lambda()
			return j.checkResidual(ctx, model)
		},
	}, nil
}
