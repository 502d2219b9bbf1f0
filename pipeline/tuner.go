package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// tuner runs the searches of package solvers on a problem with targets of type Y.
type tuner[Y solvers.Target] struct {
	*Problem // a copy, which lists the folds
	split    splitter[Y]
	outer    []solvers.Fold
	inner    []solvers.Fold // of the last outer fold that was searched, with the rows numbered as the problem's
	copies   int            // of earlier rows; counted only where a Validation will report them

	whole  *stage
	given  solvers.Grid
	grid   grid // of all the rows; empty for cross-validation
	tunes  bool
	search solvers.Search[Y]
}

// newTuner sets up the search. Unless it tunes, that has the recipe as its only trial.
func newTuner[Y solvers.Target](ctx context.Context, p *Problem, y []Y, s Search, tunes bool) (t *tuner[Y], err error) {
	t = &tuner[Y]{Problem: new(*p), given: s.Grid, tunes: tunes}
	if t.split, err = newSplitter(ctx, p, s.Folds, y); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	folds, err := t.split.folds(ctx, t.split.Count)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	if t.outer, err = t.split.outer(ctx, s); err != nil {
		return nil, err
	}
	t.folds = append([]solvers.Fold{{}}, folds...)
	// Only a prepared problem has the kernel that the grid's names refer to.
	t.whole, err = t.prepare(ctx, nil)
	if err != nil {
		return nil, err
	}
	if t.gridUnits = t.unitsOf(t.whole, s.Grid); t.gridUnits != nil {
		if t.whole, err = t.prepare(ctx, nil); err != nil {
			return nil, err
		}
	}
	t.search = solvers.Search[Y]{Solver: t.whole.solver.(solvers.Solver[Y]), Folds: folds, Metric: s.Metric, Threshold: p.recipe.givenThreshold()}
	if t.learnsFromRows() {
		t.search.Prepare = t.preparer(ctx)
	}
	if tunes {
		if t.grid, err = t.defaultGrid(ctx, t.whole, s.Grid); err != nil {
			return nil, err
		}
		t.search.Grid, t.search.Kernels, t.search.Metric = t.grid.values, t.grid.kernels, cmp.Or(s.Metric, p.recipe.defaultMetric())
	}
	return t, t.checkGrid(t.whole, s.Grid)
}

// defaultMetric returns "" for the usual one. Where the threshold is still to be
// tuned, settings are compared by how they rank the rows, which does not depend on it.
func (r Recipe) defaultMetric() solvers.Metric {
	switch {
	case !r.tunesThreshold():
		return ""
	case r.Threshold.Metric == solvers.ByF1:
		return solvers.ByAveragePrecision
	}
	return solvers.ByAUC
}

// learnsFromRows reports whether the points depend on which rows train. If not,
// folds can share their kernel values.
func (p *Problem) learnsFromRows() bool {
	return p.centres() || p.recipe.LogTarget || p.recipe.AutoLambda || p.recipe.Scale != None && (p.in.set == nil || p.layout.width > 0) ||
		p.in.set == nil && (p.in.categories != nil || slices.ContainsFunc(p.in.numbers.Data, math.IsNaN))
}

func (t *tuner[Y]) preparer(ctx context.Context) func(train []int) (solvers.Prepared[Y], error) {
	return func(train []int) (solvers.Prepared[Y], error) { return prepared[Y](ctx, t.Problem, train) }
}

func prepared[Y solvers.Target](ctx context.Context, p *Problem, train []int) (solvers.Prepared[Y], error) {
	s, err := p.prepare(ctx, train)
	if err != nil {
		return solvers.Prepared[Y]{}, err
	}
	out := solvers.Prepared[Y]{X: s.x, Solver: s.solver.(solvers.Solver[Y])}
	if regression, ok := any(&out).(*solvers.Prepared[float64]); ok {
		regression.Y = s.targets
		back := s.encoder.target
		back.log = back.log && !p.scoresLogs
		regression.Restore = func(held *solvers.Predictions[float64]) { // which leaves deviations as those of the logs
			for i, z := range held.Values {
				held.Values[i] = back.value(z)
			}
		}
	}
	return out, nil
}

func crossValidate[Y solvers.Target](ctx context.Context, p *Problem, y []Y, folds Folds) (*Validation, error) {
	t, err := newTuner(ctx, p, y, Search{Folds: folds}, false)
	if err == nil {
		t.copies, err = t.split.copies(ctx)
	}
	if err != nil {
		return nil, err
	}
	if p.recipe.tunesThreshold() {
		t.outer = t.search.Folds
		v, _, err := t.nest(ctx)
		return v, err
	}
	var chosen []map[string]float64
	if p.recipe.AutoLambda { // a search keeps no fold's model to ask afterwards
		lambdas, err := dealFolds(ctx, t.Problem, t.search.Folds, (*Problem).chooseLambda)
		if err != nil {
			return nil, t.explain(err)
		}
		for _, lambda := range lambdas {
			chosen = append(chosen, map[string]float64{"lambda": lambda})
		}
		t.search.Prepare = func(train []int) (solvers.Prepared[Y], error) {
			f := slices.IndexFunc(t.search.Folds, func(f solvers.Fold) bool { return slices.Equal(f.Train, train) })
			settled := *t.Problem
			settled.recipe.AutoLambda, settled.recipe.Lambda = false, &lambdas[f]
			return prepared[Y](ctx, &settled, train)
		}
	}
	result, err := t.search.Run(ctx, t.whole.scored, y)
	if result == nil {
		return nil, t.explain(err)
	}
	v := t.validation(result.Validation, t.search.Folds)
	v.Chosen = chosen
	return &v, err
}

