package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// Folds says how to split the rows. By default they are dealt at random, by the
// recipe's seed, with each class spread evenly or else each of its Groups kept whole.
// Without groups, rows with identical features share a fold, as in [solvers.DistinctFolds].
type Folds struct {
	Count int // 5 by default
	// TimeOrdered tests each run of rows on a model of those before it, so that
	// the first run is never tested.
	TimeOrdered bool
}

// Validation is how a recipe did on rows that it was not fitted to.
type Validation struct {
	// Scores are those of all the held-out answers together. Their PerClass have
	// the place in Classes here as their Label.
	Scores     solvers.Scores
	FoldScores []solvers.Scores
	// Chosen has the settings that each fold chose from its own training rows, by their flags, or is nil if they chose none.
	Chosen []map[string]float64
	// Baseline is the best that a constant answer scores on the same rows.
	Baseline solvers.Scores
	// Copies is how many rows repeat an earlier one, and so were put in its fold.
	Copies  int
	Classes []string
	// Rows are those tested, counted from 0 in the file, and ascending.
	Rows []int
	// Files has the file of each of Rows, for a folder of images.
	Files []string
	// Answers has one for each of Rows, with whatever details come free, and no Filled or
	// Unseen. Truth has the file's own Label or Value.
	Answers, Truth []Answer
}

// Search says what [Problem.Tune] tries.
type Search struct {
	// Grid adds to the default grid, or replaces parts of it. That one covers the
	// solver's C, ν or λ and the kernel's γ or length scale, where the recipe leaves
	// them unset. Length scales and periods here are in the file's units, and the
	// features are then centred but not scaled.
	Grid   solvers.Grid
	Metric solvers.Metric // accuracy or RMSE by default
	Folds  Folds
}

// Trial is one combination of settings and how it did.
type Trial struct {
	Settings map[string]float64 // by their names in the grid
	Score    float64            // by the search's metric; NaN if it failed
	Err      error              // why it failed, or [solvers.ErrNotConverged]
}

// Tuning is what a search found. The best of many trials is partly the luckiest,
// so its scores are a little better than new data will give.
type Tuning struct {
	Model      *Model // with the best settings, fitted to all the rows
	Metric     solvers.Metric
	Best       Trial
	Trials     []Trial
	Validation Validation // of Best
}

// CrossValidate scores the recipe as it is. Each fold learns its own encoding and
// scaling. If a fit does not converge, the result comes with [solvers.ErrNotConverged].
func (p *Problem) CrossValidate(ctx context.Context, folds Folds) (*Validation, error) {
	t, err := p.search(ctx, Search{Folds: folds}, false)
	if t == nil {
		return nil, err
	}
	return &t.Validation, err
}

// Tune cross-validates every combination of a grid's values, and fits the best
// to all the rows. If that did not converge, it comes with [solvers.ErrNotConverged].
func (p *Problem) Tune(ctx context.Context, s Search) (*Tuning, error) { return p.search(ctx, s, true) }

func (p *Problem) search(ctx context.Context, s Search, tune bool) (*Tuning, error) {
	switch solver := p.recipe.Solver; {
	case solver.classifies():
		return search(ctx, p, s, tune, p.labels)
	case solver.regresses():
		return search(ctx, p, s, tune, p.targets)
	}
	return nil, fmt.Errorf("%s has no target to score its answers against", p.recipe.Solver)
}

func search[Y solvers.Target](ctx context.Context, p *Problem, s Search, tune bool, y []Y) (*Tuning, error) {
	folds, copies, err := split(p, s.Folds, y)
	if err != nil {
		return nil, err
	}
	own := *p
	p, own.folds = &own, folds
	// Only a prepared problem has the kernel that the grid's names refer to.
	whole, err := p.prepare(ctx, nil, false)
	keepUnits := err == nil && p.variesLengths(whole, s.Grid)
	if keepUnits {
		whole, err = p.prepare(ctx, nil, true)
	}
	if err != nil {
		return nil, err
	}
	if err := p.checkGrid(whole, s.Grid); err != nil {
		return nil, err
	}
	inner := solvers.Search[Y]{Solver: whole.solver.(solvers.Solver[Y]), Folds: folds, Metric: s.Metric}
	var chosen []map[string]float64
	if p.recipe.AutoLambda && !tune {
		chosen = make([]map[string]float64, len(folds))
		inner.Prepare = func(train []int) (solvers.Prepared[Y], error) {
			settled, err := p.withChosenLambda(ctx, train)
			if err != nil {
				return solvers.Prepared[Y]{}, err
			}
			chosen[slices.IndexFunc(folds, func(f solvers.Fold) bool { return slices.Equal(f.Train, train) })] = map[string]float64{"lambda": *settled.recipe.Lambda}
			return prepared[Y](ctx, settled, train, false)
		}
	} else if p.learnsFromRows() {
		inner.Prepare = func(train []int) (solvers.Prepared[Y], error) { return prepared[Y](ctx, p, train, keepUnits) }
	}
	run, g := inner.Run, grid{}
	if tune {
		g = p.grid(whole, s.Grid)
		inner.Grid, inner.Kernels = g.values, g.kernels
		run = inner.Fit
	}
	result, err := run(ctx, whole.x, y)
	if err = p.explain(err); result == nil {
		return nil, err
	}

	t := &Tuning{Metric: result.Metric, Validation: validation(p, result.Validation)}
	t.Validation.Copies, t.Validation.Chosen = copies, chosen
	for i, trial := range result.Trials {
		t.Trials = append(t.Trials, Trial{g.describe(trial.Settings, i, len(result.Trials)), result.Metric.Of(trial.Scores), p.explain(trial.Err)})
		// Equal trials are in the order that the search prefers.
		isBest := t.Trials[i].Score == result.Metric.Of(result.Best.Scores) && (trial.Err == nil) == (result.Best.Err == nil)
		if isBest && t.Best.Settings == nil {
			t.Best = t.Trials[i]
		}
	}
	if tune {
		for name, value := range t.Best.Settings {
			if _, ok := whole.settings[name]; ok {
				whole.settings[name] = value
			}
		}
		t.Model = p.model(whole, result.Model)
	}
	return t, err
}

