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

// WithoutCopies drops the rows that repeat an earlier row's point and targets, if most repeats of a point do.
//
// Such rows were copied, not measured again. Taken as measurements they would prove that there is
// no noise, and the likelihood would rise without end towards a function with a spike at each point.
func (o Observations) WithoutCopies(ctx context.Context) (Observations, error) {
	keys, err := points.Keys(ctx, o.X, 0)
	if err != nil {
		return o, err
	}
	seen, repeats := make(map[uint64][]int, len(keys)), 0 // the rows kept at each point
	var kept []int
	err = points.Walk(ctx, o.X, len(keys), func(i int) {
		const compared = 64 // earlier rows at a point, to keep the time linear
		earlier := seen[keys[i]]
		repeats += min(len(earlier), 1)
		if !slices.ContainsFunc(earlier[:min(len(earlier), compared)], func(j int) bool { return o.sameTargets(i, j) }) {
			seen[keys[i]], kept = append(earlier, i), append(kept, i)
		}
	})
	if err != nil || 2*(len(keys)-len(kept)) <= repeats {
		return o, err
	}
	return o.Subset(ctx, kept)
}

func (o Observations) sameTargets(i, j int) bool {
	for t := range o.Y.Rows {
		if o.Y.Row(t)[i] != o.Y.Row(t)[j] {
			return false
		}
	}
	return true
}
