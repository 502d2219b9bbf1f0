package solvers

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/tool/realdata"
	"github.com/mercer-go/mercer/kernels"
)

// byHand predicts each row with a model fitted without its fold.
func byHand[Y Target](t *testing.T, s Solver[Y], x dataset.Points, y []Y, folds []Fold) []Y {
	t.Helper()
	out := make([]Y, len(y))
	for _, f := range folds {
		train, _ := dataset.Subset(x, f.Train)
		test, _ := dataset.Subset(x, f.Test)
		m, err := s.fit(t.Context(), train, points.Take(y, f.Train))
		if err != nil {
			t.Fatal(err)
		}
		predicted, err := m.Predict(t.Context(), test)
		if err != nil {
			t.Fatal(err)
		}
		for i, row := range f.Test {
			out[row] = predicted[i]
		}
	}
	return out
}

func TestSearchAgreesWithFitsByHand(t *testing.T) {
	plain, y := dataset.Regression(60, 3, 0.1, 1)
	weights := LogSpace(0.5, 2, len(y))
	x := dataset.WithWeights(plain, weights)
	folds, _ := RandomFolds(len(y), 3, 1)
	var last Progress
	result, err := Search[float64]{
		Solver: SVR{Kernel: kernels.RBF{}, Tolerance: 1e-9, Options: Options{Progress: func(p Progress) { last = p }}},
		Grid:   Grid{"c": {10, 0.1, 1, 10}, "gamma": {5, 0.2}, "epsilon": {0.05}},
		Folds:  folds,
	}.Fit(t.Context(), x, y)
	if err != nil {
		t.Fatal(err)
	}
	trials, least := result.Trials, math.Inf(1)
	for _, gamma := range []float64{0.2, 5} {
		for _, c := range []float64{0.1, 1, 10} {
			miss := byHand(t, SVR{Kernel: kernels.RBF{Gamma: gamma}, C: c, Epsilon: 0.05, Tolerance: 1e-9}, x, y, folds)
			floats.Sub(miss, y)
			floats.Mul(miss, miss)
			rmse := math.Sqrt(stat.Mean(miss, weights))
			if got := trials[0]; got.Settings["c"] != c || got.Settings["gamma"] != gamma || !(math.Abs(got.Scores.RMSE-rmse) < 1e-7) {
				t.Errorf("trial %v has RMSE %v, want %v at γ = %v and C = %v", got.Settings, got.Scores.RMSE, rmse, gamma, c)
			}
			trials, least = trials[1:], min(least, rmse)
		}
	}
	v := result.Validation
	if len(trials) != 0 || math.Abs(v.Scores.RMSE-least) > 1e-7 || v.Scores.RMSE != result.Best.Scores.RMSE || len(v.FoldScores) != 3 {
		t.Errorf("the best is %+v, want RMSE %v", v.Scores, least)
	}
	if !slices.Equal(v.Rows, points.Range(0, len(y))) || !floats.EqualApprox(v.Predictions.Values, byHand(t, result.Best.Solver, x, y, folds), 1e-6) {
		t.Error("the held-out predictions are not in the order of the rows")
	}
	refit, _ := result.Best.Solver.(SVR).Fit(t.Context(), x, y)
	want, _ := refit.Predict(t.Context(), x)
	if got, err := result.Model.Predict(t.Context(), x); err != nil || !slices.Equal(got, want) {
		t.Errorf("the model is not the best solver's: %v", err)
	}
	if last.Stage == "" {
		t.Error("there was no progress")
	}
}

// sharesWork requires every trial to take the fast path, or none, and to predict what plain fits do.
func sharesWork[Y Target](t *testing.T, want bool, s Solver[Y], path string, x dataset.Points, y []Y) {
	t.Helper()
	folds, _ := RandomFolds(len(y), 3, 1)
	for _, prepare := range []func([]int) (Prepared[Y], error){nil, func([]int) (Prepared[Y], error) { return Prepared[Y]{}, nil }} {
		result, err := Search[Y]{Solver: s, Grid: Grid{path: {0.3, 0.6}}, Folds: folds, Prepare: prepare}.Run(t.Context(), x, y)
		if err != nil {
			t.Fatalf("%T: %v", s, err)
		}
		_, needsAllFolds := any(s).(KRR)
		for _, trial := range result.Trials {
			if trial.Err != nil || trial.Shared != (want && (prepare == nil || !needsAllFolds)) {
				t.Errorf("%+v: shared is %v, and the error %v", trial.Solver, trial.Shared, trial.Err)
			}
		}
		for i, plain := range byHand(t, result.Best.Solver, x, y, folds) {
			if got := result.Validation.Predictions.Values[i]; math.Abs(float64(got-plain)) > 1e-5 {
				t.Fatalf("%T predicts %v for row %d, and a plain fit %v", s, got, i, plain)
			}
		}
	}
}

