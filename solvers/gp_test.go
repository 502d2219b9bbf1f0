package solvers_test

import (
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// posteriorIs compares all that a model says about z with an oracle.
func posteriorIs(t *testing.T, model *solvers.GPModel, z dataset.Points, want conditioned, tolerance float64) {
	t.Helper()
	got := must(model.PredictStd(t.Context(), z))(t)
	allNear(t, "mean", got.Mean, want.mean, tolerance)
	allNear(t, "std", got.Std, want.std(0), tolerance)
	allNear(t, "noisy std", got.NoisyStd, want.std(model.Noise()), tolerance)
	allNear(t, "covariance", entries(must(model.Covariance(t.Context(), z))(t)), entries(want.covariance), tolerance)
	if likelihood, ok := model.LogLikelihood(); ok {
		near(t, "likelihood", likelihood, want.likelihood, tolerance*math.Abs(want.likelihood))
	}
}

func TestGPMatchesGonum(t *testing.T) {
	x, y := dataset.Regression(130, 3, 0.2, 1)
	z := dataset.Normal(70, 3, 2) // more than one block of queries
	want := gpOracle(t, x, z, y, cycle(len(y), 0.05, 0.15, 2.05))
	data := dataset.WithNoise(x, cycle(len(y), 0, 0.1, 2))
	everywhere(t, func(t *testing.T, o solvers.Options) {
		for _, method := range []solvers.Method{solvers.Auto, solvers.Direct, solvers.CG} {
			model := must(solvers.GP{Kernel: bell, Noise: 0.05, Method: method, Options: o}.Fit(t.Context(), data, y))(t)
			posteriorIs(t, model, z, want, accuracyOf(o))
			posteriorIs(t, reloaded(t, model), z, want, accuracyOf(o))
			if _, ok := model.LogLikelihood(); ok != (method != solvers.CG) {
				t.Errorf("%s: has a likelihood: %t", method, ok)
			}
			noisy := must(model.PredictStd(t.Context(), dataset.WithNoise(z, filled(1, 70))))(t).NoisyStd
			allNear(t, "with the query's own noise", noisy, want.std(1.05), accuracyOf(o))
		}
	})
}

func TestGPOnInducingPointsMatchesGonum(t *testing.T) {
	x, y := dataset.Regression(200, 4, 0.2, 1)
	z, own := dataset.Normal(20, 4, 2), cycle(len(y), 0, 0.1, 2)
	noise := cycle(len(y), 0.05, 0.15, 2.05)
	// Equal seeds draw equal centres, and a KRR model says which.
	centers := must(solvers.KRR{Kernel: bell, Lambda: 1, Method: solvers.Nystrom, Centers: 20}.Fit(t.Context(), x, y))(t).Support()
	want, exact := inducingOracle(t, x, rowsOf(x, centers...), z, y, noise), gpOracle(t, x, z, y, noise)
	onBackends(t, func(t *testing.T, o solvers.Options) {
		s := solvers.GP{Kernel: bell, Noise: 0.05, Method: solvers.Nystrom, Centers: len(centers), Options: o}
		model := must(s.Fit(t.Context(), dataset.WithNoise(x, own), y))(t)
		posteriorIs(t, model, z, want, 1e-7)
		posteriorIs(t, reloaded(t, model), z, want, 1e-7)

		s.Centers = len(y)
		posteriorIs(t, must(s.Fit(t.Context(), dataset.WithNoise(x, own), y))(t), z, exact, 1e-6)
	})
}

func TestGPTakesAnyFormOfKernel(t *testing.T) {
	x, y := dataset.Regression(60, 3, 0.1, 1)
	z := dataset.Normal(7, 3, 2)
	want := gpOracle(t, x, z, y, filled(0.1, len(y)))
	for name, form := range bellForms(t, x, z) {
		for _, method := range []solvers.Method{solvers.Direct, solvers.CG, solvers.Nystrom} {
			t.Run(name+"/"+string(method), func(t *testing.T) {
				model := must(solvers.GP{Kernel: form.kernel, Noise: 0.1, Method: method}.Fit(t.Context(), form.x, y))(t)
				if name != "precomputed" {
					posteriorIs(t, model, form.z, want, 1e-6)
					return
				}
				allNear(t, "std", must(model.PredictStd(t.Context(), form.z))(t).Std, want.std(0), 1e-6)
				refused(t, errorOf(model.Covariance(t.Context(), form.z)), "precomputed")
				refused(t, errorOf(model.PredictStd(t.Context(), dataset.Precomputed(bellMatrix(z, x), nil))), "its diagonal")
			})
		}
	}
}

func TestGPWithAMeanFunction(t *testing.T) {
	x, wiggle := dataset.Regression(50, 2, 0.1, 1)
	z := dataset.Normal(6, 2, 2)
	floats.AddConst(-stat.Mean(wiggle, nil), wiggle)
	trend := func(x []float64) float64 { return 10 * x[0] }
	y, want := slices.Clone(wiggle), gpOracle(t, x, z, wiggle, filled(0.1, len(wiggle)))
	for i := range y {
		y[i] += 100 + trend(x.RawRowView(i))
	}
	for i := range want.mean {
		want.mean[i] += 100 + trend(z.RawRowView(i))
	}
	model := must(solvers.GP{Kernel: bell, Noise: 0.1, Mean: trend, Center: true}.Fit(t.Context(), x, y))(t)
	posteriorIs(t, model, z, want, 1e-8)

	loaded := reloaded(t, model)
	refused(t, errorOf(loaded.Predict(t.Context(), z)), "WithMean")
	posteriorIs(t, loaded.WithMean(trend), z, want, 1e-8)
}

func TestGPLeaveOneOutMatchesBruteForce(t *testing.T) {
	x, y := dataset.Regression(300, 2, 0.2, 1) // more than one panel of the inverse
	own, noise := cycle(len(y), 0, 0.1), cycle(len(y), 0.05, 0.15)
	shifted := slices.Clone(y)
	floats.AddConst(7, shifted)
	for _, i := range []int{0, 255, 256, 299} {
		want := gpOracle(t, withoutRow(x, i), rowsOf(x, i), withoutValue(y, i), withoutValue(noise, i))
		onBackends(t, func(t *testing.T, o solvers.Options) {
			s := solvers.GP{Kernel: bell, Noise: 0.05, Mean: func([]float64) float64 { return 7 }, Options: o}
			got := must(must(s.Fit(t.Context(), dataset.WithNoise(x, own), shifted))(t).LeaveOneOut(t.Context()))(t)
			near(t, "mean", got.Mean[i], want.mean[0]+7, 1e-9)
			near(t, "std", got.Std[i], want.std(0)[0], 1e-9)
			near(t, "noisy std", got.NoisyStd[i], want.std(noise[i])[0], 1e-9)
		})
	}
}

func TestGPAddsPoints(t *testing.T) {
	x, y := dataset.Regression(280, 3, 0.2, 1)
	z := dataset.Normal(5, 3, 2)
	noise := slices.Concat(filled(0.1, 271), filled(0.6, 9))
	before, after := gpOracle(t, rowRange(x, 0, 270), z, y[:270], noise[:270]), gpOracle(t, x, z, y, noise)
	everywhere(t, func(t *testing.T, o solvers.Options) {
		for _, method := range []solvers.Method{solvers.Auto, solvers.CG} {
			first := must(solvers.GP{Kernel: bell, Noise: 0.1, Method: method, Options: o}.Fit(t.Context(), rowRange(x, 0, 270), y[:270]))(t)
			second := must(first.Add(t.Context(), rowRange(x, 270, 271), y[270:271]))(t)
			third := must(second.Add(t.Context(), dataset.WithNoise(rowRange(x, 271, 280), filled(0.5, 9)), y[271:]))(t)
			posteriorIs(t, third, z, after, accuracyOf(o))
			posteriorIs(t, reloaded(t, third), z, after, accuracyOf(o))
			posteriorIs(t, first, z, before, accuracyOf(o))
		}
	})
}

// The factor's tail grows, crosses a panel of the inverse, and is merged. Each model must outlive those made from it.
func TestGPAddSharesItsFactor(t *testing.T) {
	x, y := dataset.Regression(300, 3, 0.2, 1)
	z := dataset.Normal(5, 3, 2)
	onBackends(t, func(t *testing.T, o solvers.Options) {
		s, sizes := solvers.GP{Kernel: bell, Noise: 0.1, Options: o}, []int{240, 241, 262, 290, 300}
		models := []*solvers.GPModel{must(s.Fit(t.Context(), rowRange(x, 0, sizes[0]), y[:sizes[0]]))(t)}
		for k, n := range sizes[1:] {
			models = append(models, must(models[k].Add(t.Context(), rowRange(x, sizes[k], n), y[sizes[k]:n]))(t))
			must(models[k].Add(t.Context(), z, filled(9, 5)))(t) // a branch
		}
		for k, n := range sizes[1:] {
			model, fresh := models[k+1], must(s.Fit(t.Context(), rowRange(x, 0, n), y[:n]))(t)
			if r := model.Report(); r.Iterations > 0 || !strings.Contains(r.Reason, "extended") {
				t.Errorf("%d points: the factor did not solve by itself: %v", n, r)
			}
			near(t, "likelihood", likelihoodOf(model), likelihoodOf(fresh), 1e-8)
			allNear(t, "std", must(model.PredictStd(t.Context(), z))(t).Std, must(fresh.PredictStd(t.Context(), z))(t).Std, 1e-9)
			allNear(t, "left out", must(model.LeaveOneOut(t.Context()))(t).Std, must(fresh.LeaveOneOut(t.Context()))(t).Std, 1e-9)
		}
	})
}

func TestGPAddsAPointWithoutRefitting(t *testing.T) {
	const n = 200
	x, y := dataset.Regression(n+1, 2, 0.2, 1)
	counter := &countingKernel{}
	model := must(solvers.GP{Kernel: counter.kernel(), Noise: 0.1}.Fit(t.Context(), rowRange(x, 0, n), y[:n]))(t)
	fitting := counter.calls.Swap(0)
	must(model.Add(t.Context(), rowRange(x, n, n+1), y[n:]))(t)
	// A fit evaluates K to factor it and again to check its residual. This only checks.
	if adding := counter.calls.Load(); adding > fitting*3/4 {
		t.Errorf("adding took %d kernel values, and fitting %d", adding, fitting)
	}
}

func TestGPSamplesHaveTheirMoments(t *testing.T) {
	const draws = 20000
	x, y := dataset.Regression(10, 2, 0.1, 1)
	z := rowsOf(dataset.Normal(3, 2, 2), 0, 1, 2, 2) // a repeat makes the covariance singular
	everywhere(t, func(t *testing.T, o solvers.Options) {
		s := solvers.GP{Kernel: bell, Noise: 0.5, Options: o}
		model := must(s.Fit(t.Context(), x, y))(t)
		posterior := must(model.Sample(t.Context(), z, draws, 1))(t)
		for samples, want := range map[*mat.Dense]conditioned{
			posterior: gpOracle(t, x, z, y, filled(0.5, len(y))),
			must(s.SamplePrior(t.Context(), z, draws, 1))(t): {mean: make([]float64, 4), covariance: bellMatrix(z, z)},
		} {
			var covariance mat.SymDense
			stat.CovarianceMatrix(&covariance, samples.T(), nil)
			allowed := 5 * math.Sqrt(2./draws) * mat.Max(want.covariance) // five standard errors
			allNear(t, "covariance", entries(&covariance), entries(want.covariance), allowed)
			for i, std := range want.std(0) {
				near(t, "mean", stat.Mean(samples.RawRowView(i), nil), want.mean[i], 5*std/math.Sqrt(draws))
			}
		}
		if !mat.Equal(posterior, must(model.Sample(t.Context(), z, draws, 1))(t)) || mat.Equal(posterior, must(model.Sample(t.Context(), z, draws, 2))(t)) {
			t.Error("draws must be equal just when their seeds are")
		}
	})
}

func TestGPIsSafeForConcurrentUse(t *testing.T) {
	x, y := dataset.Regression(60, 2, 0.1, 1)
	want := gpOracle(t, x, x, y, filled(0.1, len(y))).std(0)
	for _, method := range []solvers.Method{solvers.Direct, solvers.CG, solvers.Nystrom} {
		model := reloaded(t, must(solvers.GP{Kernel: bell, Noise: 0.1, Method: method}.Fit(t.Context(), x, y))(t))
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				if got, err := model.PredictStd(t.Context(), x); err != nil || !floats.EqualApprox(got.Std, want, 1e-6) {
					t.Errorf("%s: wrong deviations, with error %v", method, err)
				}
			})
		}
		group.Wait()
	}
}

