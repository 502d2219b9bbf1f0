package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// Search cross-validates a solver with every combination of some settings, and
// picks the best. Y is int for a classifier and float64 for a regressor.
// Solvers that can do so share kernel values between folds and along C or λ. Where the
// memory budget allows, several settings are tried at once.
//
// With [Options.Cluster], settings and folds are dealt out among the ranks, and all get the same result. Folds
// then number the rows of all the ranks. With [Options.Checkpoint], their predictions are saved as they are made.
type Search[Y Target] struct {
	// Solver holds the settings that do not vary. Its Options apply to every
	// fit, and its Progress counts the combinations tried.
	Solver Solver[Y]
	Grid   Grid
	// Kernels, if any, are each tried in place of the solver's.
	Kernels []kernels.Kernel
	// Folds are as for [CrossValidate].
	Folds []Fold
	// Metric is accuracy or RMSE by default.
	Metric Metric
	// Threshold, if not nil, gives the labels that each trial of two classes is
	// scored by. The result's Model does not hold it: see [Threshold.Apply].
	Threshold *Threshold
	// Prepare, if not nil, is for steps such as scaling that must learn from a
	// fold's training rows alone. It may be called more than once for a fold, and
	// what it returns is used only until the next call. A rank prepares only the folds that it fits, and a resumed
	// search those that are left, so it must not use the cluster. A checkpoint cannot tell that it has changed.
	Prepare func(train []int) (Prepared[Y], error)
	// Observe, if not nil, is for scores of your own. It is given each trial that has scores, by its place
	// in the result's Trials, with its predictions for each fold's test rows. Calls come one at a time,
	// and a trial that is run again comes again. It must not change the predictions. Every rank is given every trial.
	Observe func(trial int, folds []Predictions[Y])
}

// Prepared is a search's problem as one fold sees it. A nil field changes nothing.
type Prepared[Y Target] struct {
	// X and Y have every row, whether trained on or not.
	X dataset.Points
	Y []Y
	// Solver takes the place of the search's, before the grid's values are set. Its Cluster and Checkpoint are ignored.
	Solver Solver[Y]
	// Restore puts predictions of Y back in the units of the search's targets.
	Restore func(*Predictions[Y])
}

// Trial is one combination of settings and how it did.
type Trial[Y Target] struct {
	Solver   Solver[Y]          // the search's, with these settings and no Cluster or Checkpoint
	Settings map[string]float64 // by their names in the grid
	Scores   Scores
	// Err is why there are no scores, or is [ErrNotConverged] if they come from
	// a fit that stopped short.
	Err error
	// Shared says that its fits took the fast path that shares work between trials.
	Shared bool
}

// SearchResult is what a search found. The best of many trials is partly the
// luckiest, so its scores are a little better than new data will give: see [Nested].
type SearchResult[Y Target] struct {
	// Trials go by kernel and then by ascending values, with C, ν or λ varying fastest.
	Trials []Trial[Y]
	// Best is the first of the trials with the best score, preferring those that converged.
	Best   Trial[Y]
	Metric Metric
	// Validation is that of Best. Where only Best is calibrated, it alone has probabilities
	// and the most probable classes, and every trial's scores are those of Predict.
	Validation Validation[Y]
	// Model is Best fitted to all rows, as Prepare gives them. Run leaves it nil.
	Model Predictor[Y]
}

// Fit runs the search, and fits the best settings to all the rows.
func (s Search[Y]) Fit(ctx context.Context, x dataset.Points, y []Y) (*SearchResult[Y], error) {
	return enterSearch(ctx, s, false, x, y, func(ctx context.Context, s Search[Y], at site, x dataset.Points, y []Y) (*SearchResult[Y], error) {
		result, best, unconverged := s.run(ctx, at, x, y)
		if failed(unconverged) {
			return nil, unconverged
		}
		whole, err := s.prepared(x, y, points.Range(0, len(y)))
		if err != nil {
			return nil, err
		}
		ctx, solver, err := finalFit(ctx, at, whole.Solver, best)
		if err != nil {
			return nil, err
		}
		if result.Model, err = solver.fit(ctx, whole.X, whole.Y); failed(err) {
			return nil, err
		}
		return result, errors.Join(unconverged, err)
	})
}

// Run runs the search without the final fit. A trial that fails is passed over,
// and it is an error only if all do. If none converges, the result comes with [ErrNotConverged].
func (s Search[Y]) Run(ctx context.Context, x dataset.Points, y []Y) (*SearchResult[Y], error) {
	return enterSearch(ctx, s, false, x, y, func(ctx context.Context, s Search[Y], at site, x dataset.Points, y []Y) (*SearchResult[Y], error) {
		result, _, err := s.run(ctx, at, x, y)
		return result, err
	})
}

var errNoSolver = errors.New("the solver is nil: set one, such as solvers.SVC{...}")

