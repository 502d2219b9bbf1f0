package solvers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/calibrate"
	"github.com/mercer-go/mercer/solvers/internal/svm"
)

// SVR is support vector regression. It minimises
//
//	½‖w‖² + C·Σᵢ sᵢ·max(0, |yᵢ − f(xᵢ)| − ε), where f(x) = w·φ(x) + b
//
// and sᵢ is the point's weight, from [dataset.WithWeights]. A search may vary
// "epsilon", and "c", along which fits share their work.
type SVR struct {
	Kernel kernels.Kernel
	// C is the price of an error beyond ε, 1 by default.
	C float64
	// Epsilon is ε, the error that costs nothing, in the targets' units. It may be 0.
	Epsilon float64
	// Probability also fits the model's [SVRModel.ErrorScale], by a five-fold
	// cross-validation that Options.Seed fixes.
	Probability bool

	// Tolerance and MaxIterations are those of [SVC]. The tolerance is in the targets'
	// units, so its default shrinks with their standard deviation where that is below 1.
	Tolerance     float64
	MaxIterations int
	Options       Options
}

// NuSVR is [SVR] that finds its own ε. ν is an upper bound on the share of points
// that err by more than ε, and a lower bound on the share that are support
// vectors, both by weight. A search may vary "nu" and "c".
type NuSVR struct {
	Kernel kernels.Kernel
	// C is the price of an error beyond ε, 1 by default.
	C float64
	// Nu is ν, at most 1, and 0.5 by default.
	Nu float64

	// The remaining fields are those of [SVR].
	Probability   bool
	Tolerance     float64
	MaxIterations int
	Options       Options
}

// Fit trains on the points x with targets y.
func (s SVR) Fit(ctx context.Context, x dataset.Points, y []float64) (*SVRModel, error) {
	return enter(ctx, s, &s.Options, byWork, examples{x: x, y: points.RowVector(y)}, func(ctx context.Context, at site, data examples) (*SVRModel, error) {
		return s.spec().fit(ctx, at, data.x, data.y.Row(0), s.C)
	})
}

// Fit trains on the points x with targets y.
func (s NuSVR) Fit(ctx context.Context, x dataset.Points, y []float64) (*SVRModel, error) {
	return enter(ctx, s, &s.Options, byWork, examples{x: x, y: points.RowVector(y)}, func(ctx context.Context, at site, data examples) (*SVRModel, error) {
		return s.spec().fit(ctx, at, data.x, data.y.Row(0), s.C)
	})
}

// svrSpec is an SVR or a NuSVR, less its C.
type svrSpec struct {
	smoSettings
	nu          bool
	tube        float64 // ν, or else ε
	probability bool
}

func (s SVR) spec() svrSpec {
	return svrSpec{smoSettings{s.Kernel, s.Tolerance, s.MaxIterations, s.Options}, false, s.Epsilon, s.Probability}
}

func (s NuSVR) spec() svrSpec {
	return svrSpec{smoSettings{s.Kernel, s.Tolerance, s.MaxIterations, s.Options}, true, s.Nu, s.Probability}
}

// checkValue returns C, or its default.
func (svrSpec) checkValue(c float64) (float64, error) {
	c = cmp.Or(c, defaultC)
	return c, checkPositive("C", c)
}

// withTolerance returns s with its default tolerance, for the targets y.
func (s svrSpec) withTolerance(y, weights []float64) svrSpec {
	if spread := stat.PopStdDev(y, weights); s.tolerance == 0 && spread < 1 && slices.Min(y) < slices.Max(y) {
		s.tolerance = defaultSMOTolerance * spread
	}
	return s
}

// regression checks the targets and ε or ν, and returns the problem that they state.
func (s svrSpec) regression(y, weights []float64) (r svm.Regression, err error) {
	r = svm.Regression{Y: y, Weights: weights}
	if s.nu {
		r.Nu, err = checkNu(s.tube)
	} else {
		r.Epsilon, err = s.tube, checkNonNegative("Epsilon", s.tube)
	}
	return r, cmp.Or(checkTargets(y), err)
}

