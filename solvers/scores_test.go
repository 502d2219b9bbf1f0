package solvers

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

var everyMetric = []Metric{
	ByAccuracy, ByBalancedAccuracy, ByPrecision, ByRecall, ByF1, ByAUC, ByAveragePrecision, ByRMSE, ByMAE, ByR2, ByCoverage, ByLogLoss,
}

// wantScores requires the listed scores, and NaN for all the others.
func wantScores[Y Target](t *testing.T, y []Y, p Predictions[Y], weights []float64, want map[Metric]float64) Scores {
	t.Helper()
	s, err := Score(y, p, weights)
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range everyMetric {
		if v, listed := want[m]; listed && !(math.Abs(m.Of(s)-v) < 1e-14) || !listed && !math.IsNaN(m.Of(s)) {
			t.Errorf("%s is %v, want %v (listed: %v)", m, m.Of(s), v, listed)
		}
	}
	return s
}

// The values in the next three tests are from scikit-learn and SciPy.

func TestScoresOfTwoClassesWithTiesAndWeights(t *testing.T) {
	p := Predictions[int]{
		Values:   []int{3, 7, 7, 7, 3, 3, 7, 3},
		Classes:  []int{3, 7},
		Decision: mat.NewDense(8, 1, []float64{-1, 2, .5, .5, -2, -.5, 1, -.5}),
	}
	s := wantScores(t, []int{3, 7, 7, 3, 3, 7, 3, 3}, p, []float64{1, 2, 1, 1, 3, 1, .5, 1}, map[Metric]float64{
		ByAccuracy: 0.7619047619047619, ByBalancedAccuracy: 0.7596153846153846, ByPrecision: 2. / 3, ByRecall: 0.75,
		ByF1: 0.7058823529411765, ByAUC: 0.8846153846153846, ByAveragePrecision: 0.8205128205128205,
	})
	if want := (ClassScores{3, 6.5, 5. / 6, 5 / 6.5, 0.8}); s.Baseline != 6.5/10.5 || s.PerClass[0] != want {
		t.Errorf("the baseline is %v and the classes %+v", s.Baseline, s.PerClass)
	}
}

func TestScoresOfThreeClasses(t *testing.T) {
	p := Predictions[int]{
		Values:        []int{0, 0, 2, 0, 2, 2, 2},
		Classes:       []int{0, 1, 2},
		Probabilities: mat.NewDense(7, 3, []float64{.7, .2, .1, .5, .3, .2, .1, .2, .7, .4, .3, .3, .1, .4, .5, .3, .3, .4, .2, .2, .6}),
	}
	wantScores(t, []int{0, 1, 2, 2, 1, 0, 2}, p, nil, map[Metric]float64{
		ByAccuracy: 3. / 7, ByBalancedAccuracy: 0.38888888888888884, ByPrecision: 0.27777777777777773, ByRecall: 0.38888888888888884,
		ByF1: 0.3238095238095238, ByAUC: 0.8444444444444444, ByAveragePrecision: 0.7888888888888889, ByLogLoss: 0.8217692366422026,
	})
}

func TestScoresOfARegression(t *testing.T) {
	p := Predictions[float64]{Values: []float64{1.5, 2, 2, 0}, Std: []float64{1, .5, 1, .52}}
	wantScores(t, []float64{1, 2, 4, -1}, p, []float64{1, 2, 1, 4}, map[Metric]float64{
		ByRMSE: 1.015504800579495, ByMAE: 0.8125, ByR2: 0.6811594202898551, ByCoverage: 7. / 8, ByLogLoss: 1.6088697173791056,
	})
}

func TestScoresDoNotFlatter(t *testing.T) {
	always := Predictions[int]{Values: make([]int, 10), Classes: []int{0, 1}, Decision: mat.NewDense(10, 1, nil)}
	s := wantScores(t, append(make([]int, 9), 1), always, nil, map[Metric]float64{
		ByAccuracy: 0.9, ByBalancedAccuracy: 0.5, ByPrecision: 0, ByRecall: 0, ByF1: 0, ByAUC: 0.5, ByAveragePrecision: 0.1,
	})
	if s.Baseline != s.Accuracy {
		t.Errorf("the baseline is %v", s.Baseline)
	}
	wantScores(t, make([]int, 10), always, nil, map[Metric]float64{ByAccuracy: 1, ByBalancedAccuracy: 1, ByPrecision: 0, ByRecall: 0, ByF1: 0})
	constant := []float64{0.1, 0.1, 0.1}
	wantScores(t, constant, Predictions[float64]{Values: constant}, nil, map[Metric]float64{ByRMSE: 0, ByMAE: 0})
}

