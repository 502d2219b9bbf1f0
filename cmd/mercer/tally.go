package main

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

// tally scores a stream of answers in constant memory.
type tally struct {
	rows int

	filled, unseen int // cells

	labelled, foreign, right int            // rows with a label; with one the model lacks; with the predicted one
	counts                   map[string]int // of the labels that the model has

	targets           int
	squared, absolute float64 // sums of errors
	mean, variation   float64 // of the targets, by Welford's recurrence
	// Every 2^thinning-th target stands for them all in the baseline's absolute error, which needs their median.
	sample   []float64
	thinning int
}

func newTally(classes []string) *tally {
	t := &tally{counts: map[string]int{}}
	for _, class := range classes {
		t.counts[class] = 0
	}
	return t
}

func (t *tally) add(b *pipeline.Batch) {
	t.rows += len(b.Answers)
	t.filled += b.Filled
	t.unseen += b.Unseen
	for i, label := range b.Labels {
		if label == "" || len(t.counts) == 0 {
			continue
		}
		if t.labelled++; label == b.Answers[i].Label {
			t.right++
		}
		if _, known := t.counts[label]; known {
			t.counts[label]++
		} else {
			t.foreign++
		}
	}
	for i, y := range b.Targets {
		if math.IsNaN(y) {
			continue
		}
		t.keep(y)
		t.targets++
		miss, step := y-b.Answers[i].Value, y-t.mean
		t.squared += miss * miss
		t.absolute += math.Abs(miss)
		t.mean += step / float64(t.targets)
		t.variation += step * (y - t.mean)
	}
}

func (t *tally) keep(y float64) {
	const largest = 1 << 20
	if len(t.sample) == largest {
		for i := range largest / 2 {
			t.sample[i] = t.sample[2*i]
		}
		t.sample, t.thinning = t.sample[:largest/2], t.thinning+1
	}
	if t.targets%(1<<t.thinning) == 0 {
		t.sample = append(t.sample, y)
	}
}

// commonest returns how many rows always answering one class would get right.
func (t *tally) commonest() int { return slices.Max(append(slices.Collect(maps.Values(t.counts)), 0)) }

// scores is empty where the labels are all placeholders, as in a LIBSVM file of unknowns.
func (t *tally) scores() (r report) {
	if n := float64(t.labelled); t.labelled > t.foreign {
		r.addScore("accuracy", float64(t.right)/n, float64(t.commonest())/n)
	}
	if n := float64(t.targets); n > 0 {
		baseline, _ := solvers.Baseline(t.sample, nil) // finite targets cannot fail
		r.addScore("rmse", math.Sqrt(t.squared/n), math.Sqrt(t.variation/n))
		r.addScore("mae", t.absolute/n, baseline.MAE)
	}
	if t.variation > 0 {
		r.addScore("r2", 1-t.squared/t.variation, 0)
	}
	return r
}

// notes says what happened to the rows, and how a classifier did.
func (t *tally) notes() (notes []string) {
	add := func(n int, format string, args ...any) {
		if n > 0 {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	add(t.filled, "missing values filled from the training data: %d", t.filled)
	add(t.unseen, "values of a category that training never saw, which match none: %d", t.unseen)
	add(t.foreign, "rows whose label is not one of the model's classes: %d", t.foreign)
	add(t.labelled-t.foreign, "accuracy %.6g%% (%d of %d), beside a baseline of %.6g%% for a constant answer",
		100*float64(t.right)/float64(t.labelled), t.right, t.labelled, 100*float64(t.commonest())/float64(t.labelled))
	return notes
}

// tallies is a tally for each of a model's targets. The embedded one is the first's.
type tallies struct {
	*tally
	all     []*tally
	targets []string // if there are several
}

func newTallies(info pipeline.Info) tallies {
	t := tallies{targets: info.Targets}
	for range max(len(info.Targets), 1) {
		t.all = append(t.all, newTally(info.Classes))
	}
	t.tally = t.all[0]
	return t
}

func (t tallies) add(b *pipeline.Batch) {
	for k, one := range t.all {
		one.add(b.Target(k))
	}
}

func (t tallies) scores() report {
	if t.targets == nil {
		return t.tally.scores()
	}
	rows := make([]report, len(t.all))
	for k, one := range t.all {
		rows[k] = append(report{{"target", t.targets[k]}}, one.scores()...)
	}
	return report{{"targets", rows}}
}

func (t tallies) notes() []string {
	notes := t.tally.notes()
	for k, one := range t.all {
		if one.targets == 0 {
			continue
		}
		line := fmt.Sprintf("%s on %d rows", cell(one.scores()), one.targets)
		if t.targets != nil {
			line = cell(t.targets[k]) + ": " + line
		}
		notes = append(notes, line)
	}
	return notes
}
