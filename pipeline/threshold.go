package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// Threshold decides between two classes. The positive one is the answer where its probability
// is at least Value or, if the model gives no probabilities, where the decision value is.
type Threshold struct {
	Value float64
	// Metric, in place of Value, asks for the value that scores best on out-of-fold
	// predictions for the training rows: by accuracy, balanced accuracy or F1.
	Metric solvers.Metric
	// Folds are those that [Problem.Fit] tunes it on. CrossValidate and Tune use their own.
	Folds Folds
}

func (r Recipe) tunesThreshold() bool { return r.Threshold != nil && r.Threshold.Metric != "" }

// givenThreshold returns the threshold whose value the recipe states, or nil.
func (r Recipe) givenThreshold() *solvers.Threshold {
	if r.Threshold == nil || r.tunesThreshold() {
		return nil
	}
	return &solvers.Threshold{Value: r.Threshold.Value, Probability: r.Probability || r.Solver == Logistic || r.Solver == GPC}
}

func (r Recipe) checkThreshold() error {
	switch {
	case !r.tunesThreshold():
		return checkThreshold(r.givenThreshold(), 2)
	case r.Threshold.Value != 0:
		return badSetting("threshold", "--threshold is either a number or a metric, not both")
	case r.Solver == OneClass:
		return badSetting("threshold", "one-class has no labels to tune on, so --threshold must be a number")
	}
	_, err := solvers.TuneThreshold(nil, solvers.Predictions[int]{}, nil, r.Threshold.Metric)
	if _, wrong := errors.AsType[*solvers.SettingError](err); wrong {
		return badSetting("threshold", "%w, or give a number such as 0.5 (--threshold)", err)
	}
	return nil
}

// checkThreshold says why t, which may be nil, cannot decide among this many classes.
func checkThreshold(t *solvers.Threshold, classes int) error {
	if t == nil {
		return nil
	}
	if _, err := t.Apply(solvers.Predictions[int]{Classes: points.Range(0, classes)}); err != nil {
		return fmt.Errorf("%w (--threshold)", err)
	}
	return nil
}

// WithThreshold returns the same model of two classes, deciding at the given [Threshold] value.
func (m *Model) WithThreshold(value float64) (*Model, error) {
	decided := *m
	decided.threshold = &solvers.Threshold{Value: value, Probability: m.check(Probabilities) == nil}
	if err := checkThreshold(decided.threshold, len(m.codes)); err != nil {
		return nil, err
	}
	return &decided, nil
}

// deciding returns the details and, if the model has a threshold, the one that it acts on.
func (m *Model) deciding(details []Detail) []Detail {
	switch {
	case m.threshold == nil:
		return details
	case m.threshold.Probability:
		return append(slices.Clip(details), Probabilities)
	}
	return append(slices.Clip(details), Decision)
}

// tuneThreshold returns the recipe's threshold, given out-of-fold predictions for the training rows.
func (p *Problem) tuneThreshold(held solvers.Validation[int]) (*solvers.Threshold, error) {
	t, err := solvers.TuneThreshold(points.Take(p.labels, held.Rows), held.Predictions, points.Take(p.weights, held.Rows), p.recipe.Threshold.Metric)
	if err != nil {
		return nil, fmt.Errorf("%w (--threshold)", err)
	}
	return &t, nil
}

// fitThreshold returns the threshold, if any, for a fit to all the rows. It may come with [solvers.ErrNotConverged].
func (p *Problem) fitThreshold(ctx context.Context) (*solvers.Threshold, error) {
	if !p.recipe.tunesThreshold() {
		return p.recipe.givenThreshold(), nil
	}
	t, err := newTuner(ctx, p, p.labels, Search{Folds: p.recipe.Threshold.Folds}, false)
	if err != nil {
		return nil, err
	}
	result, unconverged := t.search.Run(ctx, t.whole.scored, p.labels)
	if result == nil {
		return nil, t.explain(unconverged)
	}
	threshold, err := p.tuneThreshold(result.Validation)
	if err != nil {
		return nil, err
	}
	return threshold, unconverged
}
