package solvers

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/cluster"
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
	g, w, x := p.Ranks, newWeightedPoints(p.Ranks, data), data.Set
	if len(w.rows) < points.Len(x) {
		var err error
		if x, err = job.Copy(ctx, x, w.rows); err != nil {
			return nil, err
		}
	}
	c, err := s.pivotCandidates(w, data, x)
	if err != nil {
		return nil, err
	}
	var j *job.Job
	err = g.Run(ctx, func(ctx context.Context) (err error) { // so that all give up if one has no room
		j, err = s.Options.request().StartOn(ctx, s.Kernel, c.x, logistic.DirectTask)
		return err
	})
	if errors.Is(err, ErrMemory) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if _, err := j.Agree(g); err != nil {
		return nil, err
	}
	maxRank, err := logistic.MaxRank(g, j, p.Classes, w.Len)
	if err != nil {
		return nil, err
	}
	f := &logisticFit{job: j, method: newtonMethod, free: func() {}}

	// A dot product keeps few digits of a feature that is much smaller than another, and then none.
	const blurred, lost = 0x1p-12, 0x1p-21
	var features *logistic.Features
	_, d := x.Dims()
	_, linear := s.Kernel.(kernels.Linear)
	spread, err := leastSpread(ctx, g, x)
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
		if features, err = c.pivot(ctx, g, j, maxRank); features == nil {
			return nil, err
		}
		f.x, f.support = points.Subset(c.x, features.Support()), points.Take(c.rows, features.Support())
		features.Phi = features.Phi.Slice(0, features.Phi.Rows, points.Len(c.x)-points.Len(x), points.Len(c.x))
	}
	p.Class, p.Weight = points.Take(p.Class, w.rows), points.Take(p.Weight, w.rows)
	direct, err := logistic.NewDirect(p, j.Backend, features)
	if err != nil {
		return nil, err
	}
	f.solve = direct.Solve
	return f, nil
}

// hasLargeValues judges k(x,x) against lambda, by a few of the points.
func (s Logistic) hasLargeValues(ctx context.Context, w weightedPoints, lambda float64) bool {
	const sampled = 16
	return w.holds(w.own(w.spaced(sampled)), func(sample points.Set) bool {
		gram, err := accel.Gram(ctx, s.Kernel, sample, accel.Options{Backend: s.Options.Backend, Threads: s.Options.Threads})
		// The fit itself meets any error again, and knows its row.
		return err == nil && slices.Max(gram.RawSymmetric().Data) >= logistic.LargeRatio*lambda
	})
}

// pivoting is the points that explicit features are made for.
type pivoting struct {
	x          points.Set // which ends with this rank's own
	candidates []int      // those of x that may be pivots
	rows       []int      // the caller's row for each of x, as far as the candidates go
}

// pivotCandidates makes the centres the candidates among x, the points of w, or all of them for an exact fit. Ranks put the centres before their own.
func (s Logistic) pivotCandidates(w weightedPoints, data points.Annotated, x points.Set) (c pivoting, err error) {
	m := cmp.Or(s.Centers, defaultCenters)
	switch {
	case s.Method != Nystrom:
		return pivoting{x, points.Range(0, w.Len), w.rows}, nil
	case w.Group == nil:
		return pivoting{x, nystrom.Draw(w.Len, m, nil, s.Options.random()), w.rows}, nil
	}
	if c.x, c.rows, err = nystrom.Centers(w.Group, data.Set, m, data.Weights, s.Options.random()); err != nil {
		return c, err
	}
	if err := job.RequireCopy(x, points.Len(x)); err != nil {
		return c, err
	}
	c.candidates = points.Range(0, len(c.rows))
	c.x, err = points.Concat(c.x, x)
	return c, err
}

func (c pivoting) pivot(ctx context.Context, g *cluster.Group, j *job.Job, maxRank int) (*logistic.Features, error) {
	r, err := j.Load(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Points.Free()
	return logistic.PivotedFeatures(ctx, g, j.Backend, r.Points, c.candidates, maxRank)
}

// leastSpread returns the narrowest range of a feature that varies over all the ranks' points, as
// a share of the largest entry. It is +Inf if there is none, or if the points are not vectors.
func leastSpread(ctx context.Context, g *cluster.Group, x points.Set) (float64, error) {
	least := math.Inf(1)
	if _, ok := x.(points.Vectors); !ok {
		return least, nil
	}
	type extent struct {
		Low, High float64
		Stored    int
	}
	widen := func(extents map[int]extent, j int, by extent) {
		e := cmp.Or(extents[j], extent{Low: by.Low, High: by.High})
		extents[j] = extent{min(e.Low, by.Low), max(e.High, by.High), e.Stored + by.Stored}
	}
	own := map[int]extent{}
	if err := points.Walk(ctx, x, points.Len(x), func(i int) {
		index, values := points.StoredValues(x, i)
		for j, v := range values {
			if index != nil {
				j = int(index[j])
			}
			widen(own, j, extent{v, v, 1})
		}
	}); err != nil {
		return least, err
	}
	share, err := g.Rows(points.Len(x))
	if err != nil {
		return least, err
	}
	each, err := cluster.Gather(g, own)
	extents, largest := map[int]extent{}, 0.0
	for _, part := range each {
		for j, e := range part {
			widen(extents, j, e)
			largest = max(largest, -e.Low, e.High)
		}
	}
	for _, e := range extents {
		if e.Stored < share.Len {
			e.Low, e.High = min(e.Low, 0), max(e.High, 0)
		}
		if e.Low < e.High {
			least = min(least, (e.High-e.Low)/largest)
		}
	}
	return least, err
}