func (s svrSpec) fit(ctx context.Context, at site, x points.Set, y []float64, c float64) (*SVRModel, error) {
	return finishAt(ctx, at, &s.options, func(ctx context.Context) (*SVRModel, error) { return s.train(ctx, at, x, y, c) })
}

func (s svrSpec) train(ctx context.Context, at site, x points.Set, y []float64, c float64) (*SVRModel, error) {
	c, err := s.checkValue(c)
	if err != nil {
		return nil, err
	}
	data, err := trainingSet(x, len(y))
	if err != nil {
		return nil, err
	}
	regression, err := s.regression(y, data.Weights)
	if err != nil {
		return nil, err
	}
	s = s.withTolerance(y, data.Weights)
	rows := weightedRows(data)
	tasks := []svm.Task{regression.Task(rows, nil, func(int, []float64, bool) {})}
	var tested []int
	var residuals []float64
	if s.probability {
		folds, err := distinctFoldsWithin(ctx, data.Set, y, rows, svm.CalibrationFolds, s.options.Seed)
		if err != nil {
			return nil, fmt.Errorf("the scale of the errors comes from cross-validation: %w", err)
		}
		for _, fold := range folds {
			test, first := points.Take(rows, fold.Test), len(tested)
			tested, residuals = append(tested, test...), append(residuals, points.Take(y, test)...)
			tasks = append(tasks, regression.Task(points.Take(rows, fold.Train), test, func(_ int, predicted []float64, _ bool) {
				own := residuals[first:][:len(test)]
				floats.SubTo(own, predicted, own)
			}))
		}
	}
	base, err := s.fitOne(ctx, at, data, rows, c, tasks...)
	if base == nil {
		return nil, err
	}
	base.nu = s.nu
	model := &SVRModel{svmModel: base}
	if s.probability {
		_, weights := svm.Weighted(tested, data.Weights)
		model.scale = []float64{calibrate.LaplaceScale(residuals, weights)}
	}
	remedy := "raise C, lower ε"
	if s.nu {
		remedy = "raise C or ν"
	}
	model.report.Warning = diagnose(ctx, model, data, y, s.options, remedy)
	return model, err
}

func (s svrSpec) fitPath(ctx context.Context, data points.Annotated, y []float64, folds []Fold, values []float64) ([][]heldOut[float64], error) {
	regression, err := s.regression(y, data.Weights)
	path, ok := s.withTolerance(y, data.Weights).path(ctx, data, folds, values, s.checkValue)
	if err != nil || !ok {
		return nil, errNoPath
	}
	results := newPathResults[float64](len(values), len(folds))
	return results, path.Regress(ctx, regression, func(v, f int, predicted []float64, converged bool) {
		results[v][f].Values, results[v][f].converged = predicted, converged
	})
}

func (s SVR) fitPath(ctx context.Context, data points.Annotated, y []float64, folds []Fold, values []float64) ([][]heldOut[float64], error) {
	return s.spec().fitPath(ctx, data, y, folds, values)
}

func (s NuSVR) fitPath(ctx context.Context, data points.Annotated, y []float64, folds []Fold, values []float64) ([][]heldOut[float64], error) {
	return s.spec().fitPath(ctx, data, y, folds, values)
}

func (s SVR) fit(ctx context.Context, x dataset.Points, y []float64) (Predictor[float64], error) {
	return s.Fit(ctx, x, y)
}

func (s NuSVR) fit(ctx context.Context, x dataset.Points, y []float64) (Predictor[float64], error) {
	return s.Fit(ctx, x, y)
}

func (s SVR) edit(change func(settings)) Solver[float64] {
	change(settings{kernel: &s.Kernel, options: &s.Options, numbers: map[string]*float64{"c": &s.C, "epsilon": &s.Epsilon}, path: "c"})
	return s
}

func (s NuSVR) edit(change func(settings)) Solver[float64] {
	change(settings{kernel: &s.Kernel, options: &s.Options, numbers: map[string]*float64{"c": &s.C, "nu": &s.Nu}, path: "c"})
	return s
}
