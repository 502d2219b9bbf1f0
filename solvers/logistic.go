package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/logistic"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// Logistic is kernel logistic regression. For two classes, with yᵢ = +1 for the
// larger label and −1 for the smaller, it minimises
//
//	Σᵢ sᵢ·log(1 + exp(−yᵢ·f(xᵢ))) + ½λ·αᵀKα, where f(z) = Σᵢ αᵢ·k(z, xᵢ) + b.
//
// sᵢ is the point's weight, from [dataset.WithWeights], times its class's weight.
// More classes have a function each, and their probabilities are its softmax.
// A search may vary "lambda", along which fits share their work.
type Logistic struct {
	Kernel kernels.Kernel
	// Lambda is λ, 1 by default. It is 1/C in the terms of an SVM.
	Lambda float64
	// ClassWeights and Balanced are those of [SVC].
	ClassWeights map[int]float64
	Balanced     bool

	// Method is [Auto] or [CG], which are the same, or [Nystrom]. Beside its
	// centres, a Nystrom fit holds about ten numbers for each point and function.
	Method  Method
	Centers int // for Nystrom; 1,000 by default
	// Tolerance bounds how far the objective is above its minimum, as a share of it.
	// By default it is 10⁻⁹, or 10⁻⁵ in float32 and for Nystrom.
	Tolerance float64
	// MaxIterations bounds the conjugate-gradient iterations of all the Newton
	// steps together, 10,000 by default.
	MaxIterations int
	Options       Options
}

const (
	logisticTolerance      = 1e-9
	logisticRoughTolerance = 1e-5
	logisticIterations     = 10_000
)

// Fit trains on the points x with labels y, which may be any integers.
func (s Logistic) Fit(ctx context.Context, x dataset.Points, y []int) (*LogisticModel, error) {
	how := undivided
	if s.Method == Nystrom {
		how = byRows
	}
	return enter(ctx, s, &s.Options, how, examples{x: x, labels: y}, func(ctx context.Context, at site, data examples) (*LogisticModel, error) {
		return s.train(ctx, at, data.x, data.labels)
	})
}

func (s Logistic) train(ctx context.Context, at site, x dataset.Points, y []int) (*LogisticModel, error) {
	data, _, err := trainingShare(at.ranks, x, len(y))
	if err != nil {
		return nil, err
	}
	model, err := finishAt(ctx, at, &s.Options, func(ctx context.Context) (model *LogisticModel, err error) {
		err = s.fitEach(ctx, at, data, y, []float64{s.Lambda}, func(_ int, m *LogisticModel) error {
			model = m
			m.report.Warning = diagnoseShare(ctx, at.ranks, m, data, y, s.Options, "lower λ, balance the classes' weights")
			return nil
		})
		return model, err
	})
	if err == nil && !model.report.Converged {
		r := model.report
		err = fmt.Errorf("%w: the gap is %.2g after %d iterations: raise lambda or the tolerance, or scale the features", ErrNotConverged, r.Gap, r.Iterations)
	}
	return model, err
}

func (s Logistic) check(lambdas []float64) error {
	err := cmp.Or(s.Method.check(s.Centers), checkTolerance(s.Tolerance))
	for _, lambda := range lambdas {
		err = cmp.Or(err, checkNonNegative("lambda", lambda))
	}
	switch {
	case s.Method == Direct:
		return fmt.Errorf("logistic regression has no method %s: use %s, which is exact", Direct, Auto)
	case s.MaxIterations < 0:
		return fmt.Errorf("MaxIterations is %d: it must be positive, or 0 for the default", s.MaxIterations)
	}
	return err
}

