package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// Validation is the result of cross-validating one solver.
type Validation[Y Target] struct {
	// Scores are those of all the held-out predictions together, weighted as the points are.
	Scores Scores
	// Baseline is what [Baseline] gives for the same rows.
	Baseline Scores
	// FoldScores are those of each fold alone.
	FoldScores []Scores
	// Rows lists the tested rows in ascending order, each as often as it was tested.
	Rows []int
	// Predictions has, for each of Rows, what a model that never saw it predicts.
	Predictions Predictions[Y]
}

// CrossValidate fits s to the training rows of each fold and scores it on the
// test rows. nil folds are five [DistinctFolds] from the solver's seed.
// If a fit does not converge, the result comes with [ErrNotConverged].
func CrossValidate[Y Target](ctx context.Context, s Solver[Y], x dataset.Points, y []Y, folds []Fold) (*Validation[Y], error) {
	result, err := Search[Y]{Solver: s, Folds: folds}.Run(ctx, x, y)
	if result == nil {
		return nil, err
	}
	return &result.Validation, err
}

// experiment is valid data with its folds.
type experiment[Y Target] struct {
	data  points.Annotated
	y     []Y
	folds []Fold
	rows  []int // the tested rows, ascending
	place []int // where in rows each test row of each fold is
}

func newExperiment[Y Target](ctx context.Context, x dataset.Points, y []Y, folds []Fold, seed uint64) (*experiment[Y], error) {
	data, err := validSet(x, len(y))
	if err != nil {
		return nil, err
	}
	if numbers, ok := any(y).([]float64); ok {
		if err := checkTargets(numbers); err != nil {
			return nil, err
		}
	}
	if p, ok := data.Set.(*points.Precomputed); ok {
		data.Set = p.WithDiagonal() // test rows need it for their variances
	}
	if folds, err = foldsFor(ctx, folds, data.Set, y, seed); err != nil {
		return nil, err
	}
	var tested []int
	for _, f := range folds {
		tested = append(tested, f.Test...)
	}
	order := points.Range(0, len(tested))
	if err := points.Sort(ctx, slices.SortStableFunc, order, func(a, b int) int { return cmp.Compare(tested[a], tested[b]) }); err != nil {
		return nil, err
	}
	e := &experiment[Y]{data: data, y: y, folds: folds, rows: points.Take(tested, order), place: make([]int, len(order))}
	for to, from := range order {
		e.place[from] = to
	}
	return e, nil
}

// outcome is what one solver predicts for each fold, or why it could not.
type outcome[Y Target] struct {
	folds  []heldOut[Y]
	err    error
	shared bool // whether a pathSolver made it
	// inherited says that err is that of an earlier fold, so that nothing was fitted.
	inherited bool
}

// unconverged returns [ErrNotConverged] if the fit to any fold stopped short, or else nil.
func (o outcome[Y]) unconverged() error {
	if slices.ContainsFunc(o.folds, func(h heldOut[Y]) bool { return !h.converged }) {
		return fmt.Errorf("the fit to a fold %w", ErrNotConverged)
	}
	return nil
}

// try returns the outcomes of solvers that differ only along their path, on which they ascend.
func (e *experiment[Y]) try(ctx context.Context, line []Solver[Y]) []outcome[Y] {
	outcomes := make([]outcome[Y], len(line))
	if _, ok := line[0].(pathSolver[Y]); ok && e.data.Noise == nil { // plain fits refuse noise
		values := make([]float64, len(line))
		for v := range line {
			line[v].edit(func(s settings) { values[v] = *s.numbers[s.path] })
		}
		var o Options
		line[0].edit(func(s settings) { o = *s.options })
		results, err := finish(&o, func() ([][]heldOut[Y], error) {
			return e.fitPath(ctx, line[0].edit(func(s settings) { *s.options = o }), values)
		})
		if !errors.Is(err, errNoPath) {
			for v := range outcomes {
				if outcomes[v].err = err; err == nil {
					outcomes[v] = e.outcome(results[v])
				}
				outcomes[v].shared = true
			}
			return outcomes
		}
	}
	for v, s := range line {
		outcomes[v] = e.fitFolds(ctx, s)
	}
	return outcomes
}

