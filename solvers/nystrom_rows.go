package solvers

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// validShare is validSet for a rank's part of the rows, which may be empty. It gives
// all the ranks' points one form and width, and weights or noises if any rank has them.
func validShare(g *cluster.Group, x points.Set, targets int) (data points.Annotated, share cluster.Rows, err error) {
	if g == nil {
		data, err = validSet(x, targets)
		return data, cluster.Rows{Hi: targets, Len: targets}, err
	}
	if data, err = points.From(x); err != nil {
		return data, share, err
	}
	n := points.Len(data)
	if n != targets {
		return data, share, errTargetCount(n, targets)
	}
	if share, err = g.Rows(n); err != nil {
		return data, share, err
	}
	if p, ok := data.Set.(*points.Precomputed); ok && p.Column == nil && p.K.Cols == share.Len {
		data.Set = &points.Precomputed{K: p.K, Self: p.Self, Column: points.Range(share.Lo, share.Hi)}
	}
	firsts, err := cluster.ConcatPoints(g, points.Slice(data, 0, min(n, 1)))
	if err != nil {
		return data, share, fmt.Errorf("the ranks cannot pool their points: %w", err)
	}
	data = conform(data, firsts.(points.Annotated))
	heaviest := float64(n)
	if data.Weights != nil {
		heaviest = floats.Norm(data.Weights, math.Inf(1))
	}
	if heaviest, err = g.Largest(heaviest); err == nil && heaviest == 0 {
		_, err = validSet(firsts, unsupervised) // which says whether there are no points or no weights
	}
	return data, share, err
}

// conform gives data the form of a set that has a point from every rank with any.
func conform(data, like points.Annotated) points.Annotated {
	n := points.Len(data)
	if n == 0 {
		return points.Slice(like, 0, 0).(points.Annotated)
	}
	if widest, ok := like.Set.(*points.Sparse); ok {
		own := *points.ToSparse(data.Set.(points.Vectors))
		own.Cols, data.Set = widest.Cols, &own
	}
	if data.Weights == nil && like.Weights != nil {
		data.Weights = slices.Repeat([]float64{1}, n)
	}
	if data.Noise == nil && like.Noise != nil {
		data.Noise = make([]float64, n)
	}
	return data
}

// trainingShare is validShare for any solver but a GP.
func trainingShare(g *cluster.Group, x points.Set, targets int) (points.Annotated, cluster.Rows, error) {
	data, share, err := validShare(g, x, targets)
	if err == nil && data.Noise != nil {
		err = errNoise
	}
	return data, share, err
}

// checkShareTargets is checkTargets for each row of a share's y.
func checkShareTargets(share cluster.Rows, y *points.Dense) error {
	for t := range y.Rows {
		if i := points.FirstNonFinite(y.Row(t)); i >= 0 {
			return errTarget(share.Lo+i, y.Row(t)[i])
		}
	}
	return nil
}

// startOnCenters starts a job on the centres that the ranks of g have in common.
func (o Options) startOnCenters(ctx context.Context, g *cluster.Group, k kernels.Kernel, centers points.Set, task func(job.Data) job.Task) (*job.Job, error) {
	j, err := o.request().StartOn(ctx, k, centers, task)
	if err != nil {
		return nil, err
	}
	_, err = j.Agree(g)
	return j, err
}