func TestSearchTakesTheFastPath(t *testing.T) {
	x, labels := dataset.Moons(60, 0.1, 1)
	z, y := dataset.Regression(60, 2, 0.1, 1)
	for _, k := range []kernels.Kernel{kernels.RBF{Gamma: 2}, kernels.RBF{}} {
		sharesWork(t, true, SVC{Kernel: k, Tolerance: 1e-9}, "c", x, labels)
		sharesWork(t, true, NuSVC{Kernel: k, Tolerance: 1e-9}, "nu", x, labels)
		sharesWork(t, true, Logistic{Kernel: k}, "lambda", x, labels)
		sharesWork(t, true, SVR{Kernel: k, Tolerance: 1e-9}, "c", z, y)
		sharesWork(t, true, NuSVR{Kernel: k, Nu: 0.41, Tolerance: 1e-9}, "c", z, y)
	}
	x, labels = dataset.Moons(600, 0.1, 1) // enough for float32 rows
	sharesWork(t, true, SVC{Kernel: kernels.RBF{Gamma: 2}}, "c", x, labels)
	sharesWork(t, true, KRR{Kernel: kernels.RBF{Gamma: 2}, Intercept: true}, "lambda", z, y)
	sharesWork(t, false, KRR{Kernel: kernels.RBF{Gamma: 2}, Method: CG}, "lambda", z, y)
}

// faultyPath is an SVC whose fast path has a fault of ours.
type faultyPath struct{ SVC }

var errFaulty = errors.New("a fault")

func (s faultyPath) edit(change func(settings)) Solver[int] {
	return faultyPath{s.SVC.edit(change).(SVC)}
}

func (faultyPath) fitPath(context.Context, points.Annotated, []int, []Fold, []float64) ([][]heldOut[int], error) {
	return nil, errFaulty
}

func TestPlainFitsDoNotHideAFaultOfTheFastPath(t *testing.T) {
	x, y := dataset.Moons(40, 0.1, 1)
	if _, err := CrossValidate(t.Context(), faultyPath{SVC{Kernel: kernels.RBF{}}}, x, y, nil); !errors.Is(err, errFaulty) {
		t.Errorf("error %v, want the fault", err)
	}
}

func TestSearchPreparesEachFoldFromItsTrainingRows(t *testing.T) {
	x, y := dataset.Regression(40, 2, 0.1, 2)
	x.Scale(100, x)
	floats.AddConst(1000, y)
	folds, _ := TimeFolds(len(y), 3)
	solver := SVR{Kernel: kernels.RBF{Gamma: 0.5}, Tolerance: 1e-9}
	prepare := func(train []int) (Prepared[float64], error) {
		seen, _ := dataset.Subset(x, train)
		scaling, _ := dataset.StandardScaling(seen)
		scaled, err := scaling.Apply(x)
		mean, centred := stat.Mean(points.Take(y, train), nil), slices.Clone(y)
		floats.AddConst(-mean, centred)
		return Prepared[float64]{X: scaled, Y: centred, Restore: func(p *Predictions[float64]) { floats.AddConst(mean, p.Values) }}, err
	}
	result, err := Search[float64]{Solver: solver, Grid: Grid{"c": {0.01, 10}}, Folds: folds, Prepare: prepare}.Run(t.Context(), x, y)
	if err != nil {
		t.Fatal(err)
	}
	var want []float64
	for _, f := range folds {
		p, _ := prepare(f.Train)
		predicted := Predictions[float64]{Values: points.Take(byHand(t, result.Best.Solver, p.X, p.Y, []Fold{f}), f.Test)}
		p.Restore(&predicted)
		want = append(want, predicted.Values...)
	}
	if v := result.Validation; !slices.Equal(v.Rows, points.Range(10, 40)) || !floats.EqualApprox(v.Predictions.Values, want, 1e-9) || result.Model != nil {
		t.Errorf("rows %v have predictions %v, want %v", v.Rows, v.Predictions.Values, want)
	}
}

func TestEveryMetricCanDriveASearch(t *testing.T) {
	x, y := dataset.Circles(80, 0.05, 3)
	for _, metric := range append(everyMetric[:7:7], ByLogLoss) {
		result, err := Search[int]{
			Solver:  SVC{C: 10, Probability: metric == ByLogLoss},
			Kernels: []kernels.Kernel{kernels.Linear{}, kernels.RBF{Gamma: 2}, kernels.RBF{Gamma: 1e6}},
			Metric:  metric,
		}.Run(t.Context(), x, y)
		if err != nil {
			t.Fatal(err)
		}
		if best := result.Best.Solver.(SVC).Kernel; best.String() != (kernels.RBF{Gamma: 2}).String() {
			t.Errorf("%s picks %v", metric, best)
		}
	}
	if ByCoverage.merit(Scores{Coverage: 1}) >= ByCoverage.merit(Scores{Coverage: 0.94}) {
		t.Error("a band that covers everything is preferred")
	}
}

