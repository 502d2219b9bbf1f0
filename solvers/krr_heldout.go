package solvers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

var errLeaveOneOutMethod = fmt.Errorf("leave-one-out needs the Gram matrix's factor: use the method %s, or cross-validate", Direct)

// LeaveOneOut returns, for each point, what a fit to all the other points
// predicts for it. It is exact, and takes as long as two direct fits.
func (s KRR) LeaveOneOut(ctx context.Context, x dataset.Points, y []float64) ([]float64, error) {
	return enter(ctx, s, &s.Options, undivided, examples{x: x, y: points.RowVector(y)}, func(ctx context.Context, _ site, data examples) ([]float64, error) {
		return finish(&s.Options, func() ([]float64, error) { return s.leaveOneOut(ctx, data.x, data.y.Row(0)) })
	})
}

func (s KRR) leaveOneOut(ctx context.Context, x dataset.Points, y []float64) ([]float64, error) {
	data, err := s.check(x, points.RowVector(y))
	switch {
	case err != nil:
		return nil, err
	case s.Method == CG || s.Method == Nystrom:
		return nil, errLeaveOneOutMethod
	case len(s.Lambdas) > 0:
		return nil, errors.New("leave-one-out predictions are for one Lambda: Fit chooses among Lambdas")
	}
	p, err := s.problem(ctx, data, points.RowVector(y), weightedRows(data), func(d job.Data, sides int) job.Task { return leaveOneOutTask(d, sides, 1) })
	if err != nil {
		return nil, err
	}
	defer p.system.Free()
	residuals, err := p.leaveOneOut(ctx, s.Lambda)
	if err != nil {
		return nil, explain(err, "lambda")
	}
	predictions := make([]float64, len(y))
	if len(p.rows) < len(y) { // points of weight zero are left out of the plain fit
		m, err := s.Fit(ctx, x, y)
		if err != nil {
			return nil, err
		}
		if predictions, err = m.Predict(ctx, x); err != nil {
			return nil, err
		}
	}
	for k, i := range p.rows {
		predictions[i] = y[i] - residuals.Data[k]
	}
	return predictions, nil
}

// leaveOneOutTask states leave-one-out at this many values of λ. Each takes a factor and
// the diagonal of an inverse, unless there are enough of them to repay one reduction for all.
func leaveOneOutTask(d job.Data, sides, values int) job.Task {
	const fewestValues, fewestPoints = 8, 512
	t := factorTask(d, sides, 2*float64(values), "leave-one-out", "cross-validate instead")
	if values >= fewestValues && d.N >= fewestPoints {
		t.Methods = slices.Insert(t.Methods, 0, ridge.ReducedMethod(d, sides, values))
	}
	return t
}

// leaveOneOutErrors returns the weighted mean squared error for each λ.
func (p *ridgeProblem) leaveOneOutErrors(ctx context.Context, lambdas []float64, o Options) (errs []float64, err error) {
	var reduced *ridge.Reduced
	j := p.system.Job
	if j.Chosen == 0 && len(leaveOneOutTask(j.Data, p.sides.Rows, len(lambdas)).Methods) > 1 {
		j.Note("one band reduction serves every λ")
		if reduced, err = p.system.Reduce(ctx, p.weights, p.sides); err != nil {
			return nil, err
		}
	}
	errs = make([]float64, len(lambdas))
	for k, lambda := range lambdas {
		residuals, err := p.leaveOneOutBy(ctx, reduced, lambda)
		if err != nil {
			return nil, err
		}
		floats.Mul(residuals.Data, residuals.Data)
		for t := range residuals.Rows {
			errs[k] += stat.Mean(residuals.Row(t), p.weights) / float64(residuals.Rows)
		}
		o.tell(Progress{Stage: "leave-one-out", Done: k + 1, Total: len(lambdas)})
	}
	return errs, nil
}

