package solvers

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/gp"
)

// Predict returns the posterior mean at each point, for a model of one target.
func (m *GPModel) Predict(ctx context.Context, x dataset.Points) ([]float64, error) {
	if err := m.checkSingle(); err != nil {
		return nil, err
	}
	f, err := m.means(ctx, x)
	if err != nil {
		return nil, err
	}
	return f.Data, nil
}

// PredictMulti returns the posterior means, with a row for each point and a column for each target.
func (m *GPModel) PredictMulti(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	f, err := m.means(ctx, x)
	if err != nil {
		return nil, err
	}
	return columns(f), nil
}

// means returns a row for each target.
func (m *GPModel) means(ctx context.Context, x dataset.Points) (*points.Dense, error) {
	if err := m.checkReady(); err != nil {
		return nil, err
	}
	f, err := m.evaluate(ctx, x)
	if err != nil || !m.hasMean {
		return f, err
	}
	z, err := points.From(x)
	if err != nil {
		return nil, err
	}
	prior, err := priorMean(m.mean, z.Set)
	if err != nil {
		return nil, err
	}
	for t := range f.Rows {
		floats.Add(f.Row(t), prior)
	}
	return f, nil
}

// PredictStd returns the posterior mean and standard deviations at each point, for a model of one target.
// Each takes O(n²) operations, or a solve by conjugate gradients if the model has no factor.
func (m *GPModel) PredictStd(ctx context.Context, x dataset.Points) (Marginals, error) {
	if err := m.checkSingle(); err != nil {
		return Marginals{}, err
	}
	all, err := m.PredictStdMulti(ctx, x)
	if err != nil {
		return Marginals{}, err
	}
	return all[0], nil
}

// PredictStdMulti is PredictStd for each target, at the cost of one: their deviations are equal.
func (m *GPModel) PredictStdMulti(ctx context.Context, x dataset.Points) ([]Marginals, error) {
	means, err := m.means(ctx, x)
	if err != nil {
		return nil, err
	}
	z, err := points.From(x)
	if err != nil {
		return nil, err
	}
	variances, err := withPosterior(ctx, m, func(p *gp.Posterior) ([]float64, error) { return p.Variances(ctx, z.Set) })
	if err != nil {
		return nil, err
	}
	all := make([]Marginals, means.Rows)
	for t := range all {
		all[t] = m.marginals(means.Row(t), slices.Clone(variances), z.Noise)
	}
	return all, nil
}

// Terms returns the terms of the kernel's sum, such as a trend and a season, or else the kernel alone.
// A scale or a choice of columns for a whole sum goes with each of its terms.
func (m *GPModel) Terms() []kernels.Kernel { return termsOf(m.Kernel()) }

func termsOf(k kernels.Kernel) (terms []kernels.Kernel) {
	switch k := k.(type) {
	case kernels.Sum:
		for _, part := range k {
			terms = append(terms, termsOf(part)...)
		}
	case kernels.Scaled:
		for _, term := range termsOf(k.Kernel) {
			terms = append(terms, kernels.Scaled{Scale: k.Scale, Kernel: term})
		}
	case kernels.On:
		for _, term := range termsOf(k.Kernel) {
			terms = append(terms, kernels.On{Columns: k.Columns, Kernel: term})
		}
	default:
		terms = append(terms, k)
	}
	return terms
}

// PredictTerms returns the posterior of each of the model's Terms alone. Their means and the prior mean
// add up to Predict's. Their variances do not add up, since terms can stand in for each other.
func (m *GPModel) PredictTerms(ctx context.Context, x dataset.Points) ([]Marginals, error) {
	if err := m.checkSingle(); err != nil {
		return nil, err
	}
	z, err := points.From(x)
	if err != nil {
		return nil, err
	}
	var all []Marginals
	for _, k := range m.Terms() {
		mean, err := newExpansion(k, m.x, m.coef, nil, m.options).evaluate(ctx, x)
		if err != nil {
			return nil, err
		}
		variances, err := withPosterior(ctx, m, func(p *gp.Posterior) ([]float64, error) {
			term, err := p.Term(ctx, k)
			if err != nil {
				return nil, err
			}
			defer term.Points.Free()
			return term.Variances(ctx, z.Set)
		})
		if err != nil {
			return nil, err
		}
		all = append(all, m.marginals(mean.Data, variances, z.Noise))
	}
	return all, nil
}

// marginals takes the variances of f, which it overwrites, and the points' own noise or nil.
func (m *GPModel) marginals(mean, variances, own []float64) Marginals {
	result := Marginals{Mean: mean, Std: variances, NoisyStd: make([]float64, len(mean))}
	copy(result.NoisyStd, own)
	for i, v := range variances {
		v = max(v, 0)
		result.Std[i], result.NoisyStd[i] = math.Sqrt(v), math.Sqrt(v+(result.NoisyStd[i]+m.noise))
	}
	return result
}
