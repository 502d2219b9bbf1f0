package solvers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/gp"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
)

// observe validates the settings and the data. Its points are still the caller's.
func (s GP) observe(x dataset.Points, y *points.Dense) (gp.Observations, error) {
	return s.observeShare(nil, x, y)
}

// observeShare is observe for one rank's part of the rows.
func (s GP) observeShare(g *cluster.Group, x dataset.Points, y *points.Dense) (gp.Observations, error) {
	if err := cmp.Or(checkNonNegative("the noise", s.Noise), s.Method.checkGP(s.Centers), checkTolerance(s.Tolerance)); err != nil {
		return gp.Observations{}, err
	}
	data, share, err := validShare(g, x, y.Cols)
	if err != nil {
		return gp.Observations{}, err
	}
	if err := checkShareTargets(share, y); err != nil {
		return gp.Observations{}, err
	}
	if data.Weights != nil {
		return gp.Observations{}, errors.New("a Gaussian process takes no weights: give each point a noise variance instead")
	}
	prior, err := priorMean(s.Mean, data.Set)
	if err != nil && g != nil {
		return gp.Observations{}, fmt.Errorf("among the rows from %d on, %w", share.Lo, err)
	} else if err != nil {
		return gp.Observations{}, err
	}
	o := gp.Observations{X: data.Set, Y: points.NewDense(y.Dims()), OwnNoise: slices.Clone(data.Noise), Offsets: make([]float64, y.Rows), Ranks: g, Elsewhere: share.Len - y.Cols}
	if p, ok := o.X.(*points.Precomputed); ok {
		o.X = p.WithDiagonal()
	}
	for t := range y.Rows {
		residuals := floats.SubTo(o.Y.Row(t), y.Row(t), prior)
		if s.Center {
			if o.Offsets[t], err = nystrom.Mean(g, residuals, nil); err != nil {
				return o, err
			}
			floats.AddConst(-o.Offsets[t], residuals)
		}
	}
	return o, nil
}

// priorMean evaluates a mean function, which may be nil, on a validated set.
func priorMean(mean func([]float64) float64, x points.Set) ([]float64, error) {
	values := make([]float64, points.Len(x))
	if mean == nil {
		return values, nil
	}
	dense, ok := x.(*points.Dense)
	if !ok {
		return nil, fmt.Errorf("a mean function takes dense vectors, not %s: convert them, or subtract the mean from the targets", points.Describe(x))
	}
	for i := range values {
		values[i] = mean(dense.Row(i))
	}
	if i := points.FirstNonFinite(values); i >= 0 {
		return nil, fmt.Errorf("the mean function is %v at point %d: it must be finite", values[i], i)
	}
	return values, nil
}
