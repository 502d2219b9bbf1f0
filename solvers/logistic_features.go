package solvers

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/logistic"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
)

// newtonMethod is what a report calls a fit on explicit features.
const newtonMethod = "newton"

// openFeatures returns a fit on explicit features, which large kernel values do not
// trouble, or nil if it would take too many.
func (s Logistic) openFeatures(ctx context.Context, data points.Annotated, p logistic.Problem) (*logisticFit, error) {
	rows, x := weightedRows(data), data.Set
	if len(rows) < points.Len(x) {
		var err error
		if x, err = job.Copy(ctx, x, rows); err != nil {
			return nil, err
		}
	}
	j, err := s.Options.request().StartOn(ctx, s.Kernel, x, logistic.DirectTask)
	if errors.Is(err, ErrMemory) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	maxRank := logistic.MaxRank(j, p.Classes)
	f := &logisticFit{job: j, method: newtonMethod, free: func() {}}

	// A dot product keeps few digits of a feature that is much smaller than another, and then none.
	const blurred, lost = 0x1p-12, 0x1p-21
	var features *logistic.Features
	_, d := x.Dims()
	_, linear := s.Kernel.(kernels.Linear)
	spread, err := leastSpread(ctx, x)
	switch {
	case err != nil:
		return nil, err
	case linear && spread < blurred && d <= maxRank:
		// w·z is Σⱼ wⱼ·k(eⱼ, z), so the model rests on the unit vectors.
		units := indicators(points.Range(0, d), d)
		features, f.x, f.support = logistic.LinearFeatures(x.(points.Vectors)), units, slices.Repeat([]int{-1}, d)
		if _, dense := x.(*points.Dense); dense {
			f.x = points.ToDense(units)
		}
	case spread < lost: // and a fit without it must not pass for converged
		return nil, nil
	default:
		if features, err = s.pivot(ctx, j, maxRank); features == nil {
			return nil, err
		}
		f.x, f.support = points.Subset(x, features.Support()), points.Take(rows, features.Support())
	}
	p.Class, p.Weight = points.Take(p.Class, rows), points.Take(p.Weight, rows)
	f.solve = logistic.NewDirect(p, j.Backend, features).Solve
	return f, nil
}

// hasLargeValues judges k(x,x) against lambda, by a few of the points.
func (s Logistic) hasLargeValues(ctx context.Context, data points.Annotated, lambda float64) bool {
	const sampled = 16
	sample := points.Subset(data.Set, spaced(weightedRows(data), sampled))
	gram, err := accel.Gram(ctx, s.Kernel, sample, accel.Options{Backend: s.Options.Backend, Threads: s.Options.Threads})
	// The fit itself meets any error again, and knows its row.
	return err == nil && slices.Max(gram.RawSymmetric().Data) >= logistic.LargeRatio*lambda
}

func (s Logistic) pivot(ctx context.Context, j *job.Job, maxRank int) (*logistic.Features, error) {
	r, err := j.Load(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Points.Free()
	candidates := points.Range(0, j.Data.N)
	if s.Method == Nystrom {
		candidates = nystrom.Draw(len(candidates), cmp.Or(s.Centers, defaultCenters), nil, s.Options.random())
	}
	return logistic.PivotedFeatures(ctx, j.Backend, r.Points, candidates, maxRank)
}

// leastSpread returns the narrowest range of a feature that varies, as a share of
// the largest entry. It is +Inf if there is none, or if the points are not vectors.
func leastSpread(ctx context.Context, x points.Set) (float64, error) {
	least := math.Inf(1)
	if _, ok := x.(points.Vectors); !ok {
		return least, nil
	}
	type extent struct {
		low, high float64
		stored    int
	}
	extents, largest := map[int]extent{}, 0.0
	err := points.Walk(ctx, x, points.Len(x), func(i int) {
		index, values := points.StoredValues(x, i)
		for j, v := range values {
			if index != nil {
				j = int(index[j])
			}
			e := cmp.Or(extents[j], extent{low: v, high: v})
			extents[j], largest = extent{min(e.low, v), max(e.high, v), e.stored + 1}, max(largest, math.Abs(v))
		}
	})
	for _, e := range extents {
		if e.stored < points.Len(x) {
			e.low, e.high = min(e.low, 0), max(e.high, 0)
		}
		if e.low < e.high {
			least = min(least, (e.high-e.low)/largest)
		}
	}
	return least, err
}
