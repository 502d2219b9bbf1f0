package pipeline_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

func logs(values []float64) (out []float64) {
	for _, v := range values {
		out = append(out, math.Log(v))
	}
	return out
}

// logNormalsAt returns the distributions of e^f and of an observation at z.
func (g textbook) logNormalsAt(z float64) (f, y distuv.LogNormal) {
	mean, v := g.at(z, g.k)
	return distuv.LogNormal{Mu: mean, Sigma: math.Sqrt(v)}, distuv.LogNormal{Mu: mean, Sigma: math.Sqrt(v + 0.05)}
}

func TestBand(t *testing.T) {
	mean, v := textbook{bell, heat, cost, nil}.at(4, bell)
	a := must(fitText(t, costByHeat, visits).Predict(t.Context(), pipeline.Record{"heat": 4}, pipeline.Band))
	wantNear(t, "the upper end", a.Upper, distuv.Normal{Mu: mean, Sigma: math.Sqrt(v + 0.05)}.Quantile(0.975), 1e-9)
	wantNear(t, "the lower end for f", a.LowerF, distuv.Normal{Mu: mean, Sigma: math.Sqrt(v)}.Quantile(0.025), 1e-9)
	_, err := fitText(t, linear, sums).Predict(t.Context(), pipeline.Record{}, pipeline.Band)
	wantError(t, err, "--band")
}

func TestLogTarget(t *testing.T) {
	r := costByHeat
	r.LogTarget = true
	f, y := textbook{bell, heat, logs(cost), nil}.logNormalsAt(4)
	for _, m := range []*pipeline.Model{fitText(t, r, visits), must(pipeline.Load("testdata/format1-log.mercer"))} {
		a := must(m.Predict(t.Context(), pipeline.Record{"heat": 4}, pipeline.Std))
		wantAnswer(t, a, pipeline.Answer{Value: y.Median(), Std: f.StdDev(), StdY: y.StdDev()})
		wantNear(t, "the lower end", a.Lower, y.Quantile(0.025), 1e-9)
		wantNear(t, "the upper end", a.Upper, y.Quantile(0.975), 1e-9)
		wantAnswer(t, must(m.Predict(t.Context(), pipeline.Record{"heat": 4})), pipeline.Answer{Value: y.Median()})
	}
	_, err := read(t, r, "heat,cost\n1,2\n2,0\n")
	wantError(t, err, `line 3: the target, column "cost", is 0, which has no logarithm`)
	wantError(t, pipeline.Recipe{Solver: pipeline.SVC, LogTarget: true}.Validate(), "does not take --log-target")
}

func TestLogTargetIsScoredInItsOwnUnits(t *testing.T) {
	r, g := costByHeat, textbook{bell, heat, logs(cost), nil}
	r.LogTarget = true
	var squared, covered, loss, trainedLoss float64
	for i, truth := range cost {
		_, y := g.without(i).logNormalsAt(heat[i])
		squared, loss = squared+math.Pow(truth-y.Median(), 2)/5, loss-y.LogProb(truth)/5
		if math.Abs(y.CDF(truth)-0.5) <= 0.475 {
			covered += 0.2
		}
		_, y = g.logNormalsAt(heat[i])
		trainedLoss -= y.LogProb(truth) / 5
	}
	p := must(read(t, r, visits))
	validations := []*pipeline.Validation{must(p.CrossValidate(t.Context(), pipeline.Folds{}))}
	for metric, want := range map[solvers.Metric]float64{solvers.ByRMSE: math.Sqrt(squared), solvers.ByCoverage: covered, solvers.ByLogLoss: loss} {
		tuning := must(p.Tune(t.Context(), pipeline.Search{Metric: metric, Folds: pipeline.Folds{Count: 2}, OuterFolds: 5}))
		validations = append(validations, tuning.Test)
		tuning = must(p.Tune(t.Context(), pipeline.Search{Metric: metric}))
		validations = append(validations, &tuning.Validation)
		wantNear(t, "the best "+string(metric), tuning.Best.Score, want, 1e-9)
		tuning = must(p.Tune(t.Context(), pipeline.Search{Metric: metric, Folds: pipeline.Folds{Count: 2}, Holdout: 0.2}))
		byFold := tuning.Validation.FoldScores
		wantNear(t, "the mean of two folds", (byFold[0].LogLoss+byFold[1].LogLoss)/2, tuning.Validation.Scores.LogLoss, 1e-9)
	}
	for _, v := range validations {
		wantNear(t, "the RMSE", v.Scores.RMSE, math.Sqrt(squared), 1e-9)
		wantNear(t, "the coverage", v.Scores.Coverage, covered, 1e-9)
		wantNear(t, "the log loss", v.Scores.LogLoss, loss, 1e-9)
		wantNear(t, "the baseline", v.Baseline.MAE, 1.3, 1e-9) // around the median, 3
	}
	m := must(p.Fit(t.Context()))
	d := must(m.ReadOptions(dataset.ReadOptions{Input: strings.NewReader(visits)}).Read(t.Context(), "test"))
	wantNear(t, "the unshuffled log loss", must(m.Importances(t.Context(), d, solvers.Permutation{Metric: solvers.ByLogLoss})).Score, trainedLoss, 1e-9)
}

