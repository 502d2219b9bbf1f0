package svm

import (
	"cmp"
	"context"
	"iter"

	"github.com/mercer-go/mercer/solvers/internal/smo"
)

// Fit is [Trainer.Run] at one value, shared among the trainer's ranks and resumed from its store. Every rank
// uses every task's result. It goes through tasks several times, and a trainer can take only one such call.
func (t *Trainer) Fit(ctx context.Context, tasks iter.Seq[Task], value float64) error {
	if t.ranks == nil && t.store == nil {
		return t.Run(ctx, tasks, value)
	}
	l, found, err := openLedger(t.ranks, t.store)
	if err != nil {
		return err
	}
	var variables []int
	for task := range tasks {
		variables = append(variables, task.Variables)
	}
	for _, i := range found.Finished {
		variables[i] = 0
	}
	owners := deal(variables, t.ranks.Size(), !t.linear)
	t.announce(owners, found)

	// tasksOf yields those that one owner has, with the ledger in place of their Use.
	tasksOf := func(owner int) iter.Seq[Task] {
		return func(yield func(Task) bool) {
			for i, task := range numbered(tasks) {
				if owners[i] == owner && !yield(l.track(i, task, found, owner != everyRank || l.rank == 0)) {
					return
				}
			}
		}
	}
	// The divided problems come first, while all ranks are still in one precision.
	divide := func(ctx context.Context, one []smo.Problem) ([]smo.Machine, error) {
		return t.solver.SolveDivided(ctx, one[0])
	}
	for task := range tasksOf(everyRank) {
		if err = t.runWave(ctx, []Task{task}, []float64{value}, divide); err != nil {
			break
		}
	}
	if err == nil {
		err = t.Run(ctx, tasksOf(l.rank), value)
	}
	if err := cmp.Or(err, l.save()); err != nil { // even after a cancellation, so as to lose the least
		return err
	}
	if err := l.gather(t.ranks); err != nil {
		return err
	}
	return t.useAll(ctx, tasks, l.Finished)
}

func numbered(tasks iter.Seq[Task]) iter.Seq2[int, Task] {
	return func(yield func(int, Task) bool) {
		i := 0
		for task := range tasks {
			if !yield(i, task) {
				return
			}
			i++
		}
	}
}

// track returns the i-th task, started from where an earlier run left it. If it is this rank's to record, l gets its snapshots and its result.
func (l *ledger) track(i int, task Task, found earlier, record bool) Task {
	state := task.State
	task.State = func(value float64) (smo.Problem, error) {
		p, err := state(value)
		if s, ok := found.UnderWay[i]; ok {
			p.Resume(s)
		}
		if record && l.store != nil {
			p.RecordIn(journal{l, i})
		}
		return p, err
	}
	task.Use = func(_ int, r Result) error {
		if !record {
			return nil
		}
		return l.finish(i, r)
	}
	return task
}

// announce notes how the tasks are shared, and has progress count only those in which this rank takes part.
func (t *Trainer) announce(owners []int, found earlier) {
	count := map[int]int{}
	for _, owner := range owners {
		count[owner]++
	}
	t.solved, t.total = count[noRank], count[noRank]+count[everyRank]+count[t.ranks.Rank()]
	if len(found.Finished)+len(found.UnderWay) > 0 {
		t.Job.Note("the checkpoint had %d of %d problems solved, and %d under way", len(found.Finished), len(owners), len(found.UnderWay))
	}
	switch dealt := len(owners) - count[noRank] - count[everyRank]; {
	case t.ranks == nil:
	case len(owners) == 1 && count[everyRank] == 1:
		t.Job.Note("the problem's variables were divided among them")
	case len(owners) == 1 && dealt == 1 && t.linear:
		t.Job.Note("rank 0 solved the problem alone, since that of a linear kernel is not divided")
	case len(owners) == 1 && dealt == 1:
		t.Job.Note("rank 0 solved the problem alone, since it has too few variables to gain from dividing")
	case len(owners) > count[noRank]:
		t.Job.Note("of %d problems, %d were divided among them and %d dealt out whole", len(owners), count[everyRank], dealt)
	}
}

// useAll passes each task its result, and makes the trainer's totals those of all.
func (t *Trainer) useAll(ctx context.Context, tasks iter.Seq[Task], results map[int]Result) error {
	t.Outcome = Outcome{Converged: true}
	used := 0
	return t.inWaves(ctx, tasks, func(wave []Task) error {
		first := used
		used += len(wave)
		return t.use(ctx, wave, 0, func(i int) (Result, error) { return results[first+i], nil })
	})
}
