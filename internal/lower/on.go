package lower

import (
	"context"
	"fmt"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// MapOn returns a copy of k in which each On that is inside no other is replaced by f of it, from
// left to right. f is given a copy, which it may change. k need not be resolved, but must be valid.
func MapOn(k kernels.Kernel, f func(kernels.On) (kernels.On, error)) (kernels.Kernel, error) {
	k, err := kernels.WithParams(k)
	if err != nil {
		return nil, err
	}
	k = mapOutsideOn(k, func(part kernels.Kernel) kernels.Kernel {
		if on, ok := part.(kernels.On); ok && err == nil {
			part, err = f(on)
		}
		return part
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

// selection returns the function that takes points like x to on's columns of them.
func selection(on kernels.On, x points.Set) (func(z points.Set) (points.Vectors, error), error) {
	d, err := newDomain(x)
	_, wantsDense := find[function](on)
	return func(z points.Set) (points.Vectors, error) {
		v, err := d.admit(z)
		if err != nil {
			return nil, err
		}
		if v = compute.Gather(v, on.Columns); wantsDense {
			v = points.ToDense(v)
		}
		return v, nil
	}, err
}

// onColumns calls train on on's columns of x. It also returns the selection of those columns, for queries.
func onColumns[T any](ctx context.Context, on kernels.On, x points.Set, train func(context.Context, kernels.Kernel, points.Set) (T, error)) (trained T, choose func(points.Set) (points.Vectors, error), err error) {
	if choose, err = selection(on, x); err != nil {
		return trained, nil, err
	}
	chosen, err := choose(x)
	if err != nil {
		return trained, nil, err
	}
	trained, err = train(ctx, on.Kernel, chosen)
	return trained, choose, inside(ctx, on, err)
}

// afterChoosing returns query, for points whose columns are yet to be chosen.
func afterChoosing[T any](on kernels.On, choose func(points.Set) (points.Vectors, error), query func(context.Context, points.Set) (T, error)) func(context.Context, points.Set) (T, error) {
	return func(ctx context.Context, z points.Set) (result T, err error) {
		chosen, err := choose(z)
		if err != nil {
			return result, err
		}
		result, err = query(ctx, chosen)
		return result, inside(ctx, on, err)
	}
}

// inside says that the features in an error count within on's columns.
func inside(ctx context.Context, on kernels.On, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("among the columns of %.80s: %w", on, err)
}

func bindOn(ctx context.Context, on kernels.On, x points.Set) (hostKernel, error) {
	inner, choose, err := onColumns(ctx, on, x, bind)
	return hostKernel{inner.gram, afterChoosing(on, choose, inner.query), inner.features + float64(len(on.Columns))}, err
}

func embedOn(ctx context.Context, on kernels.On, x points.Set) (*embedding, error) {
	inner, choose, err := onColumns(ctx, on, x, embed)
	if inner == nil {
		return nil, err
	}
	return &embedding{inner.x, afterChoosing(on, choose, inner.apply), inner.features + float64(len(on.Columns))}, err
}
