package workload

import (
	"context"
	"math"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/solvers"
)

func (j *Job) svr() solvers.SVR {
	return solvers.SVR{Kernel: j.Kernel, C: j.C, Epsilon: j.Epsilon, Tolerance: DualTolerance, Options: j.options()}
}

func startSVR(ctx context.Context, j *Job) (*trial, error) {
	var model *solvers.SVRModel
	return &trial{
		run: func() (err error) {
			model, err = j.svr().Fit(ctx, j.X, j.Y)
			return forCheck(err)
		},
		check: func(metrics map[string]float64) (float64, error) {
			m := model.Machines()[0]
			if metrics[results.Dual] = -m.Objective; !feasible(m.Coefficients, j.C) || !model.Report().Converged {
				return noDigits, nil
			}
			narrowest, widest := j.tubes(m)
			return max(0, narrowest-j.Epsilon, j.Epsilon-widest), nil
		},
	}, nil
}

// tubes returns the least and the greatest ε for which some training points meet the KKT conditions. On
// either side, a point lies outside the tube only if its coefficient for that side is C, and inside only if it is 0.
func (j *Job) tubes(m solvers.Machine) (narrowest, widest float64) {
	k := gramOracle(j.binding)
	narrowest, widest = math.Inf(-1), math.Inf(1)
	for _, i := range j.someRows(j.N, checkedRows) {
		f, _ := dot(k.entries(i, m.Support), m.Coefficients)
		beta := coefficient(m, i)
		for _, side := range []float64{-1, 1} {
			residual := side * (j.Y[i] - f - m.Intercept)
			if side*beta < j.C {
				narrowest = max(narrowest, residual)
			}
			if side*beta > 0 {
				widest = min(widest, residual)
			}
		}
	}
	return narrowest, widest
}

// startRegress times an SVR model's first prediction, which packs its support vectors.
func startRegress(ctx context.Context, j *Job) (_ *trial, err error) {
	if j.regressor == nil {
		if j.regressor, err = j.svr().Fit(ctx, j.X, j.Y); err != nil {
			return nil, err
		}
	}
	var predicted []float64
	return &trial{
		count: points.Len(j.Z),
		run: func() (err error) {
			predicted, err = solvers.Move(j.regressor, j.options()).Predict(ctx, j.Z)
			return err
		},
		check: func(metrics map[string]float64) (float64, error) {
			metrics[results.RMSE] = j.rmse(predicted)
			rows, m := j.someRows(len(predicted), checkedRows), j.regressor.Machines()[0]
			k, err := queryOracle(ctx, j.binding, points.Subset(j.Z, rows))
			if err != nil {
				return 0, err
			}
			var d deviation
			for r, i := range rows {
				f, size := dot(k.entries(r, m.Support), m.Coefficients)
				d.add(predicted[i], f+m.Intercept, size)
			}
			return d.relative(), nil
		},
	}, nil
}
