package solvers_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// ranking returns predictions of the classes 3 and 8 with these decision values, or probabilities of 8.
func ranking(values []float64, probability bool) solvers.Predictions[int] {
	p := solvers.Predictions[int]{Values: slices.Repeat([]int{3}, len(values)), Classes: []int{3, 8}}
	if !probability {
		p.Decision = mat.NewDense(len(values), 1, values)
		return p
	}
	p.Probabilities = mat.NewDense(len(values), 2, nil)
	for i, v := range values {
		p.Probabilities.SetRow(i, []float64{1 - v, v})
	}
	return p
}

func TestTunedThresholdIsTheBestOfAll(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 200 {
		// Few levels make ties, and two of them have no number between.
		probability, levels, usual := trial%2 == 0, []float64{-math.MaxFloat64, -2, 0, 1, math.Nextafter(1, 2), 5, 1e308}, 0.0
		if probability {
			levels, usual = []float64{0, 0.1, 0.5, 0.7, math.Nextafter(1, 0), 1}, 0.5
		}
		n := 2 + random.IntN(12)
		y, values, weights := make([]int, n), make([]float64, n), make([]float64, n)
		for i := range n {
			y[i], values[i], weights[i] = 3+5*random.IntN(2), levels[random.IntN(len(levels))], 0.1*float64(random.IntN(4))
		}
		y[0], y[1], weights[0], weights[1] = 3, 8, 0.3, 0.7
		if trial%3 == 0 {
			weights = nil
		}
		p := ranking(values, probability)
		for _, metric := range []solvers.Metric{solvers.ByAccuracy, solvers.ByBalancedAccuracy, solvers.ByF1} {
			at := func(cut float64) float64 {
				labels := make([]int, n)
				for i, v := range values {
					labels[i] = map[bool]int{false: 3, true: 8}[v >= cut]
				}
				return metric.Of(must(solvers.Score(y, solvers.Predictions[int]{Values: labels}, weights))(t))
			}
			best := 0.0
			for _, cut := range levels {
				best = max(best, at(cut))
			}
			if !probability { // only a decision value always has a cut above it
				best = max(best, at(math.Inf(1)))
			}
			got := must(solvers.TuneThreshold(y, p, weights, metric))(t)
			applied := metric.Of(must(solvers.Score(y, must(got.Apply(p))(t), weights))(t))
			if got.Probability != probability || applied != at(got.Value) || math.Abs(applied-best) > 1e-12 || at(usual) > best-1e-12 && got.Value != usual {
				t.Fatalf("%s of %v at %v weighing %v: %+v scores %v, the usual %v, and the best %v", metric, y, values, weights, got, applied, at(usual), best)
			}
		}
		if slices.Contains(p.Values, 8) {
			t.Fatal("Apply changed its argument")
		}
	}
}

func TestTunedThresholdLiesMidway(t *testing.T) {
	// Cuts at 1.5 and 5 are equally good, and the point of weight zero is as if absent.
	y, p := []int{3, 3, 8, 3, 8}, ranking([]float64{1, 1.9, 2, 4, 6}, false)
	if got := must(solvers.TuneThreshold(y, p, []float64{1, 0, 1, 1, 1}, ""))(t); got != (solvers.Threshold{Value: 1.5}) {
		t.Errorf("the threshold is %+v, want 1.5", got)
	}
}

func TestSearchScoresAtItsThreshold(t *testing.T) {
	x, y := dataset.Moons(60, 0.4, 1)
	svc := solvers.SVC{Kernel: kernels.RBF{Gamma: 1}, Probability: true}
	for _, threshold := range []solvers.Threshold{{Value: 0.8, Probability: true}, {Value: 0.9}} {
		search := solvers.Search[int]{Solver: svc, Grid: solvers.Grid{"c": {1, 10}}, Threshold: &threshold}
		for _, trial := range must(search.Run(t.Context(), x, y))(t).Trials {
			plain := must(solvers.CrossValidate(t.Context(), trial.Solver, x, y, nil))(t)
			want := must(solvers.Score(y, must(threshold.Apply(plain.Predictions))(t), nil))(t)
			if trial.Scores.Recall != want.Recall || want.Recall >= plain.Scores.Recall {
				t.Errorf("at %+v the recall is %v, want %v, below the usual %v", threshold, trial.Scores.Recall, want.Recall, plain.Scores.Recall)
			}
		}
		search.Folds = []solvers.Fold{must(solvers.DistinctHoldout(t.Context(), x, y, 0.5, 1))(t)}
		held := must(solvers.Nested[int]{Search: search}.Run(t.Context(), x, y))(t).Validation.Predictions
		if want := must(threshold.Apply(held))(t); !slices.Equal(held.Values, want.Values) {
			t.Errorf("at %+v the held-out labels are %v, want %v", threshold, held.Values, want.Values)
		}
	}
	regression := solvers.Search[float64]{Solver: solvers.KRR{Kernel: svc.Kernel, Lambda: 1}, Threshold: &solvers.Threshold{}}
	wantSetting(t, errorOf(regression.Run(t.Context(), x, mat.Col(nil, 0, x))), "threshold")
}

func TestBadThresholds(t *testing.T) {
	y, decisions, probabilities := []int{3, 8}, ranking([]float64{-1, 1}, false), ranking([]float64{0.2, 0.9}, true)
	wantSetting(t, errorOf(solvers.Threshold{Value: 1.5, Probability: true}.Apply(probabilities)), "threshold")
	wantSetting(t, errorOf(solvers.Threshold{Value: math.NaN()}.Apply(decisions)), "threshold")
	wantSetting(t, errorOf(solvers.Threshold{}.Apply(solvers.Predictions[int]{Values: y, Classes: []int{1, 3, 8}})), "threshold")
	wantSetting(t, errorOf(solvers.TuneThreshold(y, decisions, nil, solvers.ByAUC)), "metric")
	refused(t, errorOf(solvers.Threshold{Probability: true}.Apply(decisions)), "is a probability")
	refused(t, errorOf(solvers.Threshold{}.Apply(probabilities)), "is a decision value")
	refused(t, errorOf(solvers.Threshold{}.Apply(ranking([]float64{1, math.NaN()}, false))), "prediction 1 is NaN")
	refused(t, errorOf(solvers.TuneThreshold([]int{3, 4}, decisions, nil, "")), "label 4")
	refused(t, errorOf(solvers.TuneThreshold(y, decisions, []float64{1, 0}, "")), "both classes")
	refused(t, errorOf(solvers.TuneThreshold(y[:1], decisions, nil, "")), "2 predictions for 1 targets")
	if p := must(solvers.Threshold{}.Apply(solvers.Predictions[int]{Classes: y, Decision: &mat.Dense{}}))(t); len(p.Values) != 0 {
		t.Errorf("no points get the labels %v", p.Values)
	}
}
