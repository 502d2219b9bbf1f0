package svm

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/solvers/internal/smo"
)

// ledger is what one rank has of a fit's tasks, and keeps in a file of its own. It knows a task
// by its place in the fit, which depends neither on the ranks nor on the budget.
type ledger struct {
	store *checkpoint.Store // may be nil
	rank  int

	mu sync.Mutex
	ledgerState
}

type ledgerState struct {
	Files    int // in rank 0's: how many ranks may have written one, over all runs
	Finished map[int]Result
	UnderWay map[int]smo.Snapshot
}

// earlier is what the runs before this one left.
type earlier struct {
	Finished []int // whose results are in rank 0's ledger
	UnderWay map[int]smo.Snapshot
}

func fileOf(rank int) string { return fmt.Sprint("svm-", rank) }

// openLedger starts a rank's ledger. Rank 0's takes over what it finds in every rank's file. It is collective.
func openLedger(g *cluster.Group, store *checkpoint.Store) (*ledger, earlier, error) {
	l := &ledger{store: store, rank: g.Rank(), ledgerState: ledgerState{1, map[int]Result{}, map[int]smo.Snapshot{}}}
	if store == nil {
		return l, earlier{}, nil
	}
	for r := 0; l.rank == 0 && r < l.Files; r++ {
		var saved ledgerState
		if _, err := store.Load(fileOf(r), &saved); err != nil {
			return nil, earlier{}, err
		}
		l.merge(saved)
	}
	if l.rank == 0 && g.Size() > 1 { // before the others overwrite theirs
		l.Files = max(l.Files, g.Size())
		if err := l.save(); err != nil {
			return nil, earlier{}, err
		}
	}
	found, err := cluster.First(g, earlier{slices.Collect(maps.Keys(l.Finished)), maps.Clone(l.UnderWay)})
	return l, found, err
}

// merge keeps, for each task, the further of what l and other have.
func (l *ledger) merge(other ledgerState) {
	l.Files = max(l.Files, other.Files)
	maps.Copy(l.Finished, other.Finished)
	for task, s := range other.UnderWay {
		if own, ok := l.UnderWay[task]; !ok || s.Iterations >= own.Iterations {
			l.UnderWay[task] = s
		}
	}
	maps.DeleteFunc(l.UnderWay, func(task int, _ smo.Snapshot) bool {
		_, finished := l.Finished[task]
		return finished
	})
}

func (l *ledger) save() error { return l.store.Save(fileOf(l.rank), l.ledgerState) }

// change edits the state, and saves it if that is due. It may be called from any goroutine.
func (l *ledger) change(edit func()) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if edit(); l.store.Due() {
		return l.save()
	}
	return nil
}

func (l *ledger) finish(task int, r Result) error {
	return l.change(func() {
		l.Finished[task] = r
		delete(l.UnderWay, task)
	})
}

// gather gives l every rank's results, which rank 0 saves. It is collective.
func (l *ledger) gather(g *cluster.Group) error {
	all, err := cluster.Gather(g, l.Finished)
	if err != nil || g == nil {
		return err
	}
	for _, finished := range all {
		l.merge(ledgerState{Finished: finished})
	}
	if l.rank > 0 {
		return nil
	}
	return l.save()
}

// journal implements [smo.Journal] for one task.
type journal struct {
	*ledger
	task int
}

func (j journal) Due() bool { return j.store.Due() }

func (j journal) Record(s smo.Snapshot) error { return j.change(func() { j.UnderWay[j.task] = s }) }
