package solvers

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// KRR is kernel ridge regression. It finds the f(z) = Σ αᵢ·k(z, xᵢ) + b that minimises
//
//	Σ wᵢ·(f(xᵢ) − yᵢ)² + λ·αᵀKα,
//
// where the weights w are those of [dataset.WithWeights], or ones. Without
// weights or an intercept, (K + λI)·α = y.
type KRR struct {
	Kernel kernels.Kernel
	// Lambda is λ. It is not multiplied by the number of points.
	Lambda float64
	// Lambdas, in place of Lambda, are values for Fit to choose from by their exact
	// leave-one-out error. Each takes as long as two direct fits.
	Lambdas []float64
	// Intercept fits b, without a penalty. Otherwise b is 0.
	Intercept bool

	Method  Method
	Centers int // for Nystrom; 1,000 by default
	// Tolerance bounds the relative residual ‖y − (K + λI)·α‖/‖y‖. By default it
	// is 10⁻¹⁰, or 10⁻⁵ in float32, or as near as rounding allows. For Nystrom
	// it is about the relative error of the fitted values, and 10⁻⁴ by default.
	Tolerance float64
	Options   Options
}

// Fit fits one target for each point.
func (s KRR) Fit(ctx context.Context, x dataset.Points, y []float64) (*KRRModel, error) {
	return s.fitExamples(ctx, examples{x: x, y: points.RowVector(y)})
}

// FitMulti fits several targets at little more than the cost of one. y has a
// row for each point and a column for each target.
func (s KRR) FitMulti(ctx context.Context, x dataset.Points, y mat.Matrix) (*KRRModel, error) {
	return s.fitExamples(ctx, withTargets(x, y))
}

func (s KRR) fitExamples(ctx context.Context, data examples) (*KRRModel, error) {
	how, train := byWork, KRR.trainExact
	switch {
	case s.Method == Nystrom:
		how, train = byRows, KRR.trainNystrom
	case s.Method == Direct || len(s.Lambdas) > 0 || s.Lambda == 0:
		how = undivided
	}
	return enter(ctx, s, &s.Options, how, data, func(ctx context.Context, at site, data examples) (*KRRModel, error) {
		return train(s, ctx, at, data.x, data.y)
	})
}

func (s KRR) trainExact(ctx context.Context, at site, x dataset.Points, y *points.Dense) (*KRRModel, error) {
	data, err := s.check(x, y)
	if err != nil {
		return nil, err
	}
	if s.Kernel, err = lower.Resolve(ctx, s.Kernel, data.Set, data.Weights); err != nil {
		return nil, err
	}
	m, err := finishAt(ctx, at, &s.Options, func(ctx context.Context) (*KRRModel, error) { return s.fitExact(ctx, at, data, y) })
	if err != nil {
		return nil, explain(err, "lambda")
	}
	return s.diagnosed(ctx, nil, m, data, y)
}

// diagnosed returns a new model with its warning, and the error that goes with its report. The ranks of g share the rows.
func (s KRR) diagnosed(ctx context.Context, g *cluster.Group, m *KRRModel, data points.Annotated, y *points.Dense) (*KRRModel, error) {
	if y.Rows == 1 {
		m.report.Warning = diagnoseShare(ctx, g, m, data, y.Row(0), s.Options, "lower λ")
	} else {
		m.report.Warning = newWeightedPoints(g, data).diagnoseKernel(ctx, m.Kernel(), s.Options)
	}
	return m, residualError(m.report, "lambda")
}

func (s KRR) check(x dataset.Points, y *points.Dense) (points.Annotated, error) {
	err := cmp.Or(checkNonNegative("lambda", s.Lambda), s.Method.check(s.Centers), checkTolerance(s.Tolerance))
	for _, lambda := range s.Lambdas {
		err = cmp.Or(err, checkNonNegative("a value in Lambdas", lambda))
	}
	for t := range y.Rows {
		err = cmp.Or(err, checkTargets(y.Row(t)))
	}
	switch {
	case err != nil:
		return points.Annotated{}, err
	case len(s.Lambdas) > 0 && s.Lambda != 0:
		return points.Annotated{}, errors.New("give Lambda or Lambdas, not both")
	case len(s.Lambdas) > 0 && (s.Method == CG || s.Method == Nystrom):
		return points.Annotated{}, errLeaveOneOutMethod
	}
	return trainingSet(x, y.Cols)
}

