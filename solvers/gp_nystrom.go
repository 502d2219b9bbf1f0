package solvers

import (
	"context"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
)

const gpNystromDivision = byRows

func (s GP) trainNystrom(ctx context.Context, at site, x dataset.Points, y *points.Dense) (*GPModel, error) {
	data, err := s.observeShare(at.ranks, x, y)
	if err != nil {
		return nil, err
	}
	data.Store = at.store
	m, err := finishAt(ctx, at, &s.Options, func(ctx context.Context) (*GPModel, error) {
		if s.Optimize {
			return s.conditionAtOptimum(ctx, at, data)
		}
		return s.condition(ctx, at, data, nil)
	})
	if m != nil && m.report.Warning == "" {
		m.report.Warning = diagnoseShare(ctx, at.ranks, m.Target(0), points.Annotated{Set: data.X}, y.Row(0), s.Options, "lower the noise")
	}
	return m, err
}
