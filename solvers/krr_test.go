package solvers_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/tool/realdata"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// ridgeVariants runs a subtest with and without each of weights and an intercept.
func ridgeVariants(t *testing.T, n int, test func(t *testing.T, weights []float64, intercept bool)) {
	for _, weights := range [][]float64{nil, cycle(n, 0, 1, 2.5, 0.1, 1)} {
		for _, intercept := range []bool{false, true} {
			t.Run(fmt.Sprintf("weights=%t,intercept=%t", weights != nil, intercept), func(t *testing.T) { test(t, weights, intercept) })
		}
	}
}

func TestKRRMatchesGonum(t *testing.T) {
	x, y := dataset.Regression(150, 3, 0.1, 1)
	floats.AddConst(3, y)
	z := dataset.Normal(20, 3, 2)
	ridgeVariants(t, len(y), func(t *testing.T, weights []float64, intercept bool) {
		want := ridgeOracle(t, x, z, y, weights, 0.1, intercept)
		everywhere(t, func(t *testing.T, o solvers.Options) {
			for _, method := range []solvers.Method{solvers.Auto, solvers.Direct, solvers.CG} {
				s := solvers.KRR{Kernel: bell, Lambda: 0.1, Intercept: intercept, Method: method, Options: o}
				model := must(s.Fit(t.Context(), dataset.WithWeights(x, weights), y))(t)
				allNear(t, string(method), must(model.Predict(t.Context(), z))(t), want, accuracyOf(o))

				f := mat.Col(nil, 0, times(bellMatrix(z, rowsOf(x, model.Support()...)), model.Coefficients()))
				floats.AddConst(model.Intercepts()[0], f)
				allNear(t, "the coefficients' function", f, want, accuracyOf(o))
			}
		})
	})
}

func TestKRRNystromMatchesGonum(t *testing.T) {
	x, y := dataset.Regression(2500, 5, 0.1, 1) // several blocks, and more than the preconditioner's sample
	floats.AddConst(3, y)
	z := dataset.Normal(20, 5, 2)
	ridgeVariants(t, len(y), func(t *testing.T, weights []float64, intercept bool) {
		onBackends(t, func(t *testing.T, o solvers.Options) {
			s := solvers.KRR{Kernel: bell, Lambda: 0.1, Intercept: intercept, Method: solvers.Nystrom, Centers: 30, Options: o}
			rough := must(s.Fit(t.Context(), dataset.WithWeights(x, weights), y))(t)
			s.Tolerance = 1e-10
			fine := must(s.Fit(t.Context(), dataset.WithWeights(x, weights), y))(t)
			want := nystromOracle(t, x, rowsOf(x, fine.Support()...), z, y, weights, s.Lambda, intercept)
			allNear(t, "at 10⁻¹⁰", must(fine.Predict(t.Context(), z))(t), want, 1e-7)
			allNear(t, "by default", must(rough.Predict(t.Context(), z))(t), want, 2e-3)
			if r := rough.Report(); r.Method != "nystrom" || r.Iterations > 25 || len(rough.Support()) != s.Centers {
				t.Errorf("%v on %d centres, want a few iterations on %d", r, len(rough.Support()), s.Centers)
			}
			if weights != nil && slices.ContainsFunc(fine.Support(), func(i int) bool { return weights[i] == 0 }) {
				t.Error("a point of weight zero is a centre")
			}
		})
	})
}

func TestKRRNystromOnEveryPointIsExact(t *testing.T) {
	x, y := dataset.Regression(80, 2, 0.1, 1)
	model := must(solvers.KRR{Kernel: bell, Lambda: 0.1, Method: solvers.Nystrom}.Fit(t.Context(), x, y))(t)
	allNear(t, "f", must(model.Predict(t.Context(), x))(t), ridgeOracle(t, x, x, y, nil, 0.1, false), 1e-6)
}