// fitPath runs a pathSolver on the folds. They share its kernel values unless γ is left
// to its default, which each must then take from its own training rows.
func (e *experiment[Y]) fitPath(ctx context.Context, s Solver[Y], values []float64) ([][]heldOut[Y], error) {
	var k kernels.Kernel
	s.edit(func(s settings) { k = *s.kernel })
	if !lower.FollowsPoints(k) {
		return s.(pathSolver[Y]).fitPath(ctx, e.data, e.y, e.folds, values)
	}
	results := make([][]heldOut[Y], len(values))
	for _, fold := range e.folds {
		train, err := job.Copy(ctx, e.data, fold.Train)
		if err != nil {
			return nil, err
		}
		own, err := lower.Resolve(ctx, k, train.Set, train.Weights)
		if err != nil {
			return nil, errNoPath
		}
		part, err := s.edit(func(s settings) { *s.kernel = own }).(pathSolver[Y]).fitPath(ctx, e.data, e.y, []Fold{fold}, values)
		if err != nil {
			return nil, err
		}
		for v := range results {
			results[v] = append(results[v], part[v]...)
		}
	}
	return results, nil
}

func (e *experiment[Y]) fitFolds(ctx context.Context, s Solver[Y]) outcome[Y] {
	held := make([]heldOut[Y], len(e.folds))
	for f, fold := range e.folds {
		if err := ctx.Err(); err != nil {
			return outcome[Y]{err: err}
		}
		if _, held[f] = e.fitFold(ctx, s, fold); held[f].err != nil {
			break
		}
	}
	return e.outcome(held)
}

// fitFold returns the model of a fold's training rows, and what it predicts for the test rows.
func (e *experiment[Y]) fitFold(ctx context.Context, s Solver[Y], fold Fold) (m Predictor[Y], held heldOut[Y]) {
	train, err := job.Copy(ctx, e.data, fold.Train)
	if err != nil {
		return nil, heldOut[Y]{err: err}
	}
	y := points.Take(e.y, fold.Train)
	m, err = weighOnly(s, y, e.y).fit(ctx, train, y)
	if failed(err) {
		return m, heldOut[Y]{err: err}
	}
	held.converged = err == nil
	test, err := job.Copy(ctx, e.data, fold.Test)
	if held.err = err; err == nil {
		held.Predictions, held.err = PredictAll(ctx, m, test)
	}
	return m, held
}

// outcome returns that of the folds' results, which is the first of their errors if they have any.
func (e *experiment[Y]) outcome(held []heldOut[Y]) outcome[Y] {
	for f, h := range held {
		if h.err != nil {
			return outcome[Y]{err: fmt.Errorf("fitting %d of the %d rows, for a fold: %w", len(e.folds[f].Train), len(e.y), h.err)}
		}
	}
	return outcome[Y]{folds: held}
}

// weighOnly returns s without the weights of classes that are among all the labels
// but not among a fold's, which its Fit would take for a mistake.
func weighOnly[Y Target](s Solver[Y], fold, all []Y) Solver[Y] {
	return s.edit(func(s settings) {
		if s.classWeights != nil {
			*s.classWeights = maps.Clone(*s.classWeights)
			maps.DeleteFunc(*s.classWeights, func(label int, _ float64) bool {
				return !slices.Contains(fold, Y(label)) && slices.Contains(all, Y(label))
			})
		}
	})
}

// failed reports whether err is one that comes without a usable result.
func failed(err error) bool { return err != nil && !errors.Is(err, ErrNotConverged) }

func (e *experiment[Y]) score(rows []int, p Predictions[Y]) Scores {
	return score(points.Take(e.y, rows), p, points.Take(e.data.Weights, rows))
}

func (e *experiment[Y]) validation(o outcome[Y]) Validation[Y] {
	v := Validation[Y]{Rows: e.rows, Predictions: pool(o.folds, e.place)}
	v.Scores = e.score(e.rows, v.Predictions)
	v.Baseline = baseline(points.Take(e.y, e.rows), points.Take(e.data.Weights, e.rows))
	for f, fold := range e.folds {
		v.FoldScores = append(v.FoldScores, e.score(fold.Test, o.folds[f].Predictions))
	}
	return v
}
