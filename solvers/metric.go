package solvers

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Metric names the one of the [Scores] that a search goes by.
type Metric string

// The metrics. A search makes errors and losses smallest, brings coverage
// closest to 95%, and makes the others largest.
const (
	ByAccuracy         Metric = "accuracy"
	ByBalancedAccuracy Metric = "balanced-accuracy"
	ByPrecision        Metric = "precision"
	ByRecall           Metric = "recall"
	ByF1               Metric = "f1"
	ByAUC              Metric = "auc"
	ByAveragePrecision Metric = "average-precision"
	ByRMSE             Metric = "rmse"
	ByMAE              Metric = "mae"
	ByR2               Metric = "r2"
	ByCoverage         Metric = "coverage"
	ByLogLoss          Metric = "log-loss"
)

// Of returns the score that m names, or NaN if it names none.
func (m Metric) Of(s Scores) float64 {
	v, ok := map[Metric]float64{
		ByAccuracy: s.Accuracy, ByBalancedAccuracy: s.BalancedAccuracy,
		ByPrecision: s.Precision, ByRecall: s.Recall, ByF1: s.F1,
		ByAUC: s.AUC, ByAveragePrecision: s.AveragePrecision,
		ByRMSE: s.RMSE, ByMAE: s.MAE, ByR2: s.R2, ByCoverage: s.Coverage, ByLogLoss: s.LogLoss,
	}[m]
	if !ok {
		return math.NaN()
	}
	return v
}

// merit returns the score in a form where larger is better.
func (m Metric) merit(s Scores) float64 {
	switch m {
	case ByRMSE, ByMAE, ByLogLoss:
		return -m.Of(s)
	case ByCoverage:
		return -math.Abs(s.Coverage - 0.95)
	}
	return m.Of(s)
}

// metricFor returns m if it suits targets of type Y, or their default for "".
func metricFor[Y Target](m Metric) (Metric, error) {
	task, suited := "regression", []Metric{ByRMSE, ByMAE, ByR2, ByCoverage, ByLogLoss}
	if _, ok := any(Y(0)).(int); ok {
		task, suited = "classification", []Metric{ByAccuracy, ByBalancedAccuracy, ByPrecision, ByRecall, ByF1, ByAUC, ByAveragePrecision, ByLogLoss}
	}
	if m == "" {
		return suited[0], nil
	}
	if !slices.Contains(suited, m) {
		return "", badSetting("metric", "%q is not a metric for %s: use one of %s", m, task, strings.ReplaceAll(strings.Trim(fmt.Sprint(suited), "[]"), " ", ", "))
	}
	return m, nil
}

// missingFrom says why the scores lack this metric, or returns nil if they have it.
func (m Metric) missingFrom(s Scores) error {
	if !math.IsNaN(m.Of(s)) {
		return nil
	}
	return badSetting("metric", "there is no %s for these predictions: %s", m, m.needs())
}

// needs says what a score that came out as NaN depends on.
func (m Metric) needs() string {
	switch m {
	case ByCoverage:
		return "it needs a model that predicts deviations, such as a GP"
	case ByLogLoss:
		return "it needs a GP, logistic regression, or an SVM fitted with probabilities"
	case ByR2:
		return "the tested rows need targets that differ"
	case ByAUC, ByAveragePrecision:
		return "the tested rows need targets that differ, and the model must rank its classes"
	}
	return "the tested rows need weights above zero"
}