func TestKRRFitsSeveralTargets(t *testing.T) {
	x, y := dataset.Regression(120, 3, 0.1, 1)
	scales := []float64{1, 0, 1e-60, 1e60} // past float32's range either way
	targets := mat.NewDense(len(y), len(scales), nil)
	targets.Outer(1, mat.NewVecDense(len(y), y), mat.NewVecDense(len(scales), scales))
	want := ridgeOracle(t, x, x, y, nil, 0.1, true)
	for _, method := range []solvers.Method{solvers.Direct, solvers.CG, solvers.Nystrom} {
		model := must(solvers.KRR{Kernel: bell, Lambda: 0.1, Intercept: true, Method: method}.FitMulti(t.Context(), x, targets))(t)
		got := must(model.PredictMulti(t.Context(), x))(t)
		for j, scale := range scales {
			allNear(t, string(method), mat.Col(nil, j, got), floats.ScaleTo(make([]float64, len(y)), scale, want), 1e-6*scale)
		}
		refused(t, errorOf(model.Predict(t.Context(), x)), "PredictMulti")
	}
}

func TestKRRLeaveOneOutMatchesBruteForce(t *testing.T) {
	x, y := dataset.Regression(30, 2, 0.3, 1)
	floats.AddConst(3, y)
	lambdas := []float64{1e-4, 0.05, 10}
	ridgeVariants(t, len(y), func(t *testing.T, weights []float64, intercept bool) {
		data, w := dataset.WithWeights(x, weights), orOnes(weights, len(y))
		errs := make([]float64, len(lambdas))
		for k, lambda := range lambdas {
			want := make([]float64, len(y))
			for i := range y {
				want[i] = ridgeOracle(t, withoutRow(x, i), rowsOf(x, i), withoutValue(y, i), withoutValue(w, i), lambda, intercept)[0]
				errs[k] += w[i] * (want[i] - y[i]) * (want[i] - y[i]) / floats.Sum(w)
			}
			onBackends(t, func(t *testing.T, o solvers.Options) {
				s := solvers.KRR{Kernel: bell, Lambda: lambda, Intercept: intercept, Options: o}
				allNear(t, "held out", must(s.LeaveOneOut(t.Context(), data, y))(t), want, 1e-8)
			})
		}
		model := must(solvers.KRR{Kernel: bell, Lambdas: lambdas, Intercept: intercept}.Fit(t.Context(), data, y))(t)
		best := lambdas[floats.MinIdx(errs)]
		allNear(t, "errors", model.LeaveOneOutErrors(), errs, 1e-8)
		near(t, "λ", model.Lambda(), best, 0)
		allNear(t, "f", must(model.Predict(t.Context(), x))(t), ridgeOracle(t, x, x, y, weights, best, intercept), 1e-8)
	})
}

// Cross-validation takes all its folds from one factor.
func TestKRRCrossValidationMatchesRefitting(t *testing.T) {
	x, y := dataset.Regression(300, 3, 0.3, 1)
	weights := cycle(len(y), 1, 2.5, 0.1)
	folds := must(solvers.RandomFolds(len(y), 4, 1))(t)
	for _, intercept := range []bool{false, true} {
		want := make([]float64, len(y))
		for _, fold := range folds {
			w := slices.Clone(weights)
			for _, i := range fold.Test {
				w[i] = 0
			}
			for k, v := range ridgeOracle(t, x, rowsOf(x, fold.Test...), y, w, 0.1, intercept) {
				want[fold.Test[k]] = v
			}
		}
		s := solvers.KRR{Kernel: bell, Lambda: 0.1, Intercept: intercept}
		v := must(solvers.CrossValidate(t.Context(), s, dataset.WithWeights(x, weights), y, folds))(t)
		allNear(t, "held out", v.Predictions.Values, want, 1e-8)
	}
}

func TestKRRTakesAnyFormOfKernel(t *testing.T) {
	x, y := dataset.Regression(90, 3, 0.1, 1)
	z, weights := dataset.Normal(7, 3, 2), cycle(len(y), 0, 1, 2)
	want := ridgeOracle(t, x, z, y, weights, 0.1, false)
	for name, form := range bellForms(t, x, z) {
		for _, method := range []solvers.Method{solvers.Direct, solvers.CG, solvers.Nystrom} {
			t.Run(name+"/"+string(method), func(t *testing.T) {
				model := must(solvers.KRR{Kernel: form.kernel, Lambda: 0.1, Method: method}.Fit(t.Context(), dataset.WithWeights(form.x, weights), y))(t)
				allNear(t, "f", must(model.Predict(t.Context(), form.z))(t), want, 1e-6)
			})
		}
	}
}

type bellForm struct {
	kernel kernels.Kernel
	x, z   dataset.Points
}

