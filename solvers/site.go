package solvers

import (
	"context"
	"fmt"
	"reflect"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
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
	return cluster.RunFor(ctx, at.ranks, failed, func(ctx context.Context) (result T, err error) {
		// A search would take a backend that only some ranks lack for the failure of their trials.
		if err := o.request().Check(); err != nil {
			return result, err
		}
		job := checkpoint.Job{Settings: checkpoint.Settings(reflect.Indirect(reflect.ValueOf(settings)).Type().Name(), settings)}
		if data, err = data.arrange(ctx, at.ranks, how, &job); err != nil {
			return result, err
		}
		if outer := checkpoint.From(ctx); folder != "" && outer != nil {
			at.store = outer.Next()
		} else if folder != "" {
			if at.store, err = checkpoint.Open(at.ranks, folder, job); err != nil {
				return result, err
			}
		}
		if how != undivided || at.ranks == nil {
			return fit(ctx, at, data)
		}
		result, err = fit(ctx, site{store: at.store.WrittenBy(at.ranks)}, data)
		if m, ok := any(result).(interface{ note(string) }); ok && !failed(err) {
			m.note(fmt.Sprintf("each of %d ranks did the whole fit, since this method is not divided", at.ranks.Size()))
		}
		return result, err
	})
}

// finishAt is [finish] for work that the ranks share. If one's GPU fails, they all start again.
func finishAt[T any](ctx context.Context, at site, o *Options, work func(context.Context) (T, error)) (T, error) {
	return finish(o, func() (T, error) { return cluster.RunFor(ctx, at.ranks, failed, work) })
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