func TestSearchPassesOverTrialsThatFail(t *testing.T) {
	x, y := dataset.Moons(40, 0.1, 4)
	for i := range 25 {
		y[i] = 0
	}
	result, err := Search[int]{Solver: NuSVC{Kernel: kernels.RBF{Gamma: 20}}, Grid: Grid{"nu": {0.2, 0.99}}}.Run(t.Context(), x, y)
	if err != nil {
		t.Fatal(err)
	}
	if bad := result.Trials[1]; result.Best.Settings["nu"] != 0.2 || bad.Err == nil || !strings.Contains(bad.Err.Error(), "infeasible") || !math.IsNaN(bad.Scores.Accuracy) {
		t.Errorf("the trials are %+v", result.Trials)
	}
	v, err := CrossValidate(t.Context(), SVC{Kernel: kernels.RBF{Gamma: 1}, C: 1e4, Tolerance: 1e-300, MaxIterations: 1}, x, y, nil)
	if !errors.Is(err, ErrNotConverged) || v == nil {
		t.Errorf("fits that stop short give %v and %v", v, err)
	}
}

func TestCrossValidationWithAClassOfOne(t *testing.T) {
	x, y := dataset.Moons(30, 0.05, 5)
	y[7] = -3
	v, err := CrossValidate(t.Context(), SVC{Kernel: kernels.RBF{Gamma: 2}, C: 10}, x, y, nil)
	if err != nil {
		t.Fatal(err)
	}
	if s := v.Scores; s.PerClass[0] != (ClassScores{Label: -3, Count: 1}) || !math.IsInf(v.Predictions.Decision.At(7, 0), -1) || math.IsNaN(s.AUC) {
		t.Errorf("the scores are %+v", s)
	}
}

func TestAFoldMayLackAWeightedClass(t *testing.T) {
	x, y := dataset.Moons(30, 0.05, 5)
	y[7] = -3
	weights := map[int]float64{-3: 5}
	for _, s := range []Solver[int]{SVC{Kernel: kernels.RBF{}, ClassWeights: weights}, Logistic{Kernel: kernels.RBF{}, ClassWeights: weights}} {
		if _, err := CrossValidate(t.Context(), s, x, y, nil); err != nil || len(weights) != 1 {
			t.Errorf("%T: %v, and the weights are %v", s, err, weights)
		}
	}
	if _, err := CrossValidate(t.Context(), SVC{Kernel: kernels.RBF{}, ClassWeights: map[int]float64{9: 5}}, x, y, nil); err == nil {
		t.Error("a class that no row has was given a weight")
	}
}

func TestBadSearchesNameTheCause(t *testing.T) {
	x, y := dataset.Moons(20, 0.1, 6)
	svc, many := SVC{Kernel: kernels.RBF{}}, LogSpace(1, 2, 1000)
	for cause, s := range map[string]Search[int]{
		"solver is nil":                 {},
		"kernel is nil":                 {Solver: SVC{}},
		"c, rbf.gamma":                  {Solver: svc, Grid: Grid{"lambda": {1}}},
		"rbf1.gamma, rbf2.gamma":        {Solver: SVC{Kernel: kernels.Sum{kernels.RBF{}, kernels.RBF{}}}, Grid: Grid{"gamma": {1}}},
		"no values":                     {Solver: svc, Grid: Grid{"c": nil}},
		"NaN":                           {Solver: svc, Grid: Grid{"c": {1, math.NaN()}}},
		"C is -1":                       {Solver: svc, Grid: Grid{"c": {-1}}},
		"gamma":                         {Solver: svc, Grid: Grid{"gamma": {-1, 1}}},
		"combinations":                  {Solver: svc, Grid: Grid{"c": many, "gamma": many}},
		"not a metric for":              {Solver: svc, Metric: ByRMSE},
		"fitted with probabilities":     {Solver: svc, Metric: ByLogLoss},
		"names row 20":                  {Solver: svc, Folds: []Fold{{[]int{0}, []int{20}}}},
		"1 rows were prepared out of 2": {Solver: svc, Prepare: func([]int) (Prepared[int], error) { return Prepared[int]{Y: y[:1]}, nil }},
	} {
		if result, err := s.Fit(t.Context(), x, y); result != nil || err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got error %v, want %q", err, cause)
		}
	}
}