func (s KRR) fitExact(ctx context.Context, at site, data points.Annotated, y *points.Dense) (*KRRModel, error) {
	p, err := s.problem(ctx, data, y, weightedRows(data), func(d job.Data, sides int) job.Task {
		if len(s.Lambdas) > 0 {
			return leaveOneOutTask(d, sides, len(s.Lambdas))
		}
		return s.Method.exactTask(d, compute.Precision(s.Options.Precision), "lambda", s.Lambda > 0, sides).SharedBy(at.ranks.Size())
	})
	if err != nil {
		return nil, err
	}
	defer p.system.Free()
	m := &KRRModel{lambda: s.Lambda, support: p.rows}
	if len(s.Lambdas) > 0 {
		if m.errors, err = p.leaveOneOutErrors(ctx, s.Lambdas, s.Options); err != nil {
			return nil, err
		}
		m.lambda = s.Lambdas[floats.MinIdx(m.errors)]
	}
	p.setLambda(m.lambda)
	p.system.Ranks, p.system.Store = at.ranks, at.store
	solution, err := p.system.Solve(ctx, s.Method.family(), p.sides)
	if err != nil {
		return nil, err
	}
	alpha, intercepts, _ := p.coefficients(solution.X)
	m.expansion = newExpansion(p.system.Job.Binding.Kernel(), p.system.Job.Binding.Points(), alpha, intercepts, s.Options)
	m.report = solveReport(p.system.Job, solution.Method, solution.Result, solution.Jitter)
	return m, nil
}

// ridgeProblem is the equations of an exact fit to some of the caller's rows:
//
//	(K + λW⁻¹)·α + b = y, and Σα = 0 if there is an intercept.
type ridgeProblem struct {
	rows    []int
	weights []float64 // nil for ones
	system  *ridge.System
	// sides are the targets. With an intercept they are less their means, and a row of ones follows.
	sides *points.Dense
	means []float64 // nil without an intercept
}

// weightedRows returns the rows whose weight is not zero.
func weightedRows(data points.Annotated) []int {
	return slices.DeleteFunc(points.Range(0, points.Len(data)), func(i int) bool { return data.Weights != nil && data.Weights[i] == 0 })
}

// problem states the equations, and starts the task that is to be done with them. The caller frees their system.
func (s KRR) problem(ctx context.Context, data points.Annotated, y *points.Dense, rows []int, task func(d job.Data, sides int) job.Task) (*ridgeProblem, error) {
	x, err := job.Copy(ctx, data.Set, rows)
	if err != nil {
		return nil, err
	}
	p := &ridgeProblem{rows: rows, weights: points.Take(data.Weights, rows)}
	k, err := lower.Resolve(ctx, s.Kernel, x, p.weights)
	if err != nil {
		return nil, err
	}
	p.sides = points.NewDense(y.Rows+1, len(rows))
	for t := range y.Rows {
		side := p.sides.Row(t)
		copy(side, points.Take(y.Row(t), rows))
		if s.Intercept {
			p.means = append(p.means, stat.Mean(side, p.weights))
			floats.AddConst(-p.means[t], side)
		}
	}
	floats.AddConst(1, p.sides.Row(y.Rows))
	if !s.Intercept {
		p.sides = p.sides.Slice(0, y.Rows, 0, len(rows))
	}
	j, err := s.Options.request().StartOn(ctx, k, x, func(d job.Data) job.Task { return task(d, p.sides.Rows) })
	if err != nil {
		return nil, err
	}
	p.system = s.Options.system(j, make([]float64, len(rows)), s.Tolerance)
	return p, nil
}

func (p *ridgeProblem) setLambda(lambda float64) {
	for i := range p.system.Shift {
		p.system.Shift[i] = lambda
		if p.weights != nil {
			p.system.Shift[i] = min(lambda/p.weights[i], math.MaxFloat64)
		}
	}
}

// coefficients turns the solutions for sides into α and b, in place. With an
// intercept, ones is the solution for the row of ones.
func (p *ridgeProblem) coefficients(solved *points.Dense) (alpha *points.Dense, intercepts, ones []float64) {
	if p.means == nil {
		return solved, nil, nil
	}
	alpha, ones = solved.Slice(0, len(p.means), 0, solved.Cols), solved.Row(len(p.means))
	for t, mean := range p.means {
		b := floats.Sum(alpha.Row(t)) / floats.Sum(ones)
		floats.AddScaled(alpha.Row(t), -b, ones)
		intercepts = append(intercepts, mean+b)
	}
	return alpha, intercepts, ones
}

func (s KRR) fit(ctx context.Context, x dataset.Points, y []float64) (Regressor, error) {
	return s.Fit(ctx, x, y)
}

func (s KRR) edit(change func(settings)) Solver[float64] {
	change(settings{kernel: &s.Kernel, options: &s.Options, numbers: map[string]*float64{"lambda": &s.Lambda}, path: "lambda"})
	return s
}
