package solvers

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/smo"
)

// trials runs the fits of a search, side by side on its threads and within its memory budget.
type trials[Y Target] struct {
	Search[Y]
	*experiment[Y]
	options      Options // with the shared threads
	atOnce       int     // lines of candidates
	share        int64   // of the budget, for each of those
	uncalibrated bool

	reporting   sync.Mutex
	done, total int
}

func (s Search[Y]) newTrials(e *experiment[Y], o Options, lines, total int) *trials[Y] {
	// What most solvers could use: a few n×n matrices, the points in their several forms, and buffers.
	const matrices, copies, buffers, mostJobs = 4, 16, 64 << 20, 128
	n, stored := float64(len(e.y)), 0.0
	if x, ok := e.data.Set.(points.Vectors); ok {
		stored = float64(points.Stored(x))
	}
	t := &trials[Y]{Search: s, experiment: e, options: o.shared(), total: total}
	t.atOnce, t.share = o.request().Divide(min(lines, mostJobs), 8*(matrices*n*n+copies*stored)+buffers)
	o.tell(Progress{Stage: "search", Total: total})
	return t
}

// try returns the outcome of each candidate of each line.
func (t *trials[Y]) try(ctx context.Context, lines [][]candidate) ([][]outcome[Y], error) {
	outcomes, err := t.predict(ctx, lines)
	for _, o := range slices.Concat(outcomes...) {
		for f := 0; f < len(o.folds) && o.err == nil && err == nil; f++ {
			err = t.decide(&o.folds[f])
		}
	}
	return outcomes, err
}

// predict is try before any threshold.
func (t *trials[Y]) predict(ctx context.Context, lines [][]candidate) ([][]outcome[Y], error) {
	candidates := len(slices.Concat(lines...))
	defer func() { t.done += candidates }()
	if t.Prepare == nil {
		return t.tryLines(ctx, t.experiment, t.Solver, lines, t.reporter(ctx, candidates, len(lines)))
	}
	outcomes, advance := make([][]outcome[Y], len(lines)), t.reporter(ctx, candidates, len(lines)*len(t.folds))
	for l, line := range lines {
		outcomes[l] = slices.Repeat([]outcome[Y]{{shared: true}}, len(line))
	}
	for _, fold := range t.folds { // in turn, since Prepare may use its memory again
		if err := t.tryFold(ctx, fold, lines, outcomes, advance); err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}

// tryFold prepares a fold, and adds it to the outcomes of the candidates that have not failed.
func (t *trials[Y]) tryFold(ctx context.Context, fold Fold, lines [][]candidate, outcomes [][]outcome[Y], advance func()) error {
	prepared, e, err := t.preparedFold(ctx, t.experiment, fold)
	if err != nil {
		return err
	}
	alive, left := make([][]int, len(lines)), make([][]candidate, len(lines))
	for l, line := range lines {
		alive[l] = slices.DeleteFunc(points.Range(0, len(line)), func(v int) bool { return outcomes[l][v].err != nil })
		left[l] = points.Take(line, alive[l])
	}
	parts, err := t.tryLines(ctx, e, prepared.Solver, left, advance)
	if err != nil {
		return err
	}
	for l := range parts {
		for k, part := range parts[l] {
			outcomes[l][alive[l][k]].add(part, prepared.Restore)
		}
	}
	return nil
}

// tryLines runs lines side by side, and then alone any that its share of the budget did not hold.
func (t *trials[Y]) tryLines(ctx context.Context, e *experiment[Y], base Solver[Y], lines [][]candidate, advance func()) ([][]outcome[Y], error) {
	whole := base.edit(func(s settings) {
		s.options.Progress, s.options.team, s.options.hurried = nil, t.options.team, t.total > 1
		if t.uncalibrated && s.probability != nil {
			*s.probability = false
		}
	})
	part := whole.edit(func(s settings) {
		if len(lines) > 1 {
			s.options.Memory = min(cmp.Or(s.options.Memory, t.share), t.share)
		}
	})
	ctx, stop := parallel.WithAbort(ctx)
	defer stop()
	outcomes := make([][]outcome[Y], len(lines))
	err := t.options.team.Try(ctx, len(lines), math.Inf(1), func(l int) (err error) {
		defer advance()
		outcomes[l], err = tryLine(ctx, e, part, lines[l])
		return err
	})
	for l := 0; l < len(lines) && len(lines) > 1 && err == nil; l++ {
		if slices.ContainsFunc(outcomes[l], func(o outcome[Y]) bool { return errors.Is(o.err, ErrMemory) }) {
			outcomes[l], err = tryLine(ctx, e, whole, lines[l])
		}
	}
	return outcomes, err
}

// tryAlone returns the outcome of a candidate with no limits but its own.
func (t *trials[Y]) tryAlone(ctx context.Context, c candidate, uncalibrated bool) (outcome[Y], error) {
	o := t.options
	o.Progress = nil
	alone := t.newTrials(t.experiment, o, 1, 1)
	alone.uncalibrated = uncalibrated
	outcomes, err := alone.try(ctx, [][]candidate{{c}})
	if err != nil {
		return outcome[Y]{}, err
	}
	return outcomes[0][0], nil
}

// persist gives their full time to the fits along ν that gave up early, where that could change
// the leader: just below it on its line, or anywhere if it has not converged.
func (t *trials[Y]) persist(ctx context.Context, lead *leader[Y], candidates []candidate, perLine int) error {
	for i := len(candidates) - 1; i >= 0; i-- {
		trial, nextLeads := &lead.trials[i], i+1 == lead.index && lead.index%perLine > 0
		if gaveUp := errors.Is(trial.Err, smo.ErrGaveUp) || errors.Is(trial.Err, ErrNotConverged); !gaveUp || lead.converged() && !nextLeads {
			continue
		}
		o, err := t.tryAlone(ctx, candidates[i], t.uncalibrated)
		if err != nil {
			return err
		}
		if o.err == nil || i != lead.index {
			trial.record(t.experiment, o, lead.metric)
			lead.consider(i, o)
			t.observe(i, o)
		}
		if errors.Is(o.err, smo.ErrNoMargin) { // nor has any smaller ν
			i -= i % perLine
		}
	}
	return nil
}

// add takes the outcome for one more fold. restore may be nil.
func (o *outcome[Y]) add(part outcome[Y], restore func(*Predictions[Y])) {
	if o.shared = o.shared && part.shared; o.err != nil {
		return
	}
	if o.err = part.err; o.err == nil && restore != nil {
		restore(&part.folds[0].Predictions)
	}
	o.folds = append(o.folds, part.folds...)
}

func tryLine[Y Target](ctx context.Context, e *experiment[Y], base Solver[Y], line []candidate) ([]outcome[Y], error) {
	if len(line) == 0 {
		return nil, nil
	}
	solvers := make([]Solver[Y], len(line))
	for v, c := range line {
		var err error
		if solvers[v], err = configure(base, c); err != nil {
			return nil, err
		}
	}
	outcomes := e.try(ctx, solvers)
	return outcomes, ctx.Err()
}

// reporter returns what to call as each of the jobs ends that try this many candidates between them.
func (t *trials[Y]) reporter(ctx context.Context, candidates, jobs int) func() {
	ended := 0
	return func() {
		t.reporting.Lock()
		defer t.reporting.Unlock()
		if ended++; ctx.Err() == nil {
			t.options.tell(Progress{Stage: "search", Done: t.done + candidates*ended/jobs, Total: t.total})
		}
	}
}
