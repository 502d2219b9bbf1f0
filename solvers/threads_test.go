package solvers_test

import (
	"slices"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// The sizes are about the least at which each job's loops are shared, and cut differently for more threads.
func TestResultsDoNotDependOnThreads(t *testing.T) {
	x, y := dataset.Regression(700, 3, 0.2, 1)
	tall, signs := dataset.Classification(2300, 3, 0.3, 1)
	wide, wideSigns := dataset.Classification(600, 160, 0.3, 1) // whose rows are cached
	classes := make([]int, len(wideSigns))
	for i, sign := range wideSigns {
		classes[i] = 2*sign + i%2
	}
	blobs, blobClasses := svmBlobs(200, 40, 0.3, 1)
	type job func(t *testing.T, o solvers.Options) []float64
	krr := func(s solvers.KRR) job {
		return func(t *testing.T, o solvers.Options) []float64 {
			s.Kernel, s.Options = bell, o
			m := must(s.Fit(t.Context(), x, y))(t)
			return slices.Concat(entries(m.Coefficients()), must(m.Predict(t.Context(), x))(t))
		}
	}
	svc := func(k kernels.Kernel, x dataset.Points, y []int) job {
		return func(t *testing.T, o solvers.Options) []float64 {
			return svmValues(t, must(solvers.SVC{Kernel: k, Options: o}.Fit(t.Context(), x, y))(t), x)
		}
	}
	for name, run := range map[string]job{
		"direct":  krr(solvers.KRR{Lambda: 0.1, Method: solvers.Direct}),
		"cg":      krr(solvers.KRR{Lambda: 0.1, Method: solvers.CG}),
		"nystrom": krr(solvers.KRR{Lambda: 0.1, Method: solvers.Nystrom, Centers: 60}),
		"path": func(t *testing.T, o solvers.Options) []float64 {
			n := len(y)
			if testing.Short() {
				n = 520 // whose reduction is still shared, in under half the time
			}
			m := must(solvers.KRR{Kernel: bell, Lambdas: solvers.LogSpace(0.01, 10, 8), Options: o}.Fit(t.Context(), rowRange(x, 0, n), y[:n]))(t)
			return slices.Concat(entries(m.Coefficients()), m.LeaveOneOutErrors(), must(m.Predict(t.Context(), x))(t))
		},
		"two classes":  svc(bell, tall, signs),
		"linear":       svc(kernels.Linear{}, tall, signs),
		"cached rows":  svc(kernels.RBF{}, wide, classes),
		"many classes": svc(bell, blobs, blobClasses),
		"svr": func(t *testing.T, o solvers.Options) []float64 {
			return svmValues(t, must(solvers.SVR{Kernel: bell, Options: o}.Fit(t.Context(), x, y))(t), x)
		},
		"gp likelihood": func(t *testing.T, o solvers.Options) []float64 {
			l := must(solvers.GP{Kernel: bell, Noise: 0.1, Options: o}.Likelihood(t.Context(), x, y))(t)
			return []float64{l.Value, l.Gradient[0].Value, l.Gradient[1].Value}
		},
		"pca": func(t *testing.T, o solvers.Options) []float64 {
			return transformed(t, must(solvers.PCA{Kernel: bell, Components: 30, Options: o}.Fit(t.Context(), x))(t), x)
		},
		"logistic": func(t *testing.T, o solvers.Options) []float64 {
			s := solvers.Logistic{Kernel: bell, Method: solvers.Nystrom, Centers: 50, Options: o}
			return entries(must(s.Fit(t.Context(), tall, signs))(t).Coefficients())
		},
		"search": func(t *testing.T, o solvers.Options) []float64 {
			s := solvers.Search[float64]{Solver: solvers.SVR{Kernel: bell, Options: o}, Grid: solvers.Grid{"c": {0.3, 1}, "gamma": {0.1, 0.3, 1}}}
			result := must(s.Run(t.Context(), rowRange(x, 0, 200), y[:200]))(t)
			values := result.Validation.Predictions.Values
			for _, trial := range result.Trials {
				values = append(values, trial.Scores.RMSE)
			}
			return values
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want, counts := run(t, solvers.Options{Threads: 1}), []int{2, 7, 64}
			if testing.Short() {
				counts = []int{7}
			}
			for _, threads := range counts {
				if got := run(t, solvers.Options{Threads: threads}); !slices.Equal(got, want) {
					t.Errorf("%d threads give another result than one", threads)
				}
			}
		})
	}
}