// fitEach passes use the model for each of lambdas, from the last to the first.
// Each fit starts where the one before ended. A site with a store is for one λ.
func (s Logistic) fitEach(ctx context.Context, at site, data points.Annotated, y []int, lambdas []float64, use func(v int, m *LogisticModel) error) error {
	if err := s.check(lambdas); err != nil {
		return err
	}
	classes, p, err := s.problem(at, y, data.Weights)
	if err != nil {
		return err
	}
	if s.Kernel, err = lower.ResolveShare(ctx, at.ranks, s.Kernel, data.Set, data.Weights); err != nil {
		return err
	}
	f, err := s.open(ctx, data, p, cmp.Or(slices.Min(lambdas), 1))
	if err != nil {
		return explainLogistic(err)
	}
	defer f.free()
	for v, lambda := range slices.Backward(lambdas) {
		result, err := f.solve(ctx, cmp.Or(lambda, 1))
		if stalled := result.Gap > p.Tolerance && (s.MaxIterations == 0 || result.Iterations < s.MaxIterations); stalled && f.method != newtonMethod {
			var direct *logisticFit
			if direct, err = s.openFeatures(ctx, data, p); direct != nil {
				direct.job.Note("explicit features, since conjugate gradients stalled")
				direct.job.Started, f = f.job.Started, direct
				result, err = f.solve(ctx, cmp.Or(lambda, 1))
			}
		}
		if err != nil {
			return explainLogistic(err)
		}
		report := newReport(f.job, f.method)
		report.Iterations, report.Gap, report.Jitter, report.Converged = result.Iterations, result.Gap, f.jitter, result.Gap <= p.Tolerance
		e := newExpansion(f.job.Binding.Kernel(), f.x, result.Coefficients, result.Intercepts, s.Options)
		if err := use(v, &LogisticModel{fitted{report}, e, classes, f.support, result.Objective}); err != nil {
			return err
		}
	}
	return nil
}

// problem returns the labels in ascending order, and all of the problem but its space.
func (s Logistic) problem(at site, y []int, weights []float64) ([]int, logistic.Problem, error) {
	p := logistic.Problem{Tolerance: cmp.Or(s.Tolerance, logisticTolerance), MaxIterations: cmp.Or(s.MaxIterations, logisticIterations)}
	p.Progress, p.Ranks, p.Store = s.Options.progress("newton"), at.ranks, at.store
	if s.Method == Nystrom || s.Options.Precision == accel.Float32 {
		p.Tolerance = cmp.Or(s.Tolerance, logisticRoughTolerance)
	}
	present, err := cluster.Concat(at.ranks, points.Distinct(y))
	if err != nil {
		return nil, p, err
	}
	labels, _, err := multiclass.Index(present)
	weighting := multiclass.Weighting{Given: s.ClassWeights, Balanced: s.Balanced}
	if err = cmp.Or(err, weighting.Check(labels)); err != nil {
		return nil, p, err
	}
	p.Classes, p.Class, p.Weight = len(labels), make([]int, len(y)), slices.Repeat([]float64{1}, len(y))
	copy(p.Weight, weights)
	totals := make([]float64, len(labels))
	for i, label := range y {
		p.Class[i], _ = slices.BinarySearch(labels, label)
		totals[p.Class[i]] += p.Weight[i]
	}
	if err := at.ranks.Sum(totals); err != nil {
		return nil, p, err
	}
	factors, err := weighting.Factors(labels, totals)
	if err != nil {
		return nil, p, err
	}
	for i, c := range p.Class {
		p.Weight[i] *= factors[c]
	}
	return labels, p, nil
}

// logisticFit is a job with the points that its functions rest on.
type logisticFit struct {
	job     *job.Job
	method  string
	support []int
	x       points.Set
	jitter  float64

	solve func(ctx context.Context, lambda float64) (logistic.Result, error)
	free  func()
}

// open prepares to solve p, for values of λ down to lambda.
func (s Logistic) open(ctx context.Context, data points.Annotated, p logistic.Problem, lambda float64) (*logisticFit, error) {
	_, heaviest, err := p.Ranks.Extremes(p.Weight)
	if err != nil {
		return nil, err
	}
	if s.hasLargeValues(ctx, newWeightedPoints(p.Ranks, data), lambda/heaviest) {
		if f, err := s.openFeatures(ctx, data, p); f != nil || err != nil {
			return f, err
		}
	}
	open := s.openExact
	if s.Method == Nystrom {
		open = s.openNystrom
	}
	f, err := open(ctx, data, &p)
	if err != nil {
		return nil, err
	}
	solver, err := logistic.NewSolver(p)
	if err != nil {
		p.Space.Free()
		return nil, err
	}
	f.solve, f.free = solver.Solve, p.Space.Free
	return f, nil
}

