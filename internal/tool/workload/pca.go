package workload

import (
	"context"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/solvers"
)

func startPCA(ctx context.Context, j *Job) (*trial, error) {
	s := solvers.PCA{Kernel: j.Kernel, Components: j.Components, Options: j.options()}
	var model *solvers.PCAModel
	return &trial{
		run: func() (err error) {
			model, err = s.Fit(ctx, j.X)
			return forCheck(err)
		},
		check: func(metrics map[string]float64) (float64, error) {
			vectors, err := model.Transform(ctx, j.X)
			if err != nil {
				return 0, err
			}
			metrics[results.Eigenvalue] = floats.Min(model.Eigenvalues())
			return j.checkEigenpairs(model.Eigenvalues(), vectors), nil
		},
	}, nil
}

// checkEigenpairs estimates the largest ‖K̃v − λv‖/‖λv‖ from some rows. Since v sums
// to 0, the centred K̃v is K·v less a constant, which a deviation does not see.
func (j *Job) checkEigenpairs(values []float64, vectors *mat.Dense) float64 {
	k, rows := gramOracle(j.binding), j.someRows(j.N, checkedRows)
	gram := mat.NewDense(len(rows), j.N, nil)
	for r, i := range rows {
		gram.SetRow(r, k.row(i))
	}
	var worst float64
	for c, lambda := range values {
		v, residuals := mat.Col(nil, c, vectors), make([]float64, len(rows))
		for r, i := range rows {
			residuals[r] = floats.Dot(gram.RawRowView(r), v) - lambda*v[i]
		}
		worst = max(worst, stat.StdDev(residuals, nil)/(lambda*rms(v)))
	}
	return worst
}