func TestEveryRegressorTakesALogTarget(t *testing.T) {
	const doubling = "x,y\n0,1\n1,2\n2,4\n3,8\n5,32\n6,64\n7,128\n8,256\n"
	for _, r := range []pipeline.Recipe{
		linear, {Solver: pipeline.Spline}, {Solver: pipeline.GP, Kernel: linear.Kernel, Noise: new(1e-8), NoOptimize: true},
		{Solver: pipeline.SVR, Kernel: linear.Kernel, Epsilon: new(0.0), Tolerance: 1e-8, Scale: pipeline.None}, {Solver: pipeline.NuSVR, Kernel: linear.Kernel, Tolerance: 1e-8},
	} {
		r.LogTarget = true
		wantAnswers(t, saved(t, r, doubling), "4\n", "16")
		if v := must(must(read(t, r, doubling)).CrossValidate(t.Context(), pipeline.Folds{})); v.Scores.RMSE > 1e-3 {
			t.Errorf("%s has the RMSE %v", r.Solver, v.Scores.RMSE)
		}
	}
	_, _, err := fitText(t, pipeline.Recipe{Solver: pipeline.SVR, LogTarget: true}, doubling).LIBSVM()
	wantError(t, err, "--log-target")
}

func TestTerms(t *testing.T) {
	r := costByHeat
	r.Kernel = must(kernels.Parse("3*(rbf(lengthscale=20)+rbf(lengthscale=2))"))
	slow := func(a, b float64) float64 { return 3 * bell(a/10, b/10) }
	fast := func(a, b float64) float64 { return 3 * bell(a, b) }
	g := textbook{func(a, b float64) float64 { return slow(a, b) + fast(a, b) }, heat, cost, nil}
	terms := func() []pipeline.Answer {
		return must(saved(t, r, visits).Predict(t.Context(), pipeline.Record{"heat": 4}, pipeline.Terms, pipeline.Std)).Terms
	}
	trend, trendVariance := g.at(4, slow)
	wiggle, wiggleVariance := g.at(4, fast)
	wantAnswer(t, terms()[0], pipeline.Answer{Value: trend, Std: math.Sqrt(trendVariance)})
	wantAnswer(t, terms()[1], pipeline.Answer{Value: wiggle - stat.Mean(cost, nil), Std: math.Sqrt(wiggleVariance)})
	if got := fmt.Sprint(fitText(t, r, visits).Info().Terms); got != "[3*rbf(lengthscale=20) 3*rbf(lengthscale=2)]" {
		t.Errorf("the terms are %s", got)
	}

	r.LogTarget, g.y = true, logs(cost)
	wiggle, wiggleVariance = g.at(4, fast)
	factor := distuv.LogNormal{Mu: wiggle - stat.Mean(g.y, nil), Sigma: math.Sqrt(wiggleVariance)}
	whole, _ := g.at(4, g.k)
	wantAnswer(t, terms()[1], pipeline.Answer{Value: factor.Median(), Std: factor.StdDev()})
	wantNear(t, "the top of a factor's band", terms()[1].UpperF, factor.Quantile(0.975), 1e-9)
	wantNear(t, "the product", terms()[0].Value*terms()[1].Value, math.Exp(whole), 1e-9)

	r.LogTarget, r.Target, g.y = false, "cost,count", count
	second := must(fitText(t, r, visits).Predict(t.Context(), pipeline.Record{"heat": 4}, pipeline.Terms)).Target(1)
	wiggle, _ = g.at(4, fast)
	wantAnswer(t, second.Terms[1], pipeline.Answer{Value: wiggle - stat.Mean(count, nil)})
	wantNear(t, "the sum", second.Terms[0].Value+second.Terms[1].Value, second.Value, 1e-9)
	_, err := fitText(t, linear, sums).Predict(t.Context(), pipeline.Record{}, pipeline.Terms)
	wantError(t, err, "--terms")
}