// openExact gives p the span of all its points that have weight, and drops the rest.
func (s Logistic) openExact(ctx context.Context, data points.Annotated, p *logistic.Problem) (*logisticFit, error) {
	rows := weightedRows(data)
	x, err := job.Copy(ctx, data.Set, rows)
	if err != nil {
		return nil, err
	}
	p.Class, p.Weight = points.Take(p.Class, rows), points.Take(p.Weight, rows)
	functions := multiclass.Columns(p.Classes)
	j, err := s.Options.request().StartOn(ctx, s.Kernel, x, func(d job.Data) job.Task { return logistic.ExactTask(d, functions) })
	if err != nil {
		return nil, err
	}
	exact, err := logistic.NewExact(ctx, logistic.Setting{Job: j, X: x, Functions: functions, Random: s.Options.random()})
	if err != nil {
		return nil, err
	}
	f := &logisticFit{job: j, method: "newton-cg", support: rows, x: x}
	if p.Space = exact; !exact.Stored() {
		f.method = "matrix-free newton-cg"
	}
	return f, nil
}

// openNystrom gives p the span of some centres.
func (s Logistic) openNystrom(ctx context.Context, data points.Annotated, p *logistic.Problem) (*logisticFit, error) {
	centers, rows, err := nystrom.Centers(p.Ranks, data.Set, cmp.Or(s.Centers, defaultCenters), data.Weights, s.Options.random())
	if err != nil {
		return nil, err
	}
	functions := multiclass.Columns(p.Classes)
	j, err := s.Options.startOnCenters(ctx, p.Ranks, s.Kernel, centers, func(d job.Data) job.Task { return logistic.NystromTask(d, len(p.Class), functions) })
	if err != nil {
		return nil, err
	}
	basis, err := nystrom.NewBasis(ctx, p.Ranks, j, nystrom.SlightJitter)
	if err != nil {
		return nil, err
	}
	if p.Space, err = logistic.NewNystrom(ctx, logistic.Setting{Job: j, X: data.Set, Functions: functions, Random: s.Options.random()}, basis); err != nil {
		return nil, err
	}
	return &logisticFit{job: j, method: string(Nystrom), support: rows, x: centers, jitter: basis.Factor.Jitter}, nil
}

func explainLogistic(err error) error {
	if ridge.Indefinite(err) || errors.Is(err, logistic.ErrIndefinite) {
		return fmt.Errorf("%w: use another kernel, or an SVC", logistic.ErrIndefinite)
	}
	return explain(err, "lambda")
}

func (s Logistic) fit(ctx context.Context, x dataset.Points, y []int) (Predictor[int], error) {
	return s.Fit(ctx, x, y)
}

func (s Logistic) edit(change func(settings)) Solver[int] {
	change(settings{kernel: &s.Kernel, options: &s.Options, classWeights: &s.ClassWeights, numbers: map[string]*float64{"lambda": &s.Lambda}, path: "lambda"})
	return s
}

// fitPath starts each λ of a fold from the solution for the next larger one. The fits are those
// that Fit makes, so an error is that of its λ, and of the smaller ones, which are no easier.
func (s Logistic) fitPath(ctx context.Context, data points.Annotated, y []int, folds []Fold, values []float64) ([][]heldOut[int], error) {
	if err := s.check(values); err != nil {
		return nil, errNoPath
	}
	results := newPathResults[int](len(values), len(folds))
	for f, fold := range folds {
		train, err := job.Copy(ctx, data, fold.Train)
		if err != nil {
			return nil, err
		}
		test, err := job.Copy(ctx, data, fold.Test)
		if err != nil {
			return nil, err
		}
		labels, left := points.Take(y, fold.Train), len(values)
		err = weighOnly[int](s, labels, y).(Logistic).fitEach(ctx, site{}, train, labels, values, func(v int, m *LogisticModel) error {
			p, err := m.detail(ctx, test)
			results[v][f], left = heldOut[int]{p, m.report.Converged, err}, v
			return nil
		})
		if left == len(values) && left > 1 || compute.DeviceFailed(err) { // the start, which the least λ decides, or a GPU
			return nil, errors.Join(errNoPath, err)
		}
		for v := range left {
			results[v][f].err = err
		}
	}
	return results, nil
}