// bellForms returns other ways to state bell on the training points x and the queries z.
func bellForms(t *testing.T, x, z *mat.Dense) map[string]bellForm {
	sparse := func(m *mat.Dense) dataset.Points {
		rows := make([]dataset.SparseVector, m.RawMatrix().Rows)
		for i := range rows {
			for j, v := range m.RawRowView(i) {
				rows[i].Index, rows[i].Value = append(rows[i].Index, j), append(rows[i].Value, v)
			}
		}
		return must(dataset.Sparse(rows))(t)
	}
	inGo := kernels.Func("bell", func(a, b []float64) float64 {
		return math.Exp(-bell.Gamma * math.Pow(floats.Distance(a, b, 2), 2))
	})
	return map[string]bellForm{
		"sparse":      {bell, sparse(x), sparse(z)},
		"func":        {inGo, x, z},
		"precomputed": {kernels.Precomputed{}, dataset.Precomputed(bellMatrix(x, x), nil), dataset.Precomputed(bellMatrix(z, x), filled(1, z.RawMatrix().Rows))},
	}
}

func TestKRRWithoutAPenalty(t *testing.T) {
	everywhere(t, func(t *testing.T, o solvers.Options) {
		s := solvers.KRR{Kernel: bell, Options: o}
		x, y := column([]float64{0, 2, 4}), []float64{1, -1, 3}
		model := must(s.Fit(t.Context(), x, y))(t)
		allNear(t, "interpolant", must(model.Predict(t.Context(), x))(t), y, accuracyOf(o))
		near(t, "jitter", model.Report().Jitter, 0, 0)

		x = column([]float64{0, 0, 4})
		model = must(s.Fit(t.Context(), x, []float64{1, 1, 3}))(t)
		allNear(t, "on a repeated point", must(model.Predict(t.Context(), x))(t), []float64{1, 1, 3}, accuracyOf(o))
		if r := model.Report(); r.Jitter == 0 || !strings.Contains(r.String(), "jitter") {
			t.Errorf("%v: want jitter reported", r)
		}
	})
}

func TestKRRSaysWhenItFallsShort(t *testing.T) {
	x, y := dataset.Regression(100, 3, 0.1, 1)
	for _, method := range []solvers.Method{solvers.Direct, solvers.CG, solvers.Nystrom} {
		model, err := solvers.KRR{Kernel: bell, Lambda: 0.1, Method: method, Tolerance: 1e-30}.Fit(t.Context(), x, y)
		if !errors.Is(err, solvers.ErrNotConverged) || model == nil || model.Report().Converged {
			t.Fatalf("%s: error %v, want ErrNotConverged with a model that says so", method, err)
		}
		allNear(t, string(method), must(model.Predict(t.Context(), x))(t), ridgeOracle(t, x, x, y, nil, 0.1, false), 1e-6)
	}
}