func tune[Y solvers.Target](ctx context.Context, p *Problem, y []Y, s Search) (*Tuning, error) {
	t, err := newTuner(ctx, p, y, s, true)
	if err == nil {
		t.copies, err = t.split.copies(ctx)
	}
	if err != nil {
		return nil, err
	}
	var (
		test        *Validation
		searches    []*solvers.SearchResult[Y]
		unconverged error
	)
	if s.Holdout != 0 {
		if err := t.checkTrained(t.outer[0].Train); err != nil {
			return nil, err
		}
	}
	if t.outer != nil {
		if test, searches, unconverged = t.nest(ctx); test == nil {
			return nil, unconverged
		}
	}
	result, fitted, folds := (*solvers.SearchResult[Y])(nil), t.whole, t.search.Folds
	if s.Holdout != 0 {
		result, folds = searches[0], t.inner
		fitted, err = t.prepare(ctx, t.outer[0].Train)
	} else {
		result, err = t.search.Fit(ctx, t.whole.scored, y)
	}
	if unconverged = cmp.Or(err, unconverged); failed(err) {
		return nil, t.explain(err)
	}
	threshold, err := t.threshold(result)
	if err != nil {
		return nil, err
	}
	tuning := &Tuning{Metric: result.Metric, Validation: t.validation(result.Validation, folds), Test: test}
	tuning.Trials, tuning.Best = t.trials(result)
	for name, value := range tuning.Best.Settings {
		if _, ok := fitted.settings[name]; ok {
			fitted.settings[name] = value
		}
	}
	tuning.Model = t.model(fitted, result.Model, threshold)
	return tuning, unconverged
}

// checkTrained refuses a holdout that has the whole of a class, which the model could then never answer.
func (t *tuner[Y]) checkTrained(train []int) error {
	codes, _ := t.classes.codes()
	trained := points.Take(t.labels, train)
	for k, code := range codes {
		if !slices.Contains(trained, code) {
			return fmt.Errorf("every row of the class %q is held out (--holdout), so the model could not learn it: hold out others (--seed), or use --outer-folds", t.classes.words[k])
		}
	}
	return nil
}

// nest runs the whole search within each outer fold's training rows, and scores it on the others.
func (t *tuner[Y]) nest(ctx context.Context) (*Validation, []*solvers.SearchResult[Y], error) {
	caller := t
	t = new(*t)
	t.Problem = new(*t.Problem) // whose folds become those of the outer fold in hand
	n := solvers.Nested[Y]{Search: t.search}
	n.Search.Folds = t.outer
	n.Inner = func(train []int) ([]solvers.Fold, error) {
		folds, err := t.split.within(ctx, train)
		t.folds = []solvers.Fold{{Train: train}}
		for _, f := range folds {
			t.folds = append(t.folds, solvers.Fold{Train: points.Take(train, f.Train), Test: points.Take(train, f.Test)})
		}
		caller.inner = t.folds[1:]
		return folds, err
	}
	// A regression's defaults follow the spread of its targets, and ν the sizes of the classes.
	if t.learnsFromRows() || t.targets != nil || t.recipe.Solver == NuSVC {
		n.Search.Prepare = t.preparer(ctx)
	}
	if t.tunes {
		n.Grid = func(train []int) (solvers.Grid, error) {
			s, err := t.prepare(ctx, train)
			if err != nil {
				return nil, err
			}
			g, err := t.defaultGrid(ctx, s, t.given)
			return g.values, err
		}
	}
	var chosen []map[string]float64
	n.Adjust = func(inner *solvers.SearchResult[Y], held solvers.Predictions[Y]) (solvers.Predictions[Y], error) {
		_, best := t.trials(inner)
		settings := maps.Clone(best.Settings)
		if chosen = append(chosen, settings); t.recipe.AutoLambda {
			settings["lambda"] = lambdaOf(inner.Model)
		}
		if !t.recipe.tunesThreshold() {
			return held, nil
		}
		threshold, err := t.threshold(inner)
		if labels := any(&held).(*solvers.Predictions[int]); err == nil {
			settings["threshold"] = threshold.Value
			*labels, err = threshold.Apply(*labels)
		}
		return held, err
	}
	result, err := n.Run(ctx, t.whole.scored, t.split.y)
	if result == nil {
		return nil, nil, t.explain(err)
	}
	v := t.validation(result.Validation, t.outer)
	v.Chosen = chosen
	return &v, result.Searches, err
}

// threshold returns the one, if any, for the model that a search ends in.
func (t *tuner[Y]) threshold(result *solvers.SearchResult[Y]) (*solvers.Threshold, error) {
	if !t.recipe.tunesThreshold() {
		return t.search.Threshold, nil
	}
	return t.tuneThreshold(any(result.Validation).(solvers.Validation[int]))
}

func (t *tuner[Y]) trials(result *solvers.SearchResult[Y]) (all []Trial, best Trial) {
	shift := 0.0
	if rows := result.Validation.Rows; t.scoresLogs && result.Metric == solvers.ByLogLoss { // p(y) = p(log y)/y
		shift = stat.Mean(logsOf(points.Take(t.targets, rows)), points.Take(t.weights, rows))
	}
	for i, trial := range result.Trials {
		all = append(all, Trial{t.grid.describe(trial.Settings, i, len(result.Trials)), result.Metric.Of(trial.Scores) + shift, t.explain(trial.Err)})
		// Equal trials are in the order that the search prefers.
		isBest := result.Metric.Of(trial.Scores) == result.Metric.Of(result.Best.Scores) && (trial.Err == nil) == (result.Best.Err == nil)
		if isBest && best.Settings == nil {
			best = all[i]
		}
	}
	return all, best
}
