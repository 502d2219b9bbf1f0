package hyper

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/kernels"
)

// journal keeps a search's evaluations in a checkpoint. The search resumes by running again from its start:
// given the same answers it asks the same questions, and so costs nothing until it passes the last that was saved.
type journal struct {
	store *checkpoint.Store
	name  string

	mu      sync.Mutex
	entries []entry
	unused  []entry // those of an earlier run that this one has yet to ask for
}

// entry is one evaluation.
type entry struct {
	Stage    int
	Values   []float64 // as valuesOf returns them
	Score    Score
	Gradient []float64 // nil if only the score was asked for
}

// sameValue is how far apart a hyperparameter may be in two runs of a search, as a share
// of it. Its start follows sums over the data, whose rounding depends on the number of ranks.
const sameValue = 1e-9

// openJournal returns the journal of a search with these stages. Their sizes name it, since a smaller budget draws other samples.
func openJournal(store *checkpoint.Store, stages []Stage) (*journal, error) {
	j := &journal{store: store, name: "likelihoods"}
	for _, stage := range stages {
		j.name += fmt.Sprint("-", stage.survey.count)
	}
	_, err := store.Load(j.name, &j.entries)
	j.unused = slices.Clone(j.entries)
	return j, err
}

// answer returns the saved entry for a question, or else completes it by evaluate and records it.
func (j *journal) answer(question entry, withGradient bool, evaluate func(*entry) error) (entry, error) {
	if saved, ok := j.take(question, withGradient); ok {
		return saved, nil
	}
	if err := evaluate(&question); err != nil {
		return question, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.entries = append(j.entries, question); !j.store.Due() {
		return question, nil
	}
	return question, j.save()
}

func (j *journal) take(question entry, withGradient bool) (entry, bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	i := slices.IndexFunc(j.unused, func(e entry) bool {
		return e.Stage == question.Stage && (e.Gradient != nil) == withGradient &&
			floats.EqualFunc(e.Values, question.Values, func(a, b float64) bool { return scalar.EqualWithinRel(a, b, sameValue) })
	})
	if i < 0 {
		return entry{}, false
	}
	saved := j.unused[i]
	copy(j.unused[1:], j.unused[:i]) // since it is nearly always among the first
	j.unused = j.unused[1:]
	return saved, true
}

func (j *journal) save() error { return j.store.Save(j.name, j.entries) }

// journaled is the evidence of a stage, seen through a journal.
type journaled struct {
	Evidence
	journal *journal
	stage   int
}

func (e journaled) Score(ctx context.Context, k kernels.Kernel, noise float64) (Score, error) {
	found, err := e.journal.answer(entry{Stage: e.stage, Values: valuesOf(k, noise)}, false, func(found *entry) (err error) {
		found.Score, err = e.Evidence.Score(ctx, k, noise)
		return err
	})
	return found.Score, err
}

func (e journaled) Path() Gradient {
	path := e.Evidence.Path()
	return func(ctx context.Context, k kernels.Kernel, noise float64) (float64, []float64, error) {
		found, err := e.journal.answer(entry{Stage: e.stage, Values: valuesOf(k, noise)}, true, func(found *entry) (err error) {
			found.Score.Value, found.Gradient, err = path(ctx, k, noise)
			return err
		})
		return found.Score.Value, found.Gradient, err
	}
}