func TestKRRRefusesBadInput(t *testing.T) {
	x, y := dataset.Regression(20, 2, 0.1, 1)
	for cause, s := range map[string]solvers.KRR{
		"kernel":                    {Lambda: 1},
		"lambda is -1":              {Kernel: bell, Lambda: -1},
		"lambda is NaN":             {Kernel: bell, Lambda: math.NaN()},
		"Lambdas is +Inf":           {Kernel: bell, Lambdas: []float64{1, math.Inf(1)}},
		"not both":                  {Kernel: bell, Lambda: 1, Lambdas: []float64{1}},
		"leave-one-out needs":       {Kernel: bell, Lambdas: []float64{1}, Method: solvers.CG},
		`"qr" is unknown`:           {Kernel: bell, Method: "qr"},
		"centers is -1":             {Kernel: bell, Method: solvers.Nystrom, Centers: -1},
		"centers are for":           {Kernel: bell, Centers: 5},
		"tolerance is 2":            {Kernel: bell, Tolerance: 2},
		"needs a positive lambda":   {Kernel: bell, Method: solvers.CG},
		"memory budget is -1":       {Kernel: bell, Options: solvers.Options{Memory: -1}},
		"positive semi-definite":    {Kernel: kernels.Sigmoid{Gamma: 2, Offset: -1}, Lambda: 1e-3},
		"overflow":                  {Kernel: kernels.Polynomial{Degree: 900, Gamma: 100}, Lambda: 1},
		"3 length scales for 2 fea": {Kernel: kernels.RBF{LengthScales: []float64{1, 1, 1}}},
	} {
		refused(t, errorOf(s.Fit(t.Context(), x, y)), cause)
	}
	for _, method := range []solvers.Method{solvers.Auto, solvers.CG, solvers.Nystrom} {
		s := solvers.KRR{Kernel: bell, Lambda: 1, Method: method}
		refused(t, errorOf(s.Fit(t.Context(), &mat.Dense{}, nil)), "no points")
		refused(t, errorOf(s.Fit(t.Context(), x, y[1:])), "19 targets")
		refused(t, errorOf(s.Fit(t.Context(), x, cycle(20, 1, math.NaN()))), "target 1 is NaN")
		refused(t, errorOf(s.Fit(t.Context(), column([]float64{0, math.Inf(1)}), y[:2])), "Inf")
		refused(t, errorOf(s.Fit(t.Context(), dataset.WithWeights(x, filled(0, 20)), y)), "every weight is zero")
		refused(t, errorOf(s.Fit(t.Context(), dataset.WithWeights(x, cycle(20, 1, -1)), y)), "weight")
		refused(t, errorOf(s.FitMulti(t.Context(), x, nil)), "targets")
		refused(t, errorOf(must(s.Fit(t.Context(), x, y))(t).Predict(t.Context(), dataset.Normal(2, 3, 1))), "3 features")
		s.Kernel = kernels.Polynomial{Degree: 900, Gamma: 100}
		refused(t, errorOf(s.Fit(t.Context(), x, y)), "overflow")
	}
	refused(t, errorOf(solvers.KRR{Kernel: bell}.LeaveOneOut(t.Context(), rowsOf(x, 0), y[:1])), "at least two points")
}

func TestKRRModelOutlivesItsInput(t *testing.T) {
	for _, s := range []solvers.KRR{
		{Kernel: bell, Lambdas: []float64{0.1, 1}, Intercept: true},
		{Kernel: bell, Lambda: 0.1, Method: solvers.Nystrom, Centers: 10},
	} {
		x, y := dataset.Regression(50, 2, 0.1, 1)
		z := dataset.Normal(5, 2, 2)
		model := must(s.Fit(t.Context(), x, y))(t)
		loaded := reloaded(t, model)
		x.Zero()
		clear(y)
		allNear(t, "f", must(loaded.Predict(t.Context(), z))(t), must(model.Predict(t.Context(), z))(t), 0)
		allNear(t, "errors", loaded.LeaveOneOutErrors(), model.LeaveOneOutErrors(), 0)
		if loaded.Lambda() != model.Lambda() || !slices.Equal(loaded.Support(), model.Support()) {
			t.Error("λ or the support changed in the file")
		}
	}
}

// The expected value is scikit-learn's.
func TestKRROnKin40k(t *testing.T) {
	x, y := realdata.Kin40k(t, 0, 40000)
	onBackends(t, func(t *testing.T, o solvers.Options) {
		model := must(solvers.KRR{Kernel: kernels.RBF{Gamma: 0.25}, Lambda: 0.01, Options: o}.Fit(t.Context(), rowRange(x, 0, 4000), y[:4000]))(t)
		near(t, "RMSE", rootMeanSquare(must(model.Predict(t.Context(), rowRange(x, 36000, 40000)))(t), y[36000:]), 0.2025027631, 1e-9)
	})
}

func TestKRRPathByOneReductionMatchesAFactorForEachValue(t *testing.T) {
	x, y := dataset.Regression(670, 3, 0.3, 1) // a fifth may have no weight
	floats.AddConst(3, y)
	lambdas := solvers.LogSpace(1e-4, 1e3, 8)
	ridgeVariants(t, len(y), func(t *testing.T, weights []float64, intercept bool) {
		data := dataset.WithWeights(x, weights)
		fit := func(lambdas []float64, reduced bool) []float64 {
			m := must(solvers.KRR{Kernel: bell, Lambdas: lambdas, Intercept: intercept}.Fit(t.Context(), data, y))(t)
			if reason := m.Report().Reason; strings.Contains(reason, "one band reduction") != reduced {
				t.Fatalf("%d values: %s", len(lambdas), reason)
			}
			return m.LeaveOneOutErrors()
		}
		allNear(t, "errors", fit(lambdas, true), slices.Concat(fit(lambdas[:4], false), fit(lambdas[4:], false)), 1e-8)
	})
}
