package solvers

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/smo"
)

// trials runs the fits of a search that fall to this rank, side by side on its threads and within its memory budget.
type trials[Y Target] struct {
	Search[Y]
	*experiment[Y]
	site
	options      Options // with the shared threads
	atOnce       int     // units
	share        int64   // of the budget, for each of those
	uncalibrated bool

	calling     sync.Mutex // the caller's Progress or Restore
	done, total int
}

func (s Search[Y]) newTrials(at site, e *experiment[Y], o Options, lines, total int) *trials[Y] {
	// What most solvers could use: a few n×n matrices, the points in their several forms, and buffers.
	const matrices, copies, buffers, mostJobs = 4, 16, 64 << 20, 128
	n, stored := float64(len(e.y)), 0.0
	if x, ok := e.data.Set.(points.Vectors); ok {
		stored = float64(points.Stored(x))
	}
	t := &trials[Y]{Search: s, experiment: e, site: at, options: o.shared(), total: total}
	t.atOnce, t.share = o.request().Divide(min(lines, mostJobs), 8*(matrices*n*n+copies*stored)+buffers)
	o.tell(Progress{Stage: "search", Total: total})
	return t
}

// roundBytes bounds the predictions of a round that ranks share. Tests lower it.
var roundBytes = 64 << 20

// linesPerRound returns how many lines of this many candidates to try before they are scored. Ranks wait for
// each other at the end of a round, so theirs are long, and do not depend on any machine's memory.
func (t *trials[Y]) linesPerRound(candidates int) int {
	if t.ranks == nil {
		return t.atOnce
	}
	columns := 2 // a value and its deviation
	if labels, ok := any(t.y).([]int); ok {
		columns = 1 + 2*len(points.Tally(labels))
	}
	return max(roundBytes/8/columns/len(t.rows)/candidates, (t.ranks.Size()-1)/len(t.folds)+1)
}

// try returns the outcome of each candidate of each line. It is collective.
func (t *trials[Y]) try(ctx context.Context, lines [][]candidate) ([]outcome[Y], error) {
	r := newRound[Y](t.site, lines, len(t.folds))
	if err := r.resume(); err != nil {
		return nil, err
	}
	if err := t.tryOwn(ctx, r); err != nil {
		return nil, err
	}
	if err := r.gather(); err != nil {
		return nil, err
	}
	outcomes := slices.Concat(r.outcomes...)
	for _, o := range outcomes {
		for f := 0; f < len(o.folds) && o.err == nil; f++ {
			if err := t.decide(&o.folds[f]); err != nil {
				return nil, err
			}
		}
	}
	return outcomes, nil
}

// tryOwn fits this rank's part of what a round has left.
func (t *trials[Y]) tryOwn(ctx context.Context, r *round[Y]) error {
	shares := make([]sharing, len(r.lines))
	for l := 0; l < len(shares) && t.Prepare == nil; l++ {
		if shares[l] = shareKernelValues; t.site != (site{}) { // otherwise nothing is gained by parting any folds
			s, _ := configure(t.forTrials(t.Solver), r.lines[l][0]) // which the search has checked
			shares[l] = t.sharing(s)
		}
	}
	units, candidates := t.unitsOf(t.ranks.Rank(), t.ranks.Size(), r.left(), shares), len(r.lines)*len(r.lines[0])
	advance := t.reporter(ctx, candidates, max(len(units), 1))
	defer func() { t.done += candidates }()
	if len(units) == 0 {
		advance()
		return nil
	}
	if t.Prepare == nil {
		return t.tryUnits(ctx, r, units, Prepared[Y]{Solver: t.Solver}, t.only, advance)
	}
	byFold := make([][]unit, len(t.folds))
	for _, u := range units {
		byFold[u.folds[0]] = append(byFold[u.folds[0]], u)
	}
	for f, units := range byFold { // in turn, since Prepare may use its memory again
		if units == nil {
			continue
		}
		prepared, e, err := t.preparedFold(ctx, t.experiment, t.folds[f])
		if err != nil {
			return err
		}
		if err := t.tryUnits(ctx, r, units, prepared, func([]int) *experiment[Y] { return e }, advance); err != nil {
			return err
		}
	}
	return nil
}

// forTrials returns s as the search's many fits take it.
func (t *trials[Y]) forTrials(s Solver[Y]) Solver[Y] {
	return s.edit(func(s settings) {
		s.options.Progress, s.options.team, s.options.hurried = nil, t.options.team, t.total > 1
		if t.uncalibrated && s.probability != nil {
			*s.probability = false
		}
	})
}

