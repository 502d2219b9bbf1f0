package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/gp"
)

// Covariance returns the posterior covariance of f between the points x.
func (m *GPModel) Covariance(ctx context.Context, x dataset.Points) (*mat.SymDense, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	g, err := finishOn(m, func(m *GPModel) (*gp.Joint, error) { return m.joint(ctx, x, 0) })
	if err != nil {
		return nil, err
	}
	c := g.Covariance
	for i := range c.Rows {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for j, v := range c.Row(i)[:i] {
			c.Row(j)[i] = v
		}
	}
	return mat.NewSymDense(c.Rows, c.Data), nil
}

// Sample draws functions from the posterior, without noise. The result has a row
// for each point of x and a column for each draw. Equal seeds give equal draws.
func (m *GPModel) Sample(ctx context.Context, x dataset.Points, draws int, seed uint64) (*mat.Dense, error) {
	if err := checkDraws(draws); err != nil {
		return nil, err
	}
	mean, err := m.Predict(ctx, x)
	if err != nil {
		return nil, err
	}
	return finishOn(m, func(m *GPModel) (*mat.Dense, error) {
		g, err := m.joint(ctx, x, draws)
		if err != nil {
			return nil, err
		}
		return sample(ctx, g, mean, draws, seed)
	})
}

// SamplePrior draws functions from the prior, as [GPModel.Sample] does from a posterior.
func (s GP) SamplePrior(ctx context.Context, x dataset.Points, draws int, seed uint64) (*mat.Dense, error) {
	z, err := points.From(x)
	if err = cmp.Or(err, checkDraws(draws)); err != nil {
		return nil, err
	}
	mean, err := priorMean(s.Mean, z.Set)
	if err != nil {
		return nil, err
	}
	return finish(&s.Options, func() (*mat.Dense, error) {
		g, err := gp.Prior(ctx, s.Options.request(), s.Kernel, z.Set, draws)
		if err != nil {
			return nil, err
		}
		return sample(ctx, g, mean, draws, seed)
	})
}

func checkDraws(draws int) error {
	if draws < 1 {
		return fmt.Errorf("the number of draws is %d: it must be positive", draws)
	}
	return nil
}

func sample(ctx context.Context, g *gp.Joint, mean []float64, draws int, seed uint64) (*mat.Dense, error) {
	samples, err := g.Sample(ctx, mean, draws, Options{Seed: seed}.random())
	return samples, explain(err, "noise")
}

// joint returns the posterior at x, if there is room for it and this many draws.
func (m *GPModel) joint(ctx context.Context, x dataset.Points, draws int) (*gp.Joint, error) {
	z, err := points.From(x)
	if err != nil {
		return nil, err
	}
	if _, ok := z.Set.(*points.Precomputed); ok {
		return nil, errors.New("a covariance needs the kernel between the new points, which a precomputed kernel does not give")
	}
	p, err := m.posterior(ctx)
	if err != nil {
		return nil, explain(err, "noise")
	}
	g, err := p.Joint(ctx, z.Set, draws)
	return g, explain(err, "noise")
}
