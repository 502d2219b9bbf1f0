package solvers

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
)

// Scores says how well predictions match the truth. A score is NaN where it
// does not apply, or the predictions lack what it needs.
//
// Precision, Recall, F1, AUC and AveragePrecision are those of the larger label
// if there are two classes, and otherwise the mean over the classes that occur.
type Scores struct {
	Accuracy         float64
	Baseline         float64 // the accuracy of always answering the commonest label
	BalancedAccuracy float64 // the mean of the classes' recalls
	Precision        float64
	Recall           float64
	F1               float64
	AUC              float64       // the area under the ROC curve of a class against the rest
	AveragePrecision float64       // the precision averaged over the ranked members of a class
	PerClass         []ClassScores // by ascending label, for every label that is true or predicted

	RMSE     float64
	MAE      float64
	R2       float64 // 1 − Σ(y − ŷ)²/Σ(y − ȳ)²; NaN for a constant truth
	Coverage float64 // the share of targets within the predicted 95% band

	// LogLoss is the mean of −log p(y), from probabilities or from a normal
	// density with the predicted deviation.
	LogLoss float64
}

// ClassScores is the scores of one class. A ratio of nothing to nothing is 0.
type ClassScores struct {
	Label                 int
	Count                 float64 // the points, or their weight, that truly have the label
	Precision, Recall, F1 float64
}

// Score compares predictions with the true targets y. weights has a weight for
// each point, or is nil.
func Score[Y Target](y []Y, p Predictions[Y], weights []float64) (Scores, error) {
	if err := checkScored(y, p, weights); err != nil {
		return Scores{}, err
	}
	return score(y, p, weights), nil
}

// checkScored validates the arguments of Score.
func checkScored[Y Target](y []Y, p Predictions[Y], weights []float64) error {
	if err := p.check(len(y)); err != nil {
		return err
	}
	if _, err := validSet(points.Annotated{Set: &points.Dense{Rows: len(y)}, Weights: weights}, len(y)); err != nil {
		return err
	}
	numbers, _ := any(y).([]float64)
	return checkTargets(numbers)
}

func (p Predictions[Y]) check(n int) error {
	hasShape := func(m *mat.Dense, cols int) bool {
		return m == nil || m.RawMatrix().Rows == n && m.RawMatrix().Cols == cols
	}
	switch {
	case n == 0:
		return errors.New("there are no targets to score")
	case len(p.Values) != n:
		return fmt.Errorf("there are %d predictions for %d targets", len(p.Values), n)
	case p.Std != nil && len(p.Std) != n:
		return fmt.Errorf("there are %d deviations for %d targets", len(p.Std), n)
	case !slices.Equal(p.Classes, points.Distinct(p.Classes)):
		return fmt.Errorf("the classes %v are not distinct and ascending", p.Classes)
	case !hasShape(p.Decision, multiclass.Columns(len(p.Classes))):
		return fmt.Errorf("the decision values for %d classes must be %d×%d", len(p.Classes), n, multiclass.Columns(len(p.Classes)))
	case !hasShape(p.Probabilities, len(p.Classes)):
		return fmt.Errorf("the probabilities of %d classes must be %d×%d", len(p.Classes), n, len(p.Classes))
	}
	return nil
}

// score is Score for valid arguments.
func score[Y Target](y []Y, p Predictions[Y], w []float64) Scores {
	if w == nil {
		w = slices.Repeat([]float64{1}, len(y))
	}
	s := noScores()
	switch p := any(p).(type) {
	case Predictions[int]:
		s.classification(any(y).([]int), p, w)
	case Predictions[float64]:
		s.regression(any(y).([]float64), p, w)
	}
	return s
}

func noScores() Scores {
	nan := math.NaN()
	return Scores{
		Accuracy: nan, Baseline: nan, BalancedAccuracy: nan, Precision: nan, Recall: nan, F1: nan,
		AUC: nan, AveragePrecision: nan, RMSE: nan, MAE: nan, R2: nan, Coverage: nan, LogLoss: nan,
	}
}

// average returns the weighted mean of f, which is not called where the weight is 0.
func average(w []float64, f func(i int) float64) float64 {
	var sum float64
	for i, weight := range w {
		if weight > 0 {
			sum += weight * f(i)
		}
	}
	return sum / floats.Sum(w)
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// band95 is the half-width, in deviations, of a normal distribution's central 95%.
const band95 = 1.959963984540054

func (s *Scores) regression(y []float64, p Predictions[float64], w []float64) {
	miss := func(i int) float64 { return math.Abs(y[i] - p.Values[i]) }
	squared := average(w, func(i int) float64 { return miss(i) * miss(i) })
	s.RMSE, s.MAE = math.Sqrt(squared), average(w, miss)
	if first := y[floats.MaxIdx(w)]; average(w, func(i int) float64 { return indicator(y[i] != first) }) > 0 {
		s.R2 = 1 - squared/stat.PopVariance(y, w)
	}
	if p.Std == nil {
		return
	}
	s.Coverage = average(w, func(i int) float64 { return indicator(miss(i) <= band95*p.Std[i]) })
	s.LogLoss = average(w, func(i int) float64 {
		std := max(p.Std[i], math.SmallestNonzeroFloat64)
		z := miss(i) / std
		return (z*z+math.Log(2*math.Pi))/2 + math.Log(std)
	})
}
