package solvers

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/mercer-go/mercer/internal/points"
)

// trials runs the fits of a search, side by side on its threads and within its memory budget.
type trials[Y Target] struct {
	Search[Y]
	*experiment[Y]
	options      Options // with the shared threads, and one job's part of the budget
	atOnce       int     // jobs, each of which is a line of candidates on all folds or on one
	uncalibrated bool

	reporting   sync.Mutex
	done, total int
}

func (s Search[Y]) newTrials(e *experiment[Y], o Options, lines, total int) *trials[Y] {
	// What any solver could use: a few n×n matrices, the points in their several forms, and buffers.
	const matrices, copies, buffers, mostJobs = 4, 16, 64 << 20, 128
	n, stored := float64(len(e.y)), 0.0
	if x, ok := e.data.Set.(points.Vectors); ok {
		stored = float64(points.Stored(x))
	}
	if s.Prepare != nil {
		lines *= len(e.folds)
	}
	t := &trials[Y]{Search: s, experiment: e, options: o.shared(), total: total}
	t.atOnce, t.options.Memory = o.request().Divide(min(lines, mostJobs), 8*(matrices*n*n+copies*stored)+buffers)
	o.tell(Progress{Stage: "search", Total: total})
	return t
}

// try returns the outcome of each candidate of each line.
func (t *trials[Y]) try(ctx context.Context, lines [][]candidate) ([][]outcome[Y], error) {
	outcomes, candidates := make([][]outcome[Y], len(lines)), len(slices.Concat(lines...))
	defer func() { t.done += candidates }()
	if t.Prepare == nil {
		advance := t.reporter(ctx, candidates, len(lines))
		return outcomes, t.options.team.Try(ctx, len(lines), math.Inf(1), func(l int) (err error) {
			defer advance()
			outcomes[l], err = t.tryLine(ctx, t.experiment, t.Solver, lines[l])
			return err
		})
	}
	for l, line := range lines {
		outcomes[l] = slices.Repeat([]outcome[Y]{{shared: true}}, len(line))
	}
	// The first fold goes alone, so that the others can pass over the candidates that fail on it.
	groups := append([][]Fold{t.folds[:1]}, slices.Collect(slices.Chunk(t.folds[1:], t.atOnce/len(lines)))...)
	advance := t.reporter(ctx, candidates, len(lines)*len(t.folds))
	for _, folds := range groups {
		if err := t.tryFolds(ctx, folds, lines, outcomes, advance); err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}

// tryFolds prepares some folds, and adds them to the outcomes of the candidates that have not failed.
func (t *trials[Y]) tryFolds(ctx context.Context, folds []Fold, lines [][]candidate, outcomes [][]outcome[Y], advance func()) (err error) {
	prepared, experiments := make([]Prepared[Y], len(folds)), make([]*experiment[Y], len(folds))
	for f, fold := range folds {
		if prepared[f], err = t.prepared(t.data, t.y, fold.Train); err != nil {
			return err
		}
		if experiments[f], err = newExperiment(prepared[f].X, prepared[f].Y, []Fold{fold}, 0); err != nil {
			return err
		}
	}
	alive, parts := make([][]int, len(lines)), make([][]outcome[Y], len(folds)*len(lines))
	for l, line := range lines {
		alive[l] = slices.DeleteFunc(points.Range(0, len(line)), func(v int) bool { return outcomes[l][v].err != nil })
	}
	err = t.options.team.Try(ctx, len(parts), math.Inf(1), func(job int) (err error) {
		defer advance()
		if f, l := job/len(lines), job%len(lines); len(alive[l]) > 0 {
			parts[job], err = t.tryLine(ctx, experiments[f], prepared[f].Solver, points.Take(lines[l], alive[l]))
		}
		return err
	})
	for job := 0; job < len(parts) && err == nil; job++ {
		f, l := job/len(lines), job%len(lines)
		for k, part := range parts[job] {
			outcomes[l][alive[l][k]].add(part, prepared[f].Restore)
		}
	}
	return err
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

func (t *trials[Y]) tryLine(ctx context.Context, e *experiment[Y], base Solver[Y], line []candidate) ([]outcome[Y], error) {
	base = base.edit(func(s settings) {
		if s.options.Progress, s.options.team, s.options.hurried = nil, t.options.team, t.total > 1; t.atOnce > 1 {
			s.options.Memory = t.options.Memory
		}
		if t.uncalibrated && s.probability != nil {
			*s.probability = false
		}
	})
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
