package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/mercer-go/mercer/pipeline"
)

// tally scores a stream of answers in constant memory.
type tally struct {
	classes []string
	rows    int

	filled, unseen int // cells

	labelled, foreign, right int // rows with a label; with one the model lacks; with the predicted one

	targets           int
	squared, absolute float64 // sums of errors
	mean, variation   float64 // of the targets, by Welford's recurrence
}

func (t *tally) add(b *pipeline.Batch) {
	t.rows += len(b.Answers)
	t.filled += b.Filled
	t.unseen += b.Unseen
	for i, label := range b.Labels {
		if label == "" || t.classes == nil {
			continue
		}
		if t.labelled++; label == b.Answers[i].Label {
			t.right++
		} else if !slices.Contains(t.classes, label) {
			t.foreign++
		}
	}
	for i, y := range b.Targets {
		if math.IsNaN(y) {
			continue
		}
		t.targets++
		miss, step := y-b.Answers[i].Value, y-t.mean
		t.squared += miss * miss
		t.absolute += math.Abs(miss)
		t.mean += step / float64(t.targets)
		t.variation += step * (y - t.mean)
	}
}

// scores is empty where the labels are all placeholders, as in a LIBSVM file of unknowns.
func (t *tally) scores() (r report) {
	if t.labelled > t.foreign {
		r.add("accuracy", float64(t.right)/float64(t.labelled))
	}
	if n := float64(t.targets); n > 0 {
		r.add("rmse", math.Sqrt(t.squared/n))
		r.add("mae", t.absolute/n)
	}
	if t.variation > 0 {
		r.add("r2", 1-t.squared/t.variation)
	}
	return r
}

func (t *tally) notes() (notes []string) {
	add := func(n int, format string, args ...any) {
		if n > 0 {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	add(t.filled, "missing values filled from the training data: %d", t.filled)
	add(t.unseen, "values of a category that training never saw, which match none: %d", t.unseen)
	add(t.foreign, "rows whose label is not one of the model's classes: %d", t.foreign)
	add(t.labelled-t.foreign, "accuracy %.6g%% (%d of %d)", 100*float64(t.right)/float64(t.labelled), t.right, t.labelled)
	add(t.targets, "%s on %d rows", cell(t.scores()), t.targets)
	return notes
}