// leaveOneOutBy is leaveOneOut through a reduction, if there is one and it can resolve λ.
func (p *ridgeProblem) leaveOneOutBy(ctx context.Context, reduced *ridge.Reduced, lambda float64) (*points.Dense, error) {
	if reduced == nil || !reduced.Resolves(lambda) {
		return p.leaveOneOut(ctx, lambda)
	}
	solved, diagonal, err := reduced.Solve(ctx, lambda)
	if ridge.Indefinite(err) {
		return p.leaveOneOut(ctx, lambda)
	} else if err != nil {
		return nil, err
	}
	alpha, _, ones := p.coefficients(solved)
	return ridge.LeaveOneOut(alpha, ones, diagonal), nil
}

func (p *ridgeProblem) leaveOneOut(ctx context.Context, lambda float64) (*points.Dense, error) {
	if len(p.rows) < 2 {
		return nil, errors.New("leave-one-out needs at least two points whose weight is not zero")
	}
	return p.heldOut(ctx, lambda, nil)
}

// heldOut returns the residuals of [ridge.Factor.HeldOut].
func (p *ridgeProblem) heldOut(ctx context.Context, lambda float64, ends []int) (*points.Dense, error) {
	p.setLambda(lambda)
	solution, factor, err := p.system.Direct(ctx, compute.Float64, p.sides)
	if err != nil {
		return nil, err
	}
	defer factor.Free()
	alpha, _, ones := p.coefficients(solution.X)
	return factor.HeldOut(ctx, alpha, ones, ends)
}

// fitPath predicts every fold from one factor of the whole Gram matrix for each λ.
func (s KRR) fitPath(ctx context.Context, data points.Annotated, y []float64, folds []Fold, lambdas []float64) ([][]heldOut[float64], error) {
	s.Lambda = lambdas[0]
	_, err := s.check(data, points.RowVector(y))
	if err != nil || !s.factorsOnce(data, folds) || checkNonNegative("lambda", slices.Max(lambdas)) != nil {
		return nil, errNoPath
	}
	rows, ends := testedOnce(folds, len(y))
	largest := slices.MaxFunc(folds, func(a, b Fold) int { return len(a.Test) - len(b.Test) })
	p, err := s.problem(ctx, data, points.RowVector(y), rows, func(d job.Data, sides int) job.Task {
		t := factorTask(d, sides, 3*float64(len(lambdas)), "", "")
		t.Methods[0].Bytes += 16 * float64(len(largest.Test)) * float64(d.N) // a fold's rows of the inverse, and their products
		return t
	})
	if err != nil { // of the kernel, the options or the budget
		return nil, errNoPath
	}
	defer p.system.Free()
	if len(ends) == len(y) {
		ends = nil
	}
	results := make([][]heldOut[float64], len(lambdas))
	for v, lambda := range lambdas {
		residuals, err := p.heldOut(ctx, lambda, ends)
		if ridge.Indefinite(err) || errors.Is(err, compute.ErrOverflow) {
			return nil, errNoPath
		} else if err != nil {
			return nil, err
		}
		values := floats.SubTo(residuals.Data, points.Take(y, rows), residuals.Data)
		for _, fold := range folds {
			n := len(fold.Test)
			results[v] = append(results[v], heldOut[float64]{Predictions[float64]{Values: values[:n:n]}, true, nil})
			values = values[n:]
		}
	}
	return results, nil
}

// factorsOnce reports whether one factor can serve all the folds, and is the faster way.
func (s KRR) factorsOnce(data points.Annotated, folds []Fold) bool {
	n := points.Len(data)
	rows, _ := testedOnce(folds, n)
	return rows != nil && s.Method != CG && s.Method != Nystrom && s.Lambda != 0 && len(weightedRows(data)) == n && n <= pathRowsPerFold*len(folds)
}

// pathRowsPerFold is the size past which iterating on each fold should beat
// one factor of the whole, whose cost does not depend on the number of folds.
const pathRowsPerFold = 600

// testedOnce returns the test rows of the folds end to end, and where each fold
// ends, if each row is tested once and trained on in every other fold.
func testedOnce(folds []Fold, n int) (rows, ends []int) {
	for _, fold := range folds {
		if len(fold.Train)+len(fold.Test) != n {
			return nil, nil
		}
		rows = append(rows, fold.Test...)
		ends = append(ends, len(rows))
	}
	if len(rows) != n || len(points.Tally(rows)) != n {
		return nil, nil
	}
	return rows, ends
}