func TestScoreRefusesWhatDoesNotMatch(t *testing.T) {
	errorOf := func(_ Scores, err error) error { return err }
	two, labels := []float64{1, 2}, []int{0, 1}
	for cause, err := range map[string]error{
		"no targets":           errorOf(Score(nil, Predictions[int]{}, nil)),
		"0 predictions for 2":  errorOf(Score(two, Predictions[float64]{}, nil)),
		"1 deviations for 2":   errorOf(Score(two, Predictions[float64]{Values: two, Std: two[:1]}, nil)),
		"target 1 is NaN":      errorOf(Score([]float64{0, math.NaN()}, Predictions[float64]{Values: two}, nil)),
		"weight -1":            errorOf(Score(two, Predictions[float64]{Values: two}, []float64{1, -1})),
		"every weight is zero": errorOf(Score(two, Predictions[float64]{Values: two}, []float64{0, 0})),
		"and ascending":        errorOf(Score(labels, Predictions[int]{Values: labels, Classes: []int{1, 0}}, nil)),
		"must be 2×1":          errorOf(Score(labels, Predictions[int]{Values: labels, Classes: labels, Decision: mat.NewDense(2, 2, nil)}, nil)),
	} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got error %v, want %q", err, cause)
		}
	}
}

func TestPoolAlignsClassesThatAFoldNeverSaw(t *testing.T) {
	pair := Predictions[int]{Values: []int{5}, Classes: []int{1, 5}, Decision: mat.NewDense(1, 1, []float64{2}), Probabilities: mat.NewDense(1, 2, []float64{.1, .9})}
	all := Predictions[int]{Values: []int{3}, Classes: []int{1, 3, 5}, Decision: mat.NewDense(1, 3, []float64{0, 1, 0}), Probabilities: mat.NewDense(1, 3, []float64{.2, .6, .2})}
	got := pool([]heldOut[int]{{Predictions: pair}, {Predictions: all}}, []int{1, 0})
	if !slices.Equal(got.Values, []int{3, 5}) ||
		!slices.Equal(got.Decision.RawMatrix().Data, []float64{0, 1, 0, -2, math.Inf(-1), 2}) ||
		!slices.Equal(got.Probabilities.RawMatrix().Data, []float64{.2, .6, .2, .1, 0, .9}) {
		t.Errorf("got %v, %v and %v", got.Values, got.Decision, got.Probabilities)
	}
}

func TestLosses(t *testing.T) {
	for _, c := range []struct {
		y, classes                []int
		decision, hinge, logistic []float64
	}{
		{[]int{7, 3, 7, 7}, []int{3, 7}, []float64{0.25, 0.25, 50, -800}, []float64{0.75, 1.25, 0, 801},
			[]float64{math.Log(1 + math.Exp(-0.25)), math.Log(1 + math.Exp(0.25)), math.Exp(-50), 800}},
		{[]int{0, 2}, []int{0, 1, 2}, []float64{3, 1, 0, 3, 1, 0}, []float64{0, 4},
			[]float64{math.Log(math.Exp(3)+math.E+1) - 3, math.Log(math.Exp(3) + math.E + 1)}},
	} {
		p := Predictions[int]{Values: c.y, Classes: c.classes, Decision: mat.NewDense(len(c.y), len(c.decision)/len(c.y), c.decision)}
		if got, err := HingeLoss(c.y, p); err != nil || !slices.Equal(got, c.hinge) {
			t.Errorf("the hinge losses are %v (%v), want %v", got, err, c.hinge)
		}
		got, err := LogisticLoss(c.y, p)
		if err != nil || !floats.EqualFunc(got, c.logistic, func(a, b float64) bool { return math.Abs(a/b-1) < 1e-14 }) {
			t.Errorf("the logistic losses are %v (%v), want %v", got, err, c.logistic)
		}
		if _, err := HingeLoss(slices.Repeat([]int{9}, len(c.y)), p); err == nil {
			t.Error("an unknown label has a loss")
		}
	}
}
