package gp

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

// Observations are what a process is conditioned on.
type Observations struct {
	X        points.Set
	Y        *points.Dense // a row for each target, less the prior mean, with no gaps between rows
	OwnNoise []float64     // of each point, or nil
	Offsets  []float64     // the constant in each target's prior mean
}

// Len returns the number of points.
func (o Observations) Len() int { return o.Y.Cols }

// Noise returns each point's variance, given the one that they share.
func (o Observations) Noise(shared float64) []float64 {
	noise := make([]float64, o.Len())
	copy(noise, o.OwnNoise)
	floats.AddConst(shared, noise)
	return noise
}

// MeanSquare returns that of the targets.
func (o Observations) MeanSquare() float64 {
	return floats.Dot(o.Y.Data, o.Y.Data) / float64(len(o.Y.Data))
}

// Subset returns the given rows, which ascend. It shares o's memory if they are all.
func (o Observations) Subset(ctx context.Context, rows []int) (_ Observations, err error) {
	if len(rows) == o.Len() {
		return o, nil
	}
	y := points.NewDense(o.Y.Rows, len(rows))
	for t := range y.Rows {
		copy(y.Row(t), points.Take(o.Y.Row(t), rows))
	}
	o.Y, o.OwnNoise = y, points.Take(o.OwnNoise, rows)
	o.X, err = job.Copy(ctx, o.X, rows)
	return o, err
}

// WithoutCopies keeps one row of each point whose rows all have the same targets, if nearly all repeated rows are of such points.
//
// Those rows were copied, not measured again. Taken as measurements they would prove that there is no noise, and the likelihood would
// rise without end towards a function with a spike at each point. Where more rows disagree, as ratings and counts do, equal ones are chance.
func (o Observations) WithoutCopies(ctx context.Context) (Observations, error) {
	keys, err := points.Keys(ctx, o.X, 0)
	if err != nil {
		return o, err
	}
	firsts, disagree := make(map[uint64]int, len(keys)), map[uint64]bool{}
	if err := points.Walk(ctx, o.X, len(keys), func(i int) {
		if first, seen := firsts[keys[i]]; !seen {
			firsts[keys[i]] = i
		} else if !o.sameTargets(i, first) {
			disagree[keys[i]] = true
		}
	}); err != nil || len(firsts) == len(keys) {
		return o, err
	}
	kept := slices.DeleteFunc(points.Range(0, len(keys)), func(i int) bool { return firsts[keys[i]] != i && !disagree[keys[i]] })
	// The share of the repeats that may disagree. Where points seldom recur, few can do so by chance.
	slips := 0.02
	if 2*len(firsts) > len(keys) {
		slips = 0.2
	}
	if float64(len(kept)-len(firsts)) > slips*float64(len(keys)-len(firsts)) {
		return o, nil
	}
	return o.Subset(ctx, kept)
}

// Constant reports whether every target is the same at all points.
func (o Observations) Constant() bool {
	for i := range o.Len() {
		if !o.sameTargets(i, 0) {
			return false
		}
	}
	return true
}

func (o Observations) sameTargets(i, j int) bool {
	for t := range o.Y.Rows {
		if o.Y.Row(t)[i] != o.Y.Row(t)[j] {
			return false
		}
	}
	return true
}
