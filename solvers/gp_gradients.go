package solvers

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/gp"
)

// Gradients is the posterior at each of some points, with its derivatives.
type Gradients struct {
	Marginals
	// MeanGradient and StdGradient have a row for each point and a column for each feature.
	MeanGradient, StdGradient *mat.Dense
}

// PredictGradients is PredictStd with the derivatives of Mean and Std by the features of each point. It takes dense points,
// and sums and products of the vector kernels. Where Std is 0, so is its derivative. A [GP.Mean] is differenced.
func (m *GPModel) PredictGradients(ctx context.Context, x dataset.Points) (Gradients, error) {
	mean, err := m.Predict(ctx, x)
	if err != nil {
		return Gradients{}, err
	}
	queries, err := points.From(x)
	if err != nil {
		return Gradients{}, err
	}
	z, ok := queries.Set.(*points.Dense)
	if !ok || len(mean) == 0 || z.Cols == 0 {
		return Gradients{}, fmt.Errorf("gradients need one or more dense vectors, and there are %d %s", len(mean), points.Describe(queries.Set))
	}
	s, err := withPosterior(ctx, m, func(p *gp.Posterior) (gp.Slopes, error) { return p.Slopes(ctx, z, m.coef.Row(0)) })
	if err != nil {
		return Gradients{}, err
	}
	g := Gradients{m.marginals(mean, s.Variances, queries.Noise), mat.NewDense(z.Rows, z.Cols, s.Mean.Data), mat.NewDense(z.Rows, z.Cols, s.Variance.Data)}
	for i, std := range g.Std {
		if std > 0 {
			floats.Scale(0.5/std, s.Variance.Row(i))
		} else {
			clear(s.Variance.Row(i))
		}
		if m.mean != nil {
			floats.Add(s.Mean.Row(i), fd.Gradient(nil, m.mean, z.Row(i), &fd.Settings{Formula: fd.Central}))
		}
	}
	return g, nil
}