// learnsFromRows reports whether the points depend on which rows train. If not,
// folds can share their kernel values.
func (p *Problem) learnsFromRows() bool {
	return p.centres() || p.recipe.AutoLambda || p.recipe.Scale != None && (p.in.set == nil || p.layout.width > 0) ||
		p.in.set == nil && (p.in.categories != nil || slices.ContainsFunc(p.in.numbers.Data, math.IsNaN))
}

func prepared[Y solvers.Target](ctx context.Context, p *Problem, train []int, keepUnits bool) (solvers.Prepared[Y], error) {
	s, err := p.prepare(ctx, train, keepUnits)
	if err != nil {
		return solvers.Prepared[Y]{}, err
	}
	out := solvers.Prepared[Y]{X: s.x, Solver: s.solver.(solvers.Solver[Y])}
	if regression, ok := any(&out).(*solvers.Prepared[float64]); ok {
		regression.Y = s.targets
		regression.Restore = func(p *solvers.Predictions[float64]) { floats.AddConst(s.encoder.offset, p.Values) }
	}
	return out, nil
}

// split returns the folds, and how many rows went with an identical one.
func split[Y solvers.Target](p *Problem, f Folds, y []Y) (folds []solvers.Fold, copies int, err error) {
	const defaultFolds = 5
	k, seed := cmp.Or(f.Count, defaultFolds), p.recipe.Options.Seed
	switch {
	case f.TimeOrdered && p.groups != nil:
		err = badSetting("groups", "folds can follow groups (--groups) or time (--time-ordered), not both")
	case f.TimeOrdered:
		folds, err = solvers.TimeFolds(len(p.rows), k)
	case p.groups != nil:
		folds, err = solvers.GroupFolds(p.groups, k, seed)
	default:
		var x points.Set
		if x, err = (&encoder{features: learnFeatures(p.layout, p.in, p.weightsOf(nil))}).expand(p.in, nil); err == nil {
			_, different := points.Twins(x)
			copies = len(y) - different
			folds, err = solvers.DistinctFolds(x, y, k, seed)
		}
	}
	return folds, copies, err
}

func validation[Y solvers.Target](p *Problem, v solvers.Validation[Y]) Validation {
	n := len(v.Rows)
	out := Validation{
		Scores: v.Scores, FoldScores: v.FoldScores, Baseline: v.Baseline, Classes: slices.Clone(p.classes.words),
		Rows: points.Take(p.rows, v.Rows), Answers: make([]Answer, n), Truth: make([]Answer, n),
	}
	out.Files = points.Take(p.files, out.Rows)
	switch held := any(v.Predictions).(type) {
	case solvers.Predictions[int]:
		codes, _ := p.classes.codes()
		if len(held.Classes) != len(codes) { // some class was never trained on, so the columns would not be those of Classes
			held.Decision, held.Probabilities = nil, nil
		}
		setLabels(out.Answers, held, p.classes, codes)
		setLabels(out.Truth, solvers.Predictions[int]{Values: points.Take(p.labels, v.Rows)}, p.classes, codes)
		for _, scores := range append([]solvers.Scores{v.Scores}, v.FoldScores...) {
			for c := range scores.PerClass {
				scores.PerClass[c].Label, _ = slices.BinarySearch(codes, scores.PerClass[c].Label)
			}
		}
	case solvers.Predictions[float64]:
		for i, row := range v.Rows {
			out.Answers[i].Value, out.Truth[i].Value = held.Values[i], p.targets[row]
			if held.Std != nil {
				out.Answers[i].StdY = held.Std[i]
			}
		}
	}
	return out
}
