package solvers_test

import (
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func TestErrorsNameTheirSetting(t *testing.T) {
	x, y := dataset.Regression(20, 2, 0.1, 1)
	krr := solvers.KRR{Kernel: kernels.RBF{}, Lambda: 1}
	search := func(g solvers.Grid, m solvers.Metric) error {
		return errorOf(solvers.Search[float64]{Solver: krr, Grid: g, Metric: m}.Run(t.Context(), x, y))
	}
	for name, errs := range map[string][]error{
		"metric": {search(nil, solvers.ByAUC), search(nil, solvers.ByCoverage)},
		"grid":   {search(solvers.Grid{"c": {1}}, ""), search(solvers.Grid{"lambda": {}}, ""), search(solvers.Grid{"gamma": {-1}}, "")},
		"folds":  {errorOf(solvers.RandomFolds(5, 1, 0)), errorOf(solvers.TimeFolds(5, 9))},
		"lambda": {search(solvers.Grid{"lambda": {-1}}, "")},
		"noise":  {errorOf(solvers.GP{Kernel: kernels.RBF{}, Noise: -1}.Fit(t.Context(), x, y))},
		"c":      {errorOf(solvers.SVR{Kernel: kernels.RBF{}, C: -1}.Fit(t.Context(), x, y))},
	} {
		for _, err := range errs {
			wantSetting(t, err, name)
		}
	}
}
