package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// site is what a fit or a search has beyond this process: other ranks, and a folder for its state. The zero site has neither.
type site struct {
	ranks *cluster.Group
	store *checkpoint.Store
}

// division is how the ranks of a cluster share a fit.
type division int

const (
	undivided division = iota // each does all of it
	byWork                    // each has every row, and does a part of the work
	byRows                    // each has a part of the rows, which may be empty
)

// examples are the points of a fit with its targets: a row of numbers for each target, or labels, or neither.
type examples struct {
	x      dataset.Points
	y      *points.Dense
	labels []int
	fault  error // why they could not be made, which the other ranks must hear too
}

// enter is the frame of every Fit and search. It has the ranks of o's Cluster agree on the job and hold the rows that
// the division needs, opens o's Checkpoint, and calls fit. It takes both out of *o, so that what fit starts
// with those options, and the model that keeps them, stay in this process. settings is the struct that holds *o.
func enter[T any](ctx context.Context, settings any, o *Options, how division, data examples, fit func(context.Context, site, examples) (T, error)) (result T, err error) {
	at, folder := site{ranks: cluster.Of(o.Cluster)}, o.Checkpoint
	if o.Cluster, o.Checkpoint = nil, ""; at.ranks == nil && folder == "" {
		if data.fault != nil {
			return result, data.fault
		}
		return fit(ctx, at, data)
	}
	var unconverged error
	err = at.ranks.Run(ctx, func(ctx context.Context) error {
		job := checkpoint.Job{Settings: checkpoint.Settings(reflect.Indirect(reflect.ValueOf(settings)).Type().Name(), settings)}
		data, err := data.arrange(ctx, at.ranks, how, &job)
		if err != nil {
			return err
		}
		if outer := checkpoint.From(ctx); folder != "" && outer != nil {
			at.store = outer.Next()
		} else if folder != "" {
			if at.store, err = checkpoint.Open(at.ranks, folder, job); err != nil {
				return err
			}
		}
		inner := at
		if how == undivided {
			inner = site{store: at.store.WrittenBy(at.ranks)}
		}
		if result, unconverged = fit(ctx, inner, data); failed(unconverged) {
			return unconverged
		}
		return nil
	})
	if err != nil {
		var none T
		return none, err
	}
	if m, ok := any(result).(interface{ note(string) }); ok && how == undivided && at.ranks != nil {
		m.note(fmt.Sprintf("each of %d ranks did the whole fit, since this method is not divided", at.ranks.Size()))
	}
	return result, unconverged
}

// finishAt is [finish] for work that the ranks share. If one's GPU fails, they all start again.
func finishAt[T any](ctx context.Context, at site, o *Options, work func(context.Context) (T, error)) (T, error) {
	return finish(o, func() (result T, err error) {
		var unconverged error
		err = at.ranks.Run(ctx, func(ctx context.Context) error {
			if result, unconverged = work(ctx); failed(unconverged) {
				return unconverged
			}
			return nil
		})
		return result, cmp.Or(err, unconverged)
	})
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
	digests, _, err := cluster.Concat(g, []points.Hash{own})
	switch {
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
		return s, errors.New("the ranks have different data: give each all the rows, or mark its own with dataset.Share")
	}
	if job.Data = uint64(own); how == byRows {
		s = s.slice(g.Share(n))
	}
	return s, nil
}

// alikeTargets requires every share to have as many targets. An empty one, whose matrix cannot say how many, takes the others' number.
func alikeTargets(g *cluster.Group, y *points.Dense) (*points.Dense, error) {
	if y == nil {
		return nil, nil
	}
	counts, _, err := cluster.Concat(g, []int{y.Rows})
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
	if all.labels, _, err = cluster.Concat(g, s.labels); err != nil || s.y == nil {
		return all, err
	}
	all.y = points.NewDense(s.y.Rows, points.Len(all.x))
	for t := range s.y.Rows {
		row, _, err := cluster.Concat(g, s.y.Row(t))
		if err != nil {
			return all, err
		}
		copy(all.y.Row(t), row)
	}
	return all, nil
}

func init() {
	cluster.RegisterError(func(e *SettingError) string { return e.Name }, func(name string, err error) *SettingError { return &SettingError{name, err} })
	cluster.RegisterError(func(*compute.DeviceError) string { return "" }, func(_ string, err error) *compute.DeviceError { return &compute.DeviceError{Err: err} })
	cluster.RegisterError(func(e *compute.PivotError) string { return fmt.Sprint(e.Pivot) }, func(pivot string, _ error) *compute.PivotError {
		e := new(compute.PivotError)
		_, _ = fmt.Sscan(pivot, &e.Pivot) // which Sprint wrote
		return e
	})
}