func TestGPRefusesBadInput(t *testing.T) {
	x, y := dataset.Regression(20, 2, 0.1, 1)
	bounded := func(least, most float64) solvers.GP {
		return solvers.GP{Kernel: bell, Optimize: true, Bounds: map[string][2]float64{"noise": {least, most}}}
	}
	for cause, s := range map[string]solvers.GP{
		"kernel":                       {Optimize: true},
		"noise is -1":                  {Kernel: bell, Noise: -1},
		"mean function is NaN":         {Kernel: bell, Mean: func([]float64) float64 { return math.NaN() }},
		"cg needs a positive noise":    {Kernel: bell, Method: solvers.CG},
		"approx need a positive noise": {Kernel: bell, Method: solvers.Nystrom},
		"gives no likelihood":          {Kernel: bell, Method: solvers.CG, Optimize: true},
		"restarts is -1":               {Kernel: bell, Optimize: true, Restarts: -1},
		`no hyperparameter "gamma"`:    {Kernel: bell, Optimize: true, Fixed: []string{"gamma"}},
		"noise are 2 and 1":            bounded(2, 1),
		"noise are -1 and 1":           bounded(-1, 1),
		"noise are NaN and 1":          bounded(math.NaN(), 1),
		"pivot":                        {Kernel: kernels.Sigmoid{Gamma: 2, Offset: -1}},
		"positive semi-definite":       {Kernel: kernels.Sigmoid{Gamma: 2, Offset: -1}, Noise: 1e-3, Optimize: true, Local: true},
		"overflow":                     {Kernel: kernels.Polynomial{Degree: 900, Gamma: 100}},
	} {
		refused(t, errorOf(s.Fit(t.Context(), x, y)), cause)
	}
	s := solvers.GP{Kernel: bell, Noise: 0.1}
	refused(t, errorOf(s.Fit(t.Context(), &mat.Dense{}, nil)), "no points")
	refused(t, errorOf(s.Fit(t.Context(), x, y[1:])), "19 targets")
	refused(t, errorOf(s.Fit(t.Context(), x, cycle(20, 1, math.Inf(1)))), "target 1 is +Inf")
	refused(t, errorOf(s.Fit(t.Context(), dataset.WithWeights(x, filled(1, 20)), y)), "no weights")
	refused(t, errorOf(s.Fit(t.Context(), dataset.WithNoise(x, cycle(20, 1, -1)), y)), "noise")
	refused(t, errorOf(solvers.GP{Kernel: kernels.Spectrum{}, Mean: floats.Sum}.Fit(t.Context(), dataset.Strings([]string{"a"}), y[:1])), "dense vectors")

	model, wide := must(s.Fit(t.Context(), x, y))(t), dataset.Normal(1, 3, 1)
	refused(t, errorOf(model.PredictStd(t.Context(), wide)), "3 features")
	refused(t, errorOf(model.Covariance(t.Context(), wide)), "3 features")
	refused(t, errorOf(model.Add(t.Context(), wide, y[:1])), "length 3")
	refused(t, errorOf(model.Covariance(t.Context(), &mat.Dense{})), "no points")
	refused(t, errorOf(model.Sample(t.Context(), x, 0, 1)), "draws is 0")
	refused(t, errorOf(s.SamplePrior(t.Context(), x, math.MaxInt, 1)), "fewer points or draws")
	refused(t, errorOf(model.Sample(t.Context(), x, math.MaxInt, 1)), "fewer points or draws")

	s.Method = solvers.Nystrom
	model = must(s.Fit(t.Context(), x, y))(t)
	refused(t, errorOf(model.Add(t.Context(), x, y)), "fit again")
	refused(t, errorOf(model.LeaveOneOut(t.Context())), "cross-validate")
}
