package pipeline

import (
	"context"
	"fmt"

	"github.com/mercer-go/mercer/solvers"
)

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
	// Targets names several targets, and PerTarget has the validation of each. The scores above are then the first's.
	Targets   []string
	PerTarget []Validation
}

// Search says what [Problem.Tune] tries.
type Search struct {
	// Grid adds to the default grid, or replaces parts of it. That one covers the
	// solver's C, ν or λ and the kernel's γ or length scale, where the recipe leaves
	// them unset. Length scales and periods here are in the file's units, and the
	// features that they act on are then centred but not scaled.
	Grid solvers.Grid
	// Metric is accuracy or RMSE by default. Where the recipe's threshold is to be
	// tuned, it is average precision for F1, and otherwise AUC.
	Metric solvers.Metric
	Folds  Folds

	// Either of these asks for [Tuning.Test]. Their rows are chosen as those of Folds are.
	//
	// Holdout is a share of the rows, such as 0.2, that neither the search nor its model sees.
	// OuterFolds is a number of folds, in each of which the whole search is run once more.
	Holdout    float64
	OuterFolds int
}

// Trial is one combination of settings and how it did.
type Trial struct {
	Settings map[string]float64 // by their names in the grid
	Score    float64            // by the search's metric; NaN if it failed
	Err      error              // why it failed, or [solvers.ErrNotConverged]
}

// Tuning is what a search found. The best of many trials is partly the luckiest,
// so its scores are a little better than new data will give. Those of Test are not.
type Tuning struct {
	Model      *Model // with the best settings, fitted to all the rows but a Holdout
	Metric     solvers.Metric
	Best       Trial
	Trials     []Trial
	Validation Validation // of Best, before any threshold is tuned on it
	// Test is how the search did on rows that had no part in it, or nil if it had no Holdout or OuterFolds.
	Test *Validation
}

// CrossValidate scores the recipe as it is. Each fold learns its own encoding and scaling, and any
// λ or threshold that is to be chosen. If a fit does not converge, the result comes with [solvers.ErrNotConverged].
func (p *Problem) CrossValidate(ctx context.Context, folds Folds) (*Validation, error) {
	return resumable(ctx, p, "cv", Search{Folds: folds}, func(ctx context.Context) (*Validation, error) {
		all, err := p.whole(ctx)
		if err != nil {
			return nil, err
		}
		return all.crossValidate(ctx, folds)
	})
}

func (p *Problem) crossValidate(ctx context.Context, folds Folds) (*Validation, error) {
	switch solver := p.recipe.Solver; {
	case solver.classifies():
		return crossValidate(ctx, p, p.labels, folds)
	case len(p.furtherTargets) > 0:
		return p.crossValidateSeveral(ctx, folds)
	case solver.regresses():
		return crossValidate(ctx, p, p.targets, folds)
	}
	return nil, p.errNoTarget()
}

// Tune cross-validates every combination of a grid's values, and fits the
// best. If that did not converge, it comes with [solvers.ErrNotConverged].
func (p *Problem) Tune(ctx context.Context, s Search) (*Tuning, error) {
	return resumable(ctx, p, "tune", s, func(ctx context.Context) (*Tuning, error) {
		all, err := p.whole(ctx)
		if err != nil {
			return nil, err
		}
		return all.tune(ctx, s)
	})
}

func (p *Problem) tune(ctx context.Context, s Search) (*Tuning, error) {
	switch solver := p.recipe.Solver; {
	case solver.classifies():
		return tune(ctx, p, p.labels, s)
	case len(p.furtherTargets) > 0:
		return nil, badSetting("target", "%w", p.layout.refuseSeveral("tune"))
	case p.recipe.LogTarget && (s.Metric == solvers.ByCoverage || s.Metric == solvers.ByLogLoss):
		inLogs := *p
		inLogs.scoresLogs = true
		return tune(ctx, &inLogs, logsOf(p.targets), s)
	case solver.regresses():
		return tune(ctx, p, p.targets, s)
	}
	return nil, p.errNoTarget()
}

func (p *Problem) errNoTarget() error {
	return fmt.Errorf("%s has no target to score its answers against", p.recipe.Solver)
}