// tryUnits runs units side by side, and then alone any that its share of the budget did not hold. on returns the experiment of a unit's folds.
func (t *trials[Y]) tryUnits(ctx context.Context, r *round[Y], units []unit, p Prepared[Y], on func(folds []int) *experiment[Y], advance func()) error {
	whole, sideBySide := t.forTrials(p.Solver), min(len(units), t.atOnce) > 1
	part := whole.edit(func(s settings) {
		if sideBySide {
			s.options.Memory = min(cmp.Or(s.options.Memory, t.share), t.share)
		}
	})
	ctx, stop := parallel.WithAbort(ctx)
	defer stop()
	outcomes := make([][]outcome[Y], len(units))
	try := func(i int, s Solver[Y]) (err error) {
		if outcomes[i], err = r.try(ctx, on(units[i].folds), s, units[i]); err != nil {
			return err
		}
		t.restore(outcomes[i], p.Restore)
		return r.save(units[i], outcomes[i])
	}
	err := t.options.team.AtMost(t.atOnce).Try(ctx, len(units), math.Inf(1), func(i int) error {
		defer advance()
		return try(i, part)
	})
	for i := 0; i < len(units) && err == nil; i++ {
		if sideBySide && slices.ContainsFunc(outcomes[i], func(o outcome[Y]) bool { return errors.Is(o.err, ErrMemory) && !o.inherited }) {
			err = try(i, whole)
		}
		r.addOwn(units[i], outcomes[i])
	}
	return err
}

// try returns a unit's outcome for each candidate of its line. One that is known to have failed on an earlier fold is not fitted.
func (r *round[Y]) try(ctx context.Context, e *experiment[Y], base Solver[Y], u unit) ([]outcome[Y], error) {
	var (
		outcomes = make([]outcome[Y], len(r.lines[u.line]))
		alive    []int
		solvers  []Solver[Y]
	)
	for v, c := range r.lines[u.line] {
		if r.failedAt[u.line][v] < u.folds[0] {
			outcomes[v] = outcome[Y]{err: r.outcomes[u.line][v].err, shared: true, inherited: true}
			continue
		}
		s, err := configure(base, c)
		if err != nil {
			return nil, err
		}
		alive, solvers = append(alive, v), append(solvers, s)
	}
	if alive != nil {
		for k, o := range e.try(ctx, solvers) {
			outcomes[alive[k]] = o
		}
	}
	return outcomes, ctx.Err()
}

// restore applies a prepared fold's Restore, which may be nil, to its outcomes.
func (t *trials[Y]) restore(outcomes []outcome[Y], restore func(*Predictions[Y])) {
	t.calling.Lock()
	defer t.calling.Unlock()
	for _, o := range outcomes {
		if o.err == nil && restore != nil {
			restore(&o.folds[0].Predictions)
		}
	}
}

// scores returns those of each outcome that has predictions. It is collective: each rank scores some, so that all compare the same numbers.
func (t *trials[Y]) scores(outcomes []outcome[Y]) ([]Scores, error) {
	lo, hi := t.ranks.Share(len(outcomes))
	own := make([]Scores, hi-lo)
	t.options.team.Ranges(len(own), 1, math.Inf(1), func(i, _ int) {
		if o := outcomes[lo+i]; o.err == nil {
			own[i] = t.score(t.rows, pool(o.folds, t.place))
		}
	})
	return cluster.ConcatAny(t.ranks, own)
}

// tryAlone returns the outcome of a candidate with no limits but its own. It is collective.
func (t *trials[Y]) tryAlone(ctx context.Context, at site, c candidate, uncalibrated bool) (outcome[Y], error) {
	o := t.options
	o.Progress = nil
	alone := t.newTrials(at, t.experiment, o, 1, 1)
	alone.uncalibrated = uncalibrated
	outcomes, err := alone.try(ctx, [][]candidate{{c}})
	if err != nil {
		return outcome[Y]{}, err
	}
	return outcomes[0], nil
}

// persist gives their full time to the fits along ν that gave up early, where that could change
// the leader: just below it on its line, or anywhere if it has not converged.
func (t *trials[Y]) persist(ctx context.Context, lead *leader[Y], candidates []candidate, perLine int) error {
	for i := len(candidates) - 1; i >= 0; i-- {
		trial, nextLeads := &lead.trials[i], i+1 == lead.index && lead.index%perLine > 0
		if gaveUp := errors.Is(trial.Err, smo.ErrGaveUp) || errors.Is(trial.Err, ErrNotConverged); !gaveUp || lead.converged() && !nextLeads {
			continue
		}
		o, err := t.tryAlone(ctx, t.step("again"), candidates[i], t.uncalibrated)
		if err != nil {
			return err
		}
		if o.err == nil || i != lead.index {
			scores, err := t.scores([]outcome[Y]{o})
			if err != nil {
				return err
			}
			trial.record(o, scores[0], lead.metric)
			lead.consider(i, o)
			t.observe(i, o)
		}
		if errors.Is(o.err, smo.ErrNoMargin) { // nor has any smaller ν
			i -= i % perLine
		}
	}
	return nil
}

// reporter returns what to call as each of the jobs ends that try this many candidates between them.
// Of several ranks, each takes its own jobs to stand for all.
func (t *trials[Y]) reporter(ctx context.Context, candidates, jobs int) func() {
	ended := 0
	return func() {
		t.calling.Lock()
		defer t.calling.Unlock()
		if ended++; ctx.Err() == nil {
			t.options.tell(Progress{Stage: "search", Done: t.done + candidates*ended/jobs, Total: t.total})
		}
	}
}
