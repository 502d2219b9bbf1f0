package solvers

import (
	"context"
	"fmt"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
	"github.com/mercer-go/mercer/solvers/internal/svm"
)

func (s svcSpec) fit(ctx context.Context, at site, x points.Set, y []int, value float64) (*SVCModel, error) {
	return finishAt(ctx, at, &s.options, func(ctx context.Context) (*SVCModel, error) { return s.train(ctx, at, x, y, value) })
}

// train splits the classes into binary machines, solves those together, and merges their support vectors.
func (s svcSpec) train(ctx context.Context, at site, x points.Set, y []int, value float64) (*SVCModel, error) {
	value, err := s.checkValue(value)
	if err != nil {
		return nil, err
	}
	data, err := trainingSet(x, len(y))
	if err != nil {
		return nil, err
	}
	classifier, err := s.classifier(y)
	if err != nil {
		return nil, err
	}
	sample, err := classifier.Sample(points.Range(0, len(y)), data.Weights)
	if err != nil {
		return nil, err
	}
	var platt *svm.Calibration
	tasks := classifier.Machines
	if s.probability {
		if platt, err = svm.NewCalibration(ctx, sample, data, s.options.Seed); err != nil {
			return nil, err
		}
		tasks *= 1 + svm.CalibrationFolds
	}
	t, err := s.start(ctx, at, data, tasks, sample.Largest())
	if err != nil {
		return nil, err
	}
	defer t.Free()
	machines, err := sample.Train(ctx, t, value, platt)
	if err != nil {
		return nil, err
	}
	support, sizes, coef := classifier.LayOut(t.Job.Team, machines)
	base, err := s.model(t, machines, support, sizes, coef)
	if base == nil {
		return nil, err
	}
	base.nu = s.nu
	model := &SVCModel{svmModel: base, labels: classifier.Labels, multiclass: Multiclass(classifier.Scheme)}
	if platt != nil {
		model.sigmoids = platt.Sigmoids
	}
	// A single machine with many points on each side is not constant. Skipping that check saves a small fit 4%.
	if share := machines[0].Positive; len(machines) == 1 && 0.1 < share && share < 0.9 {
		model.report.Warning = diagnoseKernel(ctx, model.Kernel(), data, s.options)
		return model, err
	}
	remedy := "raise C, balance the classes' weights"
	if s.nu {
		remedy = "lower ν, balance the classes' weights"
	}
	model.report.Warning = diagnose(ctx, model, data, y, s.options, remedy)
	return model, err
}

func (s svcSpec) classifier(y []int) (*svm.Classifier, error) {
	if s.multiclass < OneVsOne || s.multiclass > OneVsAllValue {
		return nil, fmt.Errorf("multi-class scheme %d is unknown: use OneVsOne, OneVsAll or OneVsAllValue", s.multiclass)
	}
	weighting := multiclass.Weighting{Given: s.classWeights, Balanced: s.balanced}
	return svm.NewClassifier(s.options.request(), y, multiclass.Scheme(s.multiclass), weighting, s.nu)
}

func (s SVC) fitPath(ctx context.Context, data points.Annotated, y []int, folds []Fold, values []float64) ([][]heldOut[int], error) {
	return s.spec().fitPath(ctx, data, y, folds, values)
}

func (s NuSVC) fitPath(ctx context.Context, data points.Annotated, y []int, folds []Fold, values []float64) ([][]heldOut[int], error) {
	return s.spec().fitPath(ctx, data, y, folds, values)
}

func (s svcSpec) fitPath(ctx context.Context, data points.Annotated, y []int, folds []Fold, values []float64) ([][]heldOut[int], error) {
	classifier, err := s.classifier(y)
	if err != nil || s.probability {
		return nil, errNoPath
	}
	path, ok := s.path(ctx, data, folds, values, s.checkValue)
	if !ok {
		return nil, errNoPath
	}
	results := newPathResults[int](len(values), len(folds))
	return results, path.Classify(ctx, classifier, data.Weights, func(v, f int, d svm.Decisions) {
		if results[v][f].err = d.Err; d.Err != nil {
			return
		}
		p := newLabelPredictions(d.Rule, d.Values.Cols)
		recordLabels(p, d.Rule, d.Values, 0)
		results[v][f] = heldOut[int]{Predictions: p, converged: d.Converged}
	})
}
