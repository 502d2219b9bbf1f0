package solvers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/gp"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// Add returns the model given further points as well, with the same
// hyperparameters and prior mean. It shares the factor and adds rows, in O(n²) operations
// for each point. A model without a factor, or without room to extend it, is fitted again.
func (m *GPModel) Add(ctx context.Context, x dataset.Points, y []float64) (*GPModel, error) {
	if err := m.checkSingle(); err != nil {
		return nil, err
	}
	if m.method.inducing() {
		return nil, fmt.Errorf("points cannot be added to a model of the method %s: fit again", m.method)
	}
	data, err := m.joined(x, y)
	if err != nil {
		return nil, err
	}
	return finishOn(m, func(m *GPModel) (*GPModel, error) { return m.add(ctx, data) })
}

func (m *GPModel) add(ctx context.Context, data gp.Observations) (*GPModel, error) {
	added, err := m.extend(ctx, data)
	if added == nil && (err == nil || ridge.Indefinite(err) || errors.Is(err, ErrMemory)) {
		return m.settings().condition(ctx, site{}, data, nil)
	} else if err != nil {
		return nil, explain(err, "noise")
	}
	return added, residualError(added.report, "noise")
}

// joined returns m's observations followed by new ones.
func (m *GPModel) joined(x dataset.Points, y []float64) (gp.Observations, error) {
	more, err := m.settings().observe(x, points.RowVector(y))
	if err != nil {
		return more, err
	}
	if _, ok := m.x.(*points.Precomputed); ok {
		return more, errors.New("points cannot be added to a model of a precomputed kernel: fit again on the larger matrix")
	}
	joined, err := points.Concat(points.Annotated{Set: m.x, Noise: m.ownNoise}, points.Annotated{Set: more.X, Noise: more.OwnNoise})
	if err != nil {
		return more, err
	}
	all := joined.(points.Annotated)
	floats.AddConst(-m.offset[0], more.Y.Data)
	return gp.Observations{X: all.Set, Y: points.RowVector(slices.Concat(m.residuals.Data, more.Y.Data)), OwnNoise: all.Noise, Offsets: m.offset}, nil
}

// extend returns the model of data, which begins with m's, or nil if m's factor is no help.
func (m *GPModel) extend(ctx context.Context, data gp.Observations) (*GPModel, error) {
	old, err := m.posterior(ctx)
	if err != nil || old.Factor == nil {
		return nil, err
	}
	j, err := old.Job.Rebind(ctx, m.kernel, data.X)
	if err != nil {
		return nil, err
	}
	method := ridge.FactorMethod(j.Data, old.Precision, 1)
	if j.Started = time.Now(); !old.Factor.Shares(data.Len()) {
		method.Bytes *= 2 // the old factor stays
	}
	if j.Reconsider(job.Task{Methods: []job.Method{method}}) != nil {
		return nil, nil
	}
	j.Note("an earlier model's factor was extended")
	system := m.options.system(j, data.Noise(m.noise), m.tolerance)
	system.Precision = old.Precision
	factor, err := system.Extend(ctx, old.Factor)
	if err != nil {
		system.Free()
		return nil, err
	}
	added := *m
	added.cache = newPosteriorCache()
	solution, err := system.SolveWith(ctx, factor, data.Y)
	if err == nil {
		err = added.setExact(ctx, m.options, system, data, solution, factor)
	}
	if err != nil {
		factor.Free()
		system.Free()
		return nil, err
	}
	return &added, nil
}
