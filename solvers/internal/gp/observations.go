package gp

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

// Observations are what a process is conditioned on.
type Observations struct {
	X        points.Set
	Y        *points.Dense // a row for each target, less the prior mean, with no gaps between rows
	OwnNoise []float64     // of each point, or nil
	Offsets  []float64     // the constant in each target's prior mean

	// Ranks have the other points, which are Elsewhere in number. Methods that speak of all the points are then collective.
	Ranks     *cluster.Group
	Elsewhere int
	// Store, if not nil, keeps the sums of a pass over the points for inducing points. A subset has none.
	Store *checkpoint.Store
}

// Len returns the number of this rank's points.
func (o Observations) Len() int { return o.Y.Cols }

// Total returns the number of all the points.
func (o Observations) Total() int { return o.Len() + o.Elsewhere }

// Noise returns each point's variance, given the one that they share.
func (o Observations) Noise(shared float64) []float64 {
	noise := make([]float64, o.Len())
	copy(noise, o.OwnNoise)
	floats.AddConst(shared, noise)
	return noise
}

// MeanSquare returns that of all the targets.
func (o Observations) MeanSquare() (float64, error) {
	sum, err := o.Ranks.Total(floats.Dot(o.Y.Data, o.Y.Data))
	return sum / float64(o.Y.Rows*o.Total()), err
}

// Subset returns the rows that each rank gives, which ascend. It shares o's memory if they are all.
func (o Observations) Subset(ctx context.Context, rows []int) (_ Observations, err error) {
	share, err := o.Ranks.Rows(len(rows))
	if o.Elsewhere, o.Store = share.Len-len(rows), nil; err != nil || len(rows) == o.Len() {
		return o, err
	}
	y := points.NewDense(o.Y.Rows, len(rows))
	for t := range y.Rows {
		copy(y.Row(t), points.Take(o.Y.Row(t), rows))
	}
	o.Y, o.OwnNoise = y, points.Take(o.OwnNoise, rows)
	o.X, err = job.Copy(ctx, o.X, rows)
	return o, err
}

// Gather returns some ascending rows, which are numbered among those of all the ranks. Each rank gets them all, as its own.
func (o Observations) Gather(ctx context.Context, rows []int) (Observations, error) {
	share, err := o.Ranks.Rows(o.Len())
	if err != nil {
		return o, err
	}
	if o, err = o.Subset(ctx, share.Own(rows)); err != nil || o.Ranks == nil {
		return o, err
	}
	all := Observations{Offsets: o.Offsets}
	if all.X, err = cluster.ConcatPoints(o.Ranks, o.X); err != nil {
		return o, err
	}
	all.Y, err = cluster.ConcatColumns(o.Ranks, o.Y, o.Total())
	if o.OwnNoise != nil && err == nil {
		all.OwnNoise, err = cluster.Concat(o.Ranks, o.OwnNoise)
	}
	return all, err
}

// Constant reports whether every target is the same at all points.
func (o Observations) Constant() (bool, error) {
	constant := true
	for t := range o.Y.Rows {
		low, high, err := o.Ranks.Extremes(o.Y.Row(t))
		if err != nil {
			return false, err
		}
		constant = constant && low == high
	}
	return constant, nil
}
