package solvers

import (
	"cmp"
	"context"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/points"
)

// trainNystrom fits on inducing points, by the method Nystrom or Approx, to one rank's part of the rows.
func (s GP) trainNystrom(ctx context.Context, at site, x dataset.Points, y *points.Dense) (*GPModel, error) {
	data, err := s.observeShare(at.ranks, x, y)
	if err != nil {
		return nil, err
	}
	m, reason, err := preferringExact(s.Method, s.Centers, data.Total(), func(method Method, centers int) (*GPModel, error) {
		s.Method, s.Centers = method, centers
		return finishAt(ctx, at, &s.Options, func(ctx context.Context) (_ *GPModel, err error) {
			at, data := at, data
			if data.Store = at.store; !method.inducing() { // each rank then makes the whole fit, which is quick
				if data, err = data.Gather(ctx, points.Range(0, data.Total())); err != nil {
					return nil, err
				}
				at = site{store: at.store.WrittenBy(at.ranks)}
			}
			if s.Optimize {
				return s.conditionAtOptimum(ctx, at, data)
			}
			return s.condition(ctx, at, data, nil)
		})
	})
	if m == nil {
		return nil, err
	}
	m.report.Reason = clauses(m.report.Reason, reason)
	// The ranks' exact fits may differ in rounding, and so in their warnings.
	warning, failure := cluster.First(at.ranks, m.report.Warning)
	if m.report.Warning = warning; warning == "" {
		m.report.Warning = diagnoseShare(ctx, at.ranks, m.Target(0), points.Annotated{Set: data.X}, y.Row(0), s.Options, "lower the noise")
	}
	return m, cmp.Or(failure, err)
}
