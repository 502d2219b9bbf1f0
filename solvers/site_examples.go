package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/points"
)

// examples are the points of a fit with its targets: a row of numbers for each target, or labels, or neither.
type examples struct {
	x      dataset.Points
	y      *points.Dense
	labels []int
	mean   func(x []float64) float64 // a GP's, which a checkpoint can know only by its values; or nil
	fault  error                     // why they could not be made, which the other ranks must hear too
}

// arrange returns the rows that this rank is to have, once all ranks prove to have the same job. It completes the job with the data's digest.
func (s examples) arrange(ctx context.Context, g *cluster.Group, how division, job *checkpoint.Job) (examples, error) {
	x, err := points.From(s.x)
	if err = cmp.Or(s.fault, err); err != nil {
		return s, err
	}
	n := points.Len(x)
	if targets := s.targets(); targets != unsupervised && targets != n {
		return s, errTargetCount(n, targets)
	}
	isShare := x.Share && g != nil
	s.x, job.Settings["sharing of rows"] = x, fmt.Sprint(isShare)
	first, err := cluster.First(g, job.Settings)
	if err != nil {
		return s, err
	}
	if difference := checkpoint.Difference(first, job.Settings); difference != "" {
		return s, fmt.Errorf("rank %d has other settings than rank 0: its %s", g.Rank(), difference)
	}
	delete(job.Settings, "sharing of rows")

	rows := cluster.Rows{Hi: n, Len: n}
	if isShare {
		if rows, err = g.Rows(n); err != nil {
			return s, err
		}
		if s.y, err = alikeTargets(g, s.y); err != nil {
			return s, err
		}
	}
	own, err := points.Digest(ctx, x, rows.Lo, s.addTargets)
	if err != nil {
		return s, err
	}
	_, width := x.Dims() // which sparse points do not show, and a default γ depends on
	digests, err := cluster.Concat(g, []points.Hash{own})
	if err != nil {
		return s, err
	}
	widest, err := g.Largest(float64(width))
	switch job.Data = uint64(widest); {
	case err != nil:
		return s, err
	case isShare:
		for _, part := range digests {
			job.Data += uint64(part)
		}
		if how == byRows {
			return s, nil
		}
		return s.gathered(g)
	case slices.Min(digests) != slices.Max(digests):
		return s, errors.New("the ranks have different data: give each the same rows (from Go, a rank may instead mark its own with dataset.Share)")
	}
	if job.Data += uint64(own); how == byRows {
		s = s.slice(g.Share(n))
	}
	return s, nil
}

// alikeTargets requires every share to have as many targets. An empty one, whose matrix cannot say how many, takes the others' number.
func alikeTargets(g *cluster.Group, y *points.Dense) (*points.Dense, error) {
	if y == nil {
		return nil, nil
	}
	counts, err := cluster.Concat(g, []int{y.Rows})
	if err != nil {
		return nil, err
	}
	most := slices.Max(counts)
	if y.Cols > 0 && y.Rows != most {
		return nil, fmt.Errorf("rank %d has %d targets for each point and another has %d: give all the same number", g.Rank(), y.Rows, most)
	}
	if y.Cols == 0 {
		y = points.NewDense(most, 0)
	}
	return y, nil
}

// targets returns how many points have targets.
func (s examples) targets() int {
	switch {
	case s.y != nil:
		return s.y.Cols
	case s.labels != nil:
		return len(s.labels)
	}
	return unsupervised
}

func (s examples) addTargets(h points.Hash, i int) points.Hash {
	for t := 0; s.y != nil && t < s.y.Rows; t++ {
		h = h.Floats(s.y.Row(t)[i])
	}
	if s.labels != nil {
		h = h.Ints(s.labels[i])
	}
	if x, dense := s.x.(points.Annotated).Set.(*points.Dense); dense && s.mean != nil {
		h = h.Floats(s.mean(x.Row(i)))
	}
	return h
}

func (s examples) slice(lo, hi int) examples {
	if s.x = points.Slice(s.x, lo, hi); s.y != nil {
		s.y = s.y.Slice(0, s.y.Rows, lo, hi)
	}
	if s.labels != nil {
		s.labels = s.labels[lo:hi]
	}
	return s
}

// gathered returns the rows of all the ranks.
func (s examples) gathered(g *cluster.Group) (all examples, err error) {
	if all.x, err = cluster.ConcatPoints(g, s.x); err != nil {
		return all, err
	}
	if all.labels, err = cluster.Concat(g, s.labels); err != nil || s.y == nil {
		return all, err
	}
	all.y, err = cluster.ConcatColumns(g, s.y, points.Len(all.x))
	return all, err
}
