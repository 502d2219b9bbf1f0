package solvers

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Baseline returns, for each score, the best that one constant answer gets on the
// targets y: the commonest label for accuracy, the mean for RMSE, the median for MAE,
// and so on. A model that does no better has learned nothing from the features.
// weights has a weight for each point, or is nil.
func Baseline[Y Target](y []Y, weights []float64) (Scores, error) {
	if err := checkScored(y, Predictions[Y]{Values: y}, weights); err != nil {
		return Scores{}, err
	}
	return baseline(y, weights), nil
}

// baseline is Baseline for valid arguments.
func baseline[Y Target](y []Y, w []float64) Scores {
	if w == nil {
		w = slices.Repeat([]float64{1}, len(y))
	}
	if floats.Sum(w) == 0 {
		return noScores()
	}
	if labels, ok := any(y).([]int); ok {
		return classBaseline(labels, w)
	}
	return numberBaseline(any(y).([]float64), w)
}

func classBaseline(y []int, w []float64) Scores {
	var shares []float64 // of the classes that occur
	for _, class := range score(y, Predictions[int]{Values: y}, w).PerClass {
		if class.Count > 0 {
			shares = append(shares, class.Count/floats.Sum(w))
		}
	}
	s, k := noScores(), float64(len(shares))
	s.Accuracy, s.Baseline = floats.Max(shares), floats.Max(shares)
	s.BalancedAccuracy, s.AUC, s.LogLoss = 1/k, 0.5, stat.Entropy(shares)
	// Always answering one class finds all of it, with its share as the precision.
	share, averaged := floats.Max(shares), k
	if s.AveragePrecision = 1 / k; k == 2 {
		share, averaged, s.AveragePrecision = shares[1], 1, shares[1]
	}
	s.Precision, s.Recall, s.F1 = share/averaged, 1/averaged, 2*share/(1+share)/averaged
	return s
}

func numberBaseline(y, w []float64) Scores {
	constant := func(v float64) []float64 { return slices.Repeat([]float64{v}, len(y)) }
	mean, variance := stat.PopMeanVariance(y, w)
	s := score(y, Predictions[float64]{Values: constant(mean), Std: constant(math.Sqrt(variance))}, w)
	if !math.IsNaN(s.R2) {
		s.R2 = 0 // which it is but for rounding
	}
	sorted, weights := slices.Clone(y), slices.Clone(w)
	stat.SortWeighted(sorted, weights)
	median := stat.Quantile(0.5, stat.Empirical, sorted, weights)
	s.MAE = score(y, Predictions[float64]{Values: constant(median)}, w).MAE
	return s
}