func (s Search[Y]) run(ctx context.Context, at site, x dataset.Points, y []Y) (*SearchResult[Y], candidate, error) {
	var (
		options    Options
		path       string
		calibrates bool
	)
	s.Solver.edit(func(s settings) {
		options, path, calibrates = *s.options, s.path, s.probability != nil && *s.probability
	})
	metric, err := metricFor[Y](s.Metric)
	if err != nil {
		return nil, candidate{}, err
	}
	e, err := newExperiment(ctx, x, y, s.Folds, options.Seed)
	if err != nil {
		return nil, candidate{}, err
	}
	lines, err := s.Grid.lines(s.Kernels, path)
	if err != nil {
		return nil, candidate{}, err
	}
	result := &SearchResult[Y]{Metric: metric}
	for _, line := range lines {
		for _, c := range line {
			solver, err := configure(s.Solver, c)
			if err != nil {
				return nil, candidate{}, err
			}
			result.Trials = append(result.Trials, Trial[Y]{Solver: solver, Settings: c.values, Scores: noScores()})
		}
	}

	trials := s.newTrials(at, e, options, len(lines), len(result.Trials))
	trials.uncalibrated = calibrates && len(result.Trials) > 1 && !usesProbabilities(metric, y) && (s.Threshold == nil || !s.Threshold.Probability)
	candidates, lead := slices.Concat(lines...), leader[Y]{trials: result.Trials, metric: metric, index: -1}
	for lines := range slices.Chunk(lines, trials.linesPerRound(len(lines[0]))) {
		outcomes, err := trials.try(ctx, lines)
		if err != nil {
			return nil, candidate{}, err
		}
		scores, err := trials.scores(outcomes)
		if err != nil {
			return nil, candidate{}, err
		}
		for v, o := range outcomes {
			i := lines[0][0].trial + v
			result.Trials[i].record(o, scores[v], metric)
			lead.consider(i, o)
			s.observe(i, o)
		}
	}
	if path == "nu" && len(candidates) > 1 {
		if err := trials.persist(ctx, &lead, candidates, len(lines[0])); err != nil {
			return nil, candidate{}, err
		}
	}
	if lead.index < 0 {
		return nil, candidate{}, result.Trials[0].Err
	}
	if trials.uncalibrated {
		if lead.outcome, err = trials.tryAlone(ctx, at.step("calibrated"), candidates[lead.index], false); cmp.Or(err, lead.outcome.err) != nil {
			return nil, candidate{}, cmp.Or(err, lead.outcome.err)
		}
	}
	result.Best, result.Validation = result.Trials[lead.index], e.validation(lead.outcome)
	return result, candidates[lead.index], result.Best.Err
}

// usesProbabilities reports whether a metric is computed from probabilities where a model of y has them.
func usesProbabilities[Y Target](metric Metric, y []Y) bool {
	ranks := metric == ByAUC || metric == ByAveragePrecision
	return metric == ByLogLoss || ranks && len(points.Tally(y)) > 2
}

// decide gives held-out predictions the labels of the search's threshold, if it has one.
func (s Search[Y]) decide(held *heldOut[Y]) (err error) {
	if s.Threshold == nil {
		return nil
	}
	p, ok := any(&held.Predictions).(*Predictions[int])
	if !ok {
		return badSetting("threshold", "a threshold decides between two classes, and a regression has none")
	}
	*p, err = s.Threshold.Apply(*p)
	return err
}

func (s Search[Y]) observe(trial int, o outcome[Y]) {
	if s.Observe == nil || o.err != nil {
		return
	}
	folds := make([]Predictions[Y], len(o.folds))
	for f, held := range o.folds {
		folds[f] = held.Predictions
	}
	s.Observe(trial, folds)
}

// leader is the best of the trials so far.
type leader[Y Target] struct {
	trials  []Trial[Y]
	metric  Metric
	index   int // or −1 while all have failed
	outcome outcome[Y]
}

func (l *leader[Y]) converged() bool { return l.index >= 0 && l.trials[l.index].Err == nil }

// consider takes the outcome of trial i, once that is recorded. The first among equals leads.
func (l *leader[Y]) consider(i int, o outcome[Y]) {
	switch t := &l.trials[i]; {
	case failed(t.Err):
	case l.index < 0, t.beats(l.trials[l.index], l.metric), i <= l.index && !l.trials[l.index].beats(*t, l.metric):
		l.index, l.outcome = i, o
	}
}

func (t *Trial[Y]) record(o outcome[Y], scores Scores, metric Metric) {
	if t.Err, t.Shared = o.err, o.shared; t.Err != nil {
		return
	}
	t.Scores = scores
	t.Err = cmp.Or(metric.missingFrom(t.Scores), o.unconverged())
}

func (t *Trial[Y]) beats(other Trial[Y], metric Metric) bool {
	if (t.Err == nil) != (other.Err == nil) {
		return t.Err == nil
	}
	return metric.merit(t.Scores) > metric.merit(other.Scores)
}

// prepared returns the problem for these training rows, with X, Y and Solver set.
func (s Search[Y]) prepared(x dataset.Points, y []Y, train []int) (p Prepared[Y], err error) {
	if s.Prepare != nil {
		if p, err = s.Prepare(train); err != nil {
			return p, err
		}
	}
	if p.X == nil {
		p.X = x
	}
	if p.Y == nil {
		p.Y = y
	}
	if isNil(p.Solver) {
		p.Solver = s.Solver
	}
	p.Solver = sitedAt(site{}, p.Solver)
	if len(p.Y) != len(y) {
		return p, fmt.Errorf("%d rows were prepared out of %d: return every row, in order", len(p.Y), len(y))
	}
	return p, nil
}

// preparedFold returns the problem for one fold of e, and the experiment of that fold alone.
func (s Search[Y]) preparedFold(ctx context.Context, e *experiment[Y], fold Fold) (Prepared[Y], *experiment[Y], error) {
	p, err := s.prepared(e.data, e.y, fold.Train)
	if err != nil {
		return p, nil, err
	}
	alone, err := newExperiment(ctx, p.X, p.Y, []Fold{fold}, 0)
	return p, alone, err
}
