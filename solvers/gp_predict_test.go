package solvers_test

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func TestGPFitsSeveralTargetsOnOneFactor(t *testing.T) {
	x, first := dataset.Regression(60, 3, 0.2, 1)
	z, y := dataset.Normal(9, 3, 2), mat.NewDense(60, 2, nil)
	y.SetCol(0, first)
	y.SetCol(1, mat.Col(nil, 1, x))
	onBackends(t, func(t *testing.T, o solvers.Options) {
		for _, method := range []solvers.Method{solvers.Direct, solvers.CG, solvers.Nystrom} { // every point is a centre
			model := must(solvers.GP{Kernel: bell, Noise: 0.1, Method: method, Options: o}.FitMulti(t.Context(), x, y))(t)
			means, all := must(model.PredictMulti(t.Context(), z))(t), must(reloaded(t, model).PredictStdMulti(t.Context(), z))(t)
			likelihood := 0.0
			for k := range model.Targets() {
				want := gpOracle(t, x, z, mat.Col(nil, k, y), filled(0.1, 60))
				allNear(t, "mean", slices.Concat(mat.Col(nil, k, means), all[k].Mean), slices.Concat(want.mean, want.mean), 1e-6)
				allNear(t, "noisy std", all[k].NoisyStd, want.std(0.1), 1e-6)
				posteriorIs(t, reloaded(t, model.Target(k)), z, want, 1e-6)
				likelihood += want.likelihood
			}
			if got, ok := model.LogLikelihood(); ok {
				near(t, "likelihood", got, likelihood, 1e-4)
			}
			refused(t, errorOf(model.Predict(t.Context(), z)), "2 targets")
		}
	})
}

// A target given twice doubles the log likelihood, and leaves its optimum where it was.
func TestGPOptimizesSeveralTargets(t *testing.T) {
	x, y := drawn(t, 60)
	twice := mat.NewDense(2, len(y), slices.Concat(y, y)).T()
	for _, s := range []solvers.GP{{}, {Method: solvers.Nystrom, Centers: 30}} {
		s.Kernel, s.Optimize = unitScales, true
		one, both := must(s.Fit(t.Context(), x, y))(t), must(s.FitMulti(t.Context(), x, twice))(t)
		near(t, "likelihood", likelihoodOf(both), 2*likelihoodOf(one), 0.01)
	}
}

func TestGPPredictsEachTerm(t *testing.T) {
	x, y := dataset.Regression(50, 3, 0.2, 1)
	z := dataset.Normal(9, 3, 2)
	// The kernel is 2·(bell + linear), and each term has a cross and a prior covariance of its own.
	twice := func(m *mat.Dense) *mat.Dense { m.Scale(2, m); return m }
	gram := bellMatrix(x, x)
	gram.Add(gram, times(x, x.T()))
	twice(gram)
	want := []conditioned{
		conditionOracle(t, gram, twice(bellMatrix(z, x)), twice(bellMatrix(z, z)), y, filled(0.1, 50)),
		conditionOracle(t, gram, twice(times(z, x.T())), twice(times(z, z.T())), y, filled(0.1, 50)),
	}
	onBackends(t, func(t *testing.T, o solvers.Options) {
		for _, method := range []solvers.Method{solvers.Direct, solvers.CG, solvers.Nystrom} {
			s := solvers.GP{Kernel: kernels.Scaled{Scale: 2, Kernel: kernels.Sum{bell, kernels.Linear{}}}, Noise: 0.1, Method: method, Options: o}
			model := reloaded(t, must(s.Fit(t.Context(), x, y))(t))
			terms := must(model.PredictTerms(t.Context(), z))(t)
			for k, name := range []string{"2*rbf(gamma=0.3)", "2*linear()"} {
				if got := model.Terms()[k].String(); got != name {
					t.Errorf("term %d is %s, want %s", k, got, name)
				}
				allNear(t, "mean", terms[k].Mean, want[k].mean, 1e-5)
				allNear(t, "std", terms[k].Std, want[k].std(0), 1e-5)
			}
			floats.Add(terms[0].Mean, terms[1].Mean)
			allNear(t, "sum", terms[0].Mean, must(model.Predict(t.Context(), z))(t), 1e-9)
		}
	})
}

func TestGPGradientsMatchDifferences(t *testing.T) {
	x, y := dataset.Regression(40, 3, 0.2, 1)
	z := dataset.Normal(3, 3, 2)
	k := must(kernels.Parse("2*matern(nu=2.5,lengthscale=[1,2,3]) + on([2],linear)*on([1,3],periodic(period=4))"))(t)
	onBackends(t, func(t *testing.T, o solvers.Options) {
		for _, s := range []solvers.GP{{}, {Method: solvers.CG}, {Method: solvers.Nystrom, Centers: 15}} {
			s.Kernel, s.Noise, s.Mean, s.Options = k, 0.1, func(x []float64) float64 { return x[0] * x[1] }, o
			model := must(s.Fit(t.Context(), x, y))(t)
			got, want := must(model.PredictGradients(t.Context(), z))(t), must(model.PredictStd(t.Context(), z))(t)
			allNear(t, "values", slices.Concat(got.Mean, got.Std, got.NoisyStd), slices.Concat(want.Mean, want.Std, want.NoisyStd), 1e-9)
			for i := range 3 {
				differences := mat.NewDense(2, 3, nil)
				fd.Jacobian(differences, func(dst, at []float64) {
					p := must(model.PredictStd(t.Context(), dataset.Row(at)))(t)
					dst[0], dst[1] = p.Mean[0], p.Std[0]
				}, z.RawRowView(i), &fd.JacobianSettings{Formula: fd.Central, Step: 1e-4})
				allNear(t, "gradients", slices.Concat(got.MeanGradient.RawRowView(i), got.StdGradient.RawRowView(i)), entries(differences), 1e-5)
			}
		}
	})
	words := dataset.Strings([]string{"ab", "b"})
	model := must(solvers.GP{Kernel: kernels.Spectrum{Length: 1}, Noise: 1}.Fit(t.Context(), words, y[:2]))(t)
	refused(t, errorOf(model.PredictGradients(t.Context(), words)), "dense vectors")
}