func TestSearchStopsWhenCancelled(t *testing.T) {
	x, y := dataset.Moons(20, 0.1, 6)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var done int
	stop := Options{Progress: func(p Progress) {
		if done = p.Done; done == 2 {
			cancel()
		}
	}}
	_, err := Search[int]{Solver: SVC{Kernel: kernels.RBF{}, Options: stop}, Grid: Grid{"gamma": LogSpace(1, 2, 9)}}.Run(ctx, x, y)
	if !errors.Is(err, context.Canceled) || done != 2 {
		t.Errorf("got %v after %d trials", err, done)
	}
}

func TestLogSpace(t *testing.T) {
	for _, want := range [][]float64{{0.125, 0.5, 2, 8}, {0.001, 0.01, 0.1, 1, 10, 100, 1000}, {4, 2, 1}, {3}} {
		if got := LogSpace(want[0], want[len(want)-1], len(want)); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

// svmguide1 returns the training and test sets, scaled to [−1, 1] by the former.
func svmguide1(tb testing.TB) (x, z *mat.Dense, y, truth []int) {
	train, y := realdata.Classes(tb, "libsvm/svmguide1")
	test, truth := realdata.Classes(tb, "libsvm/svmguide1.t")
	scaling, err := dataset.RangeScaling(train)
	if err != nil {
		tb.Fatal(err)
	}
	x, _ = scaling.Apply(train)
	z, _ = scaling.Apply(test)
	return x, z, y, truth
}

// BenchmarkSearchSVMGuide1 is the grid of Hsu, Chang and Lin's practical guide,
// over five folds, with the final fit.
func BenchmarkSearchSVMGuide1(b *testing.B) {
	x, z, y, truth := svmguide1(b)
	search := Search[int]{Solver: SVC{Kernel: kernels.RBF{}}, Grid: Grid{"c": LogSpace(0x1p-5, 0x1p15, 11), "gamma": LogSpace(0x1p-15, 0x1p3, 10)}}
	var result *SearchResult[int]
	for b.Loop() {
		var err error
		if result, err = search.Fit(b.Context(), x, y); err != nil {
			b.Fatal(err)
		}
	}
	p, err := PredictAll(b.Context(), result.Model, z)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(result.Best.Scores.Accuracy, "cv-accuracy")
	b.ReportMetric(score(truth, p, nil).Accuracy, "accuracy")
}

func TestPrepareMayUseItsMemoryAgain(t *testing.T) {
	x, y := dataset.Moons(60, 0.3, 1)
	scores := func(buffer func() *mat.Dense) float64 {
		s := Search[int]{Solver: SVC{Kernel: kernels.RBF{Gamma: 1}}, Grid: Grid{"c": {1, 10}}, Prepare: func(train []int) (Prepared[int], error) {
			z := buffer()
			z.Zero()
			z.Copy(x)
			for _, i := range train { // a feature that would give away any other fold's labels
				z.Set(i, 2, float64(2*y[i]-1))
			}
			return Prepared[int]{X: z}, nil
		}}
		result, err := s.Run(t.Context(), x, y)
		if err != nil {
			t.Fatal(err)
		}
		return result.Best.Scores.AUC
	}
	fresh := func() *mat.Dense { return mat.NewDense(len(y), 3, nil) }
	if got, want := scores(sync.OnceValue(fresh)), scores(fresh); got != want {
		t.Errorf("the AUC is %v in one buffer, and %v in fresh ones", got, want)
	}
}

func TestATrialMayHaveTheWholeBudget(t *testing.T) {
	x, y := dataset.Moons(20, 0.1, 1)
	wide := dataset.Normal(len(y), 60_000, 1)
	solver := SVC{Kernel: kernels.RBF{Gamma: 1e-5}, Options: Options{Memory: 70 << 20}}
	if _, err := solver.Fit(t.Context(), wide, y); !errors.Is(err, ErrMemory) {
		t.Fatalf("half of the budget should be too little, and the error is %v", err)
	}
	solver.Options.Memory *= 2
	result, err := Search[int]{
		Solver: solver, Grid: Grid{"gamma": {1e-5, 2e-5}}, Folds: []Fold{{Train: points.Range(0, 18), Test: []int{18, 19}}},
		Prepare: func([]int) (Prepared[int], error) { return Prepared[int]{X: wide}, nil },
	}.Run(t.Context(), x, y)
	if err != nil || result.Trials[0].Err != nil || result.Trials[1].Err != nil {
		t.Errorf("the result is %+v, and the error %v", result, err)
	}
}
